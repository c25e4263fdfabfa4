#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/check.h"
#include "gql/limits.h"
#include "gql/query_binder.h"

namespace sheaf::gql {
namespace {

std::string_view noun(TypeId kind) { return kind == TypeId::Node ? "node" : "edge"; }

}  // namespace

/// Binds one MATCH: first its shape and tables, and then its predicates, which see all of its variables.
class MatchBinder {
 public:
  MatchBinder(QueryBinder& binder, logical::Clauses& out) : binder_(binder), out_(out) {}

  void bind(const ast::Match& match) {
    std::vector<Path> paths;
    for (const ast::PathPattern& path : match.paths) paths.push_back(add_path(path));
    logical::narrow_tables(match_, binder_.schema_);
    for (const logical::PatternNode& node : match_.nodes) binder_.tables_[node.slot] = node.tables;
    for (const logical::PatternEdge& edge : match_.edges) binder_.tables_[edge.slot] = edge.tables;
    for (const auto& [element, labels] : labelled_) {
      if (const ExprPtr test = binder_.label_test_by_row(element, *labels)) add_predicate(test);
    }

    for (std::size_t i = 0; i < paths.size(); ++i) {
      for (const ast::SubPath& part : match.paths[i].sub_paths) apply_mode(paths[i], part);
    }
    if (match.different_edges) require_different(edges_, false);
    if (match.where) conditions_.push_back({.value = match.where.get(), .element = nullptr, .property = nullptr});
    std::ranges::stable_sort(conditions_, {}, [](const Condition& condition) { return condition.value->span.begin; });
    for (const Condition& condition : conditions_) add_predicate(bind_condition(condition));
    out_.emplace_back(std::move(match_));
  }

 private:
  struct Path {
    std::vector<ExprPtr> nodes;
    std::vector<ExprPtr> edges;
  };

  /// A WHERE, or the value that a property of `element` must equal.
  struct Condition {
    const ast::Expr* value;
    ExprPtr element;
    const ast::Name* property;
  };

  Path add_path(const ast::PathPattern& pattern) {
    Path path;
    for (std::size_t i = 0; i < pattern.steps.size(); ++i) {
      // The edge is declared before the node after it, which is the order that RETURN * keeps.
      if (i > 0) path.edges.push_back(declare_edge(pattern.edges[i - 1]));
      path.nodes.push_back(add_step(pattern.steps[i], i > 0 ? pattern.edges[i - 1].span : first_span(pattern)));
      if (i > 0) add_edge(pattern.edges[i - 1], *path.edges.back(), *path.nodes[i - 1], *path.nodes[i]);
    }
    for (const ast::SubPath& part : pattern.sub_paths) {
      if (part.where) conditions_.push_back({.value = part.where.get(), .element = nullptr, .property = nullptr});
    }
    return path;
  }

  static Span first_span(const ast::PathPattern& pattern) {
    return pattern.steps.front().empty() ? pattern.edges.front().span : pattern.steps.front().front().span;
  }

  /// The column of an element's variable, if that is bound already.
  ExprPtr find_bound(const ast::ElementPattern& element, TypeId kind) {
    const Variable* variable = element.variable ? binder_.find_variable(element.variable->text) : nullptr;
    if (variable == nullptr) return nullptr;
    const Span span = element.variable->span;
    const Type& type = variable->value->type;
    if (type.id() != kind && type.id() != TypeId::Any && type.id() != TypeId::Null) {
      throw Error(status::invalid_reference,
                  fmt::format("variable '{}' has type {}, so it cannot stand for {} {}", variable->name,
                              type.to_string(), kind == TypeId::Node ? "a" : "an", noun(kind)),
                  span, "choose another name");
    }
    const ExprPtr value = type.id() == kind ? variable->value : make_cast(variable->value, kind, span);
    return binder_.materialize(variable->name, binder_.readable(value, span), span, out_);
  }

  ExprPtr new_element(const ast::ElementPattern* element, TypeId kind, Span span) {
    ExprPtr column =
        binder_.new_column(element != nullptr && element->variable ? element->variable->text : "", kind, span);
    binder_.existing_.insert(column->index);
    return column;
  }

  void declare_if_new(const ast::ElementPattern& element, const ExprPtr& column) {
    if (element.variable && binder_.find_variable(element.variable->text) == nullptr) {
      binder_.declare(*element.variable, column);
    }
  }

  void add_conditions(const ast::ElementPattern& element, const ExprPtr& column) {
    if (element.labels) labelled_.emplace_back(column, &*element.labels);
    for (const auto& [name, value] : element.properties) {
      conditions_.push_back({.value = value.get(), .element = column, .property = &name});
    }
    if (element.where) conditions_.push_back({.value = element.where.get(), .element = nullptr, .property = nullptr});
  }

  logical::PatternNode& list_node(Slot slot, Span span) {
    const auto listed = std::ranges::find(match_.nodes, slot, &logical::PatternNode::slot);
    if (listed != match_.nodes.end()) return *listed;
    limits::pattern_nodes.check(match_.nodes.size() + 1, span);
    return match_.nodes.emplace_back(slot, binder_.tables_[slot]);
  }

  ExprPtr add_step(const std::vector<ast::ElementPattern>& step, Span span) {
    if (!step.empty()) span = step.front().span;
    limits::pattern_nodes.check(step.size(), span);
    ExprPtr node;
    for (const ast::ElementPattern& element : step) {
      const ExprPtr bound = find_bound(element, TypeId::Node);
      if (!node) node = bound;
      if (!bound || bound->index == node->index) continue;
      list_node(bound->index, element.span);
      add_predicate(make_call("=", {node, bound}));
    }
    if (!node) node = new_element(step.empty() ? nullptr : &step.front(), TypeId::Node, span);

    TableSet& tables = list_node(node->index, span).tables;
    for (const ast::ElementPattern& element : step) {
      declare_if_new(element, node);
      if (element.labels) tables = intersect(tables, binder_.tables_with(*element.labels, TypeId::Node));
      add_conditions(element, node);
    }
    return node;
  }

  ExprPtr declare_edge(const ast::EdgePattern& element) {
    limits::pattern_edges.check(edges_.size() + 1, element.span);
    const ExprPtr bound = find_bound(element, TypeId::Edge);
    const ExprPtr edge = new_element(&element, TypeId::Edge, element.span);
    if (bound) {
      binder_.tables_[edge->index] = binder_.tables_of(*bound);
      add_predicate(make_call("=", {edge, bound}));
    }
    declare_if_new(element, edge);
    add_conditions(element, edge);
    return edges_.emplace_back(edge);
  }

  void add_edge(const ast::EdgePattern& element, const Expr& column, const Expr& left, const Expr& right) {
    const ast::EdgeDirection direction = element.direction;
    logical::PatternEdge edge{.slot = column.index,
                              .source = direction.right ? left.index : right.index,
                              .destination = direction.right ? right.index : left.index,
                              .either_way = direction.left && direction.right,
                              .tables = binder_.tables_of(column)};
    if (element.labels) edge.tables = intersect(edge.tables, binder_.tables_with(*element.labels, TypeId::Edge));
    // Every stored edge is directed.
    if (!direction.left && !direction.right) edge.tables.clear();
    match_.edges.push_back(std::move(edge));
  }

  void apply_mode(const Path& path, const ast::SubPath& part) {
    if (part.mode == ast::PathMode::Walk) return;
    const std::size_t length = part.last - part.first;
    if (part.mode == ast::PathMode::Trail) {
      require_different(std::span(path.edges).subspan(part.first, length), false);
    } else {
      require_different(std::span(path.nodes).subspan(part.first, length + 1), part.mode == ast::PathMode::Simple);
    }
  }

  void require_different(std::span<const ExprPtr> elements, bool ends_may_meet) {
    for (std::size_t later = 1; later < elements.size(); ++later) {
      for (std::size_t earlier = ends_may_meet && later + 1 == elements.size() ? 1 : 0; earlier < later; ++earlier) {
        const ExprPtr& first = elements[earlier];
        const ExprPtr& second = elements[later];
        if (intersect(binder_.tables_of(*first), binder_.tables_of(*second)).empty()) continue;
        if (different_.emplace(first->index, second->index).second) add_predicate(make_call("<>", {first, second}));
      }
    }
  }

  ExprPtr bind_condition(const Condition& condition) {
    if (condition.property == nullptr) return binder_.bind_condition(*condition.value);
    const Span span{condition.property->span.begin, condition.value->span.end};
    return make_call(
        "=",
        {binder_.bind_property(condition.element, *condition.property, span), binder_.bind_value(*condition.value)},
        span);
  }

  void add_predicate(const ExprPtr& predicate) {
    if (predicate->kind != ExprKind::And) {
      match_.predicates.push_back(predicate);
      return;
    }
    for (const ExprPtr& conjunct : predicate->arguments) add_predicate(conjunct);
  }

  QueryBinder& binder_;
  logical::Clauses& out_;
  logical::Match match_;
  std::vector<ExprPtr> edges_;
  std::vector<std::pair<ExprPtr, const ast::LabelExpr*>> labelled_;
  std::vector<Condition> conditions_;
  std::set<std::pair<Slot, Slot>> different_;
};

void QueryBinder::bind_match(const ast::Match& match, logical::Clauses& out) { MatchBinder(*this, out).bind(match); }

}  // namespace sheaf::gql
