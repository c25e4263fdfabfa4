#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "base/check.h"
#include "gql/bind_path.h"
#include "gql/cursor.h"
#include "gql/limits.h"
#include "gql/path_shape.h"
#include "graph/element_functions.h"
#include "graph/path_building.h"

namespace sheaf::gql {
namespace {

using ast::PathTerm;
using Kind = PathTerm::Kind;

/// A path pattern as nodes, and the edges and links that join each to the next.
struct Chain {
  struct Step {
    std::vector<const PathTerm*> patterns;
    std::vector<const PathTerm*> names;  ///< Patterns of which only the variable applies to every match.
    ExprPtr node;
  };
  struct Join {
    const PathTerm* term = nullptr;
    ExprPtr edge;
    PathBinder* link = nullptr;
  };
  /// A sequence covers the steps from `first` to `last`, both included.
  struct Part {
    const PathTerm* term = nullptr;
    std::size_t first = 0;
    std::size_t last = 0;
  };

  const ast::PathPattern* pattern = nullptr;
  std::vector<Step> steps{1};
  std::vector<Join> joins;
  std::vector<Part> parts;
  bool is_one_link = false;

  void add(const PathTerm& term) {
    if (term.kind == Kind::Node) return steps.back().patterns.push_back(&term);
    if (term.kind != Kind::Sequence) return add_join(term);
    const std::size_t first = joins.size();
    for (const PathTerm& part : term.parts) add(part);
    parts.push_back({&term, first, joins.size()});
  }

  void add_join(const PathTerm& term) {
    steps.back().names.append_range(common_end_nodes(term, true));
    joins.push_back({.term = &term});
    steps.push_back({.names = common_end_nodes(term, false)});
  }

  [[nodiscard]] bool has_link(const Part& part) const {
    return std::ranges::any_of(std::span(joins).subspan(part.first, part.last - part.first),
                               [](const Join& join) { return join.term->kind != Kind::Edge; });
  }

  void become_one_link() {
    const PathTerm& whole = pattern->term;
    const bool has_join = !joins.empty();
    *this = {.pattern = pattern, .is_one_link = true};
    steps[0].patterns = end_nodes(whole, true);
    add_join(whole);
    if (has_join) steps[1].patterns = end_nodes(whole, false);
  }
};

}  // namespace

/// Binds one MATCH: first its shape and tables, and then its predicates, which see all of its variables.
///
/// A quantified part or a choice becomes a link between two nodes of the pattern. A whole path pattern becomes one link
/// if its parts cannot be matched apart: under a selector, a mode on nodes, or the rule that equal matches count once.
class MatchBinder {
 public:
  MatchBinder(QueryBinder& binder, const ast::Match& written, logical::Clauses& out)
      : binder_(binder),
        written_(written),
        out_(out),
        first_slot_(static_cast<Slot>(binder.tables_.size())),
        first_variable_(binder.scope_.size()) {}

  void bind() {
    for (const ast::PathPattern& pattern : written_.paths) add_nodes_and_edges(chains_.emplace_back(chain_of(pattern)));
    for (Chain& chain : chains_) add_links(chain);
    for (const Chain& chain : chains_) name_paths(chain);
    order_variables();
    narrow_tables();

    for (const auto& [element, labels] : labelled_) {
      if (const ExprPtr test = binder_.label_test_by_row(element, *labels)) add_predicate(test);
    }
    std::vector<Chain::Join> all_joins;
    for (const Chain& chain : chains_) {
      for (const Chain::Part& part : chain.parts) apply_mode(chain, part);
      all_joins.append_range(chain.joins);
    }
    if (written_.mode == ast::Match::Mode::DifferentEdges) require_different_edges(all_joins);
    bind_conditions();
    for (const Chain& chain : chains_) prune_links(chain);
    for (const PathBinder& link : links_) add_bound_link(link);

    out_.emplace_back(std::move(match_));
    std::ranges::move(afterwards_, std::back_inserter(out_));
    if (written_.yield) keep_yielded(*written_.yield);
  }

 private:
  struct Condition : PatternCondition {
    const Chain* chain = nullptr;
  };

  [[nodiscard]] Chain chain_of(const ast::PathPattern& pattern) const {
    Chain chain{.pattern = &pattern};
    chain.add(pattern.term);
    const auto restricts_link = [&](const Chain::Part& part) {
      return (part.term->mode == PathMode::Simple || part.term->mode == PathMode::Acyclic) && chain.has_link(part);
    };
    const auto tables = [&](const PathTerm& edge) { return PathBinder::tables_for(binder_, edge); };
    if (pattern.selector != PathSelector::All || std::ranges::any_of(chain.parts, restricts_link) ||
        has_ambiguous_division(pattern.term, tables)) {
      chain.become_one_link();
    }
    return chain;
  }

  void add_nodes_and_edges(Chain& chain) {
    for (Chain::Step& step : chain.steps) add_step(step, chain);
    for (std::size_t i = 0; i < chain.joins.size(); ++i) {
      Chain::Join& join = chain.joins[i];
      limits::pattern_edges.check(++join_count_, join.term->span);
      if (join.term->kind == Kind::Edge) add_edge(join, chain.steps[i].node, chain.steps[i + 1].node, chain);
    }
    for (const Chain::Part& part : chain.parts) add_conditions(*part.term, nullptr, chain);
  }

  ExprPtr new_element(const PathTerm* element, TypeId kind, Span span) {
    ExprPtr column =
        binder_.new_column(element != nullptr && element->variable ? element->variable->text : "", kind, span);
    binder_.existing_.insert(column->index);
    return column;
  }

  void declare_if_new(const PathTerm& element, const ExprPtr& column) {
    if (element.variable && binder_.find_variable(element.variable->text) == nullptr) {
      binder_.declare(*element.variable, column);
    }
  }

  void add_conditions(const PathTerm& term, const ExprPtr& column, const Chain& chain) {
    if (term.labels) labelled_.emplace_back(column, &*term.labels);
    std::vector<PatternCondition> own;
    PathBinder::list_conditions(term, column, own);
    for (const PatternCondition& condition : own) conditions_.push_back({condition, &chain});
  }

  logical::PatternNode& list_node(Slot slot, Span span) {
    const auto listed = std::ranges::find(match_.nodes, slot, &logical::PatternNode::slot);
    if (listed != match_.nodes.end()) return *listed;
    limits::pattern_nodes.check(match_.nodes.size() + 1, span);
    return match_.nodes.emplace_back(slot, binder_.tables_[slot]);
  }

  void add_step(Chain::Step& step, const Chain& chain) {
    std::vector<const PathTerm*> all = step.patterns;
    all.append_range(step.names);
    const Span span = all.empty() ? chain.pattern->term.span : all.front()->span;
    limits::pattern_nodes.check(step.patterns.size(), span);
    ExprPtr& node = step.node;
    for (const PathTerm* element : all) {
      const ExprPtr bound = PathBinder::find_bound(binder_, *element, out_);
      if (!node) node = bound;
      if (!bound || bound->index == node->index) continue;
      list_node(bound->index, element->span);
      add_predicate(make_call("=", {node, bound}));
    }
    if (!node) node = new_element(all.empty() ? nullptr : all.front(), TypeId::Node, span);

    TableSet& tables = list_node(node->index, span).tables;
    for (const PathTerm* element : all) declare_if_new(*element, node);
    for (const PathTerm* element : step.patterns) {
      tables = intersect(tables, PathBinder::tables_for(binder_, *element));
      add_conditions(*element, node, chain);
    }
  }

  void add_edge(Chain::Join& join, const ExprPtr& left, const ExprPtr& right, const Chain& chain) {
    const PathTerm& element = *join.term;
    const ExprPtr bound = PathBinder::find_bound(binder_, element, out_);
    join.edge = new_element(&element, TypeId::Edge, element.span);
    TableSet tables = PathBinder::tables_for(binder_, element);
    if (bound) {
      tables = intersect(tables, binder_.tables_of(*bound));
      add_predicate(make_call("=", {join.edge, bound}));
    }
    declare_if_new(element, join.edge);
    add_conditions(element, join.edge, chain);
    const ast::EdgeDirection direction = binder_.direction_of(element);
    if (bound && bound->index < first_slot_) {
      // Implied, and a way to find the pattern's nodes without a scan.
      const ExprPtr ends =
          make_call("list", {make_end_point(bound, Direction::Forward), make_end_point(bound, Direction::Backward)});
      add_predicate(make_call("in", {left, ends}));
      add_predicate(make_call("in", {right, ends}));
    }
    match_.edges.push_back({.slot = join.edge->index,
                            .source = direction.right ? left->index : right->index,
                            .destination = direction.right ? right->index : left->index,
                            .either_way = direction.left && direction.right,
                            .tables = std::move(tables)});
  }

  void add_links(Chain& chain) {
    for (std::size_t i = 0; i < chain.joins.size(); ++i) {
      if (chain.joins[i].edge) continue;
      const ast::PathPattern& pattern = *chain.pattern;
      logical::PathLink link{.source = chain.steps[i].node->index,
                             .destination = chain.steps[i + 1].node->index,
                             .different_edges = written_.mode == ast::Match::Mode::DifferentEdges,
                             .selector = pattern.selector,
                             .count = bind_count(pattern.count)};
      PathBinder::Setting setting{.first_slot = first_slot_,
                                  .says_walk = written_.mode == ast::Match::Mode::RepeatableElements};
      for (const Chain::Step& end : std::span(chain.steps).subspan(i, 2)) {
        setting.ends.insert_range(end.patterns);
        setting.end_names.insert_range(end.names);
      }
      const auto apply = [&](const PathTerm& around) {
        setting.says_walk |= around.mode == PathMode::Walk;
        if (around.mode.value_or(PathMode::Walk) != PathMode::Walk) link.mode = *around.mode;
      };
      if (chain.is_one_link) apply(pattern.term);
      for (const Chain::Part& part : chain.parts) {
        if (part.first <= i && i < part.last) apply(*part.term);
      }
      setting.bounded = link.different_edges || link.mode != PathMode::Walk;
      chain.joins[i].link = &links_.emplace_back(binder_, out_, std::move(link), std::move(setting),
                                                 *chain.joins[i].term, chain.is_one_link);
      if (const auto edges = links_.back().edge_list())
        match_.lengths.emplace_back(*edges, links_.back().length()->index);
    }
  }

  ExprPtr bind_count(const ast::ExprPtr& count) {
    if (!count) return nullptr;
    ExprPtr value = binder_.bind_value(*count);
    if (value->type.id() != TypeId::Int64) {
      throw Error(status::invalid_path_count,
                  fmt::format("the number of paths must be an integer, not {}", value->type.to_string()), count->span);
    }
    return value->kind == ExprKind::Constant && value->value == Value(1) ? nullptr : value;
  }

  void name_paths(const Chain& chain) {
    if (chain.is_one_link) return name_path(chain, {&chain.pattern->term, 0, 1});
    for (const Chain::Part& part : chain.parts) name_path(chain, part);
  }

  void name_path(const Chain& chain, const Chain::Part& part) {
    if (!part.term->variable) return;
    const ast::Name& name = *part.term->variable;
    if (PathBinder* link = part.last == part.first + 1 ? chain.joins[part.first].link : nullptr) {
      binder_.declare(name, link->path(name.text));
      match_.lengths.emplace_back(link->path()->index, link->length()->index);
      return;
    }
    std::vector<ExprPtr> pieces{chain.steps[part.first].node};
    // The length is null wherever the path is, as both are columns of this clause.
    ExprPtr length = make_literal(0);
    for (std::size_t i = part.first; i < part.last; ++i) {
      const Chain::Join& join = chain.joins[i];
      pieces.push_back(join.edge ? join.edge : join.link->path());
      if (join.edge) pieces.push_back(chain.steps[i + 1].node);
      length = make_call("+", {length, join.edge ? make_literal(1) : join.link->length()});
    }
    const ExprPtr path = define(name.text, make_joined_path(std::move(pieces)), name.span);
    binder_.declare(name, path);
    match_.lengths.emplace_back(path->index, define("length", length, name.span)->index);
  }

  /// A column that is computed right after the match.
  ExprPtr define(const std::string& name, const ExprPtr& value, Span span) {
    ExprPtr column = binder_.new_column(name, value->type, span);
    binder_.existing_.insert(column->index);
    defined_afterwards_.insert(column->index);
    afterwards_.emplace_back(logical::Let{column->index, value});
    return column;
  }

  /// Puts the new variables in the order in which they are written, which RETURN * keeps.
  void order_variables() {
    std::map<std::string_view, std::size_t> places;
    ast::for_each_part(
        written_, [&](const ast::Name& name) { places.emplace(name.text, places.size()); }, [](const ast::ExprPtr&) {});
    std::ranges::stable_sort(binder_.scope_ | std::views::drop(first_variable_), {},
                             [&](const Variable& variable) { return places.at(variable.name); });
  }

  void narrow_tables() {
    for (const PathBinder& link : links_) match_.links.push_back(link.link());
    logical::narrow_tables(match_, binder_.schema_);
    match_.links.clear();
    for (const logical::PatternNode& node : match_.nodes) binder_.tables_[node.slot] = node.tables;
    for (const logical::PatternEdge& edge : match_.edges) binder_.tables_[edge.slot] = edge.tables;
  }

  void apply_mode(const Chain& chain, const Chain::Part& part) {
    const PathMode mode = part.term->mode.value_or(PathMode::Walk);
    if (mode == PathMode::Walk) return;
    if (mode == PathMode::Trail) {
      return require_different_edges(std::span(chain.joins).subspan(part.first, part.last - part.first));
    }
    for (std::size_t later = part.first + 1; later <= part.last; ++later) {
      const bool ends_may_meet = mode == PathMode::Simple && later == part.last;
      for (std::size_t earlier = part.first + (ends_may_meet ? 1 : 0); earlier < later; ++earlier) {
        const ExprPtr& first = chain.steps[earlier].node;
        const ExprPtr& second = chain.steps[later].node;
        if (!intersect(binder_.tables_of(*first), binder_.tables_of(*second)).empty()) require_different(first, second);
      }
    }
  }

  void require_different_edges(std::span<const Chain::Join> joins) {
    const auto tables = [&](const Chain::Join& join) {
      return join.edge ? binder_.tables_of(*join.edge) : join.link->edge_tables();
    };
    const auto value = [](const Chain::Join& join) { return join.edge ? join.edge : join.link->path(); };
    for (std::size_t later = 1; later < joins.size(); ++later) {
      for (const Chain::Join& earlier : joins.first(later)) {
        if (!intersect(tables(earlier), tables(joins[later])).empty())
          require_different(value(earlier), value(joins[later]));
      }
    }
  }

  void require_different(const ExprPtr& first, const ExprPtr& second) {
    if (!different_.emplace(first->index, second->index).second) return;
    const bool elements = first->type.is_element() && second->type.is_element();
    add_predicate(elements ? make_call("<>", {first, second}) : make_share_no_edge(first, second));
  }

  void bind_conditions() {
    std::vector<ExprPtr> on_ends;
    for (PathBinder& link : links_) link.bind_conditions(on_ends);
    for (const ExprPtr& condition : on_ends) add_predicate(condition);
    if (written_.where) conditions_.push_back({{.value = written_.where.get()}});
    std::ranges::stable_sort(conditions_, {}, [](const Condition& condition) { return condition.value->span.begin; });
    for (const Condition& written : conditions_) {
      const ExprPtr condition = PathBinder::bind_condition(binder_, written);
      const bool before_selection = written.chain != nullptr && written.chain->pattern->selector != PathSelector::All;
      if (!before_selection || !written.chain->joins[0].link->take_condition(condition, written.value->span)) {
        add_predicate(condition);
      }
    }
  }

  void prune_links(const Chain& chain) {
    if (!written_.where || chain.pattern->selector != PathSelector::All) return;
    const std::optional<ast::Name>& name = chain.pattern->term.variable;
    const auto path = name ? std::optional(binder_.find_variable(name->text)->value->index) : std::nullopt;
    for (const Chain::Join& join : chain.joins) {
      if (join.link != nullptr) join.link->prune_by(*written_.where, path);
    }
  }

  void add_predicate(const ExprPtr& predicate) {
    if (predicate->kind == ExprKind::And) {
      for (const ExprPtr& conjunct : predicate->arguments) add_predicate(conjunct);
      return;
    }
    const bool waits =
        std::ranges::any_of(slots_read(*predicate), [&](Slot slot) { return defined_afterwards_.contains(slot); });
    // One that can fail must not pass a condition that may guard it.
    some_wait_ |= waits;
    if (waits || (some_wait_ && is_fallible(*predicate))) {
      afterwards_.emplace_back(logical::Filter{predicate});
    } else {
      match_.predicates.push_back(predicate);
    }
  }

  void add_bound_link(const PathBinder& bound) {
    const std::vector<Slot> known = logical::bound_slots(match_);
    const auto later = [&](Slot slot) {
      return defined_afterwards_.contains(slot) || std::ranges::any_of(links_, [&](const PathBinder& other) {
               return std::ranges::contains(other.link().outputs, slot, &logical::PathOutput::slot) &&
                      !std::ranges::contains(known, slot);
             });
    };
    if (std::ranges::any_of(logical::outside_reads(bound.link()), later)) {
      throw_unsupported("a condition in a path search that reads the result of a later one", bound.link().span,
                        "write the other pattern first");
    }
    match_.links.push_back(bound.link());
  }

  void keep_yielded(const std::vector<ast::Name>& names) {
    Scope& scope = binder_.scope_;
    Scope kept(scope.begin(), scope.begin() + static_cast<std::ptrdiff_t>(first_variable_));
    for (const ast::Name& name : names) {
      const Variable* variable = binder_.find_variable(name.text);
      if (variable == nullptr) {
        throw Error(status::invalid_reference, fmt::format("the pattern has no variable '{}'", name.text), name.span);
      }
      if (!std::ranges::contains(kept, name.text, &Variable::name)) kept.push_back(*variable);
    }
    scope = std::move(kept);
  }

  QueryBinder& binder_;
  const ast::Match& written_;
  logical::Clauses& out_;
  Slot first_slot_;
  std::size_t first_variable_;
  logical::Match match_;
  std::deque<Chain> chains_;
  std::deque<PathBinder> links_;
  std::size_t join_count_ = 0;
  std::vector<std::pair<ExprPtr, const ast::LabelExpr*>> labelled_;
  std::vector<Condition> conditions_;
  std::set<std::pair<Slot, Slot>> different_;
  logical::Clauses afterwards_;
  std::set<Slot> defined_afterwards_;
  bool some_wait_ = false;
};

void QueryBinder::bind_match(const ast::Match& match, logical::Clauses& out) { MatchBinder(*this, match, out).bind(); }

}  // namespace sheaf::gql
