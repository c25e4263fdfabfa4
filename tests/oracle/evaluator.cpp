#include "oracle/evaluator.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <variant>

#include "gql/parser.h"
#include "oracle/operations.h"

namespace sheaf::oracle {
namespace {

namespace ast = gql::ast;

/// Variables and their values, in the order of their declaration.
using Row = Record;
using Table = std::vector<Row>;

bool binds(const Row& row, std::string_view name) {
  return std::ranges::find(row, name, &Row::value_type::first) != row.end();
}

List values_of(const Row& row) {
  const auto values = std::views::values(row);
  return {values.begin(), values.end()};
}

bool has_labels(const Element& element, const ast::LabelExpr& test) {
  const auto holds = [&](const ast::LabelExpr& operand) { return has_labels(element, operand); };
  switch (test.kind) {
    case ast::LabelExpr::Kind::Label:
      return std::ranges::count(element.labels, test.label.text) > 0;
    case ast::LabelExpr::Kind::Wildcard:
      return !element.labels.empty();
    case ast::LabelExpr::Kind::Not:
      return !holds(test.operands[0]);
    case ast::LabelExpr::Kind::And:
      return std::ranges::all_of(test.operands, holds);
    case ast::LabelExpr::Kind::Or:
      return std::ranges::any_of(test.operands, holds);
  }
  std::unreachable();
}

bool is_aggregate_call(const ast::Expr& expr) {
  return expr.kind == ast::ExprKind::Call && is_aggregate(expr.name.text);
}

bool has_aggregate(const ast::ExprPtr& expr) {
  return is_aggregate_call(*expr) || std::ranges::any_of(expr->arguments, has_aggregate);
}

bool reads_variable(const ast::ExprPtr& expr) {
  return expr->kind == ast::ExprKind::Variable || expr->kind == ast::ExprKind::Exists ||
         std::ranges::any_of(expr->arguments, reads_variable);
}

bool all_distinct(std::span<const Value> elements) {
  return is_true(call("all_different", List(elements.begin(), elements.end())));
}

/// Binds to null every variable that `clauses` would have declared.
void pad_with_nulls(Row& row, const ast::Clauses& clauses) {
  const auto pad = [&](const ast::ElementPattern& pattern) {
    if (pattern.variable && !binds(row, pattern.variable->text)) row.emplace_back(pattern.variable->text, Value());
  };
  for (const ast::Clause& clause : clauses) {
    if (const auto* optional = std::get_if<ast::Optional>(&clause)) {
      pad_with_nulls(row, optional->body);
      continue;
    }
    for (const ast::PathPattern& path : std::get<ast::Match>(clause).paths) {
      for (std::size_t step = 0; step < path.steps.size(); ++step) {
        if (step > 0) pad(path.edges[step - 1]);
        std::ranges::for_each(path.steps[step], pad);
      }
    }
  }
}

class Evaluator {
 public:
  Evaluator(const Graph& graph, const Record& parameters, std::size_t max_steps)
      : graph_(&graph), parameters_(&parameters), steps_left_(max_steps), touching_(graph.nodes.size()) {
    for (const Value& edge : graph.edges) {
      const auto& element = edge.as<Element>();
      for (const std::uint64_t end : std::set{element.source, element.destination}) touching_[end].push_back(edge);
    }
  }

  Table run(const ast::Clauses& clauses, Table table) {
    using AnyClause = ast::Clause::variant;
    for (const AnyClause& clause : clauses) {
      table = std::visit(
          [&](const auto& specific) -> Table {
            if constexpr (requires { this->apply(specific, table); }) {
              return apply(specific, table);
            } else {
              throw std::logic_error("the oracle does not know this clause");
            }
          },
          clause);
    }
    return table;
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  /// A match of some first part of a graph pattern.
  struct Attempt {
    const ast::Match* match;
    Row row;
    List nodes;  ///< One for each step so far, over all paths.
    List edges;
    Table* found;
  };

  void spend(std::size_t steps = 1) {
    if (steps > steps_left_) throw TooMuchWork("the query is too large for the oracle");
    steps_left_ -= steps;
  }

  void add_row(Table& table, Row row) {
    spend(row.size());
    table.push_back(std::move(row));
  }

  Table apply(const ast::Match& match, const Table& input) {
    Table output;
    for (const Row& row : input) {
      Attempt attempt{.match = &match, .row = row, .nodes = {}, .edges = {}, .found = &output};
      start_path(attempt, 0);
    }
    return output;
  }

  void start_path(Attempt& attempt, std::size_t path) {
    if (path == attempt.match->paths.size()) {
      if (conditions_hold(attempt)) add_row(*attempt.found, attempt.row);
      return;
    }
    for (const Value& node : graph_->nodes) visit_node(attempt, path, 0, node);
  }

  void visit_node(Attempt& attempt, std::size_t path, std::size_t step, const Value& node) {
    const ast::PathPattern& pattern = attempt.match->paths[path];
    const std::size_t bound = attempt.row.size();
    const auto fits = [&](const ast::ElementPattern& element) { return bind(attempt.row, element, node); };
    if (std::ranges::all_of(pattern.steps[step], fits)) {
      attempt.nodes.push_back(node);
      if (step == pattern.edges.size()) {
        start_path(attempt, path + 1);
      } else {
        follow_edges(attempt, path, step, node.as<Element>().id);
      }
      attempt.nodes.pop_back();
    }
    attempt.row.resize(bound);
  }

  void follow_edges(Attempt& attempt, std::size_t path, std::size_t step, std::uint64_t from) {
    const ast::EdgePattern& pattern = attempt.match->paths[path].edges[step];
    const std::size_t bound = attempt.row.size();
    for (const Value& edge : touching_[from]) {
      const auto& element = edge.as<Element>();
      const bool forward = pattern.direction.right && element.source == from;
      const bool backward = pattern.direction.left && element.destination == from;
      if ((forward || backward) && bind(attempt.row, pattern, edge)) {
        attempt.edges.push_back(edge);
        visit_node(attempt, path, step + 1, graph_->nodes[forward ? element.destination : element.source]);
        attempt.edges.pop_back();
      }
      attempt.row.resize(bound);
    }
  }

  bool bind(Row& row, const ast::ElementPattern& pattern, const Value& element) {
    spend();
    if (pattern.labels && !has_labels(element.as<Element>(), *pattern.labels)) return false;
    if (!pattern.variable) return true;
    if (binds(row, pattern.variable->text)) return is_true(equal(field(row, pattern.variable->text), element));
    row.emplace_back(pattern.variable->text, element);
    return true;
  }

  /// Conditions may read any variable of the pattern, so they wait until all of it is matched.
  bool conditions_hold(const Attempt& attempt) {
    if (attempt.match->different_edges && !all_distinct(attempt.edges)) return false;
    std::span<const Value> nodes = attempt.nodes;
    std::span<const Value> edges = attempt.edges;
    for (const ast::PathPattern& path : attempt.match->paths) {
      if (!path_holds(path, nodes, edges, attempt.row)) return false;
      nodes = nodes.subspan(path.steps.size());
      edges = edges.subspan(path.edges.size());
    }
    return holds(attempt.match->where, attempt.row);
  }

  bool path_holds(const ast::PathPattern& path, std::span<const Value> nodes, std::span<const Value> edges,
                  const Row& row) {
    for (std::size_t step = 0; step < path.steps.size(); ++step) {
      if (step > 0 && !element_holds(path.edges[step - 1], edges[step - 1], row)) return false;
      for (const ast::ElementPattern& pattern : path.steps[step]) {
        if (!element_holds(pattern, nodes[step], row)) return false;
      }
    }
    return std::ranges::all_of(path.sub_paths, [&](const ast::SubPath& part) {
      const std::size_t length = part.last - part.first;
      return mode_holds(part.mode, nodes.subspan(part.first, length + 1), edges.subspan(part.first, length)) &&
             holds(part.where, row);
    });
  }

  static bool mode_holds(ast::PathMode mode, std::span<const Value> nodes, std::span<const Value> edges) {
    switch (mode) {
      case ast::PathMode::Walk:
        return true;
      case ast::PathMode::Trail:
        return all_distinct(edges);
      case ast::PathMode::Acyclic:
        return all_distinct(nodes);
      case ast::PathMode::Simple:
        return all_distinct(nodes.subspan(1)) && all_distinct(nodes.first(nodes.size() - 1));
    }
    std::unreachable();
  }

  bool element_holds(const ast::ElementPattern& pattern, const Value& element, const Row& row) {
    const auto has_value = [&](const ast::PropertyTest& test) {
      return is_true(equal(field(element.as<Element>().properties, test.name.text), value(*test.value, row)));
    };
    return std::ranges::all_of(pattern.properties, has_value) && holds(pattern.where, row);
  }

  bool holds(const ast::ExprPtr& condition, const Row& row) { return !condition || is_true(value(*condition, row)); }

  Table apply(const ast::Optional& optional, const Table& input) {
    Table output;
    for (const Row& row : input) {
      Table found = run(optional.body, {row});
      if (found.empty()) pad_with_nulls(found.emplace_back(row), optional.body);
      for (Row& match : found) add_row(output, std::move(match));
    }
    return output;
  }

  Table apply(const ast::Filter& filter, Table input) {
    std::erase_if(input, [&](const Row& row) { return !holds(filter.predicate, row); });
    return input;
  }

  Table apply(const ast::Let& let, Table input) {
    for (Row& row : input) row.emplace_back(let.variable.text, value(*let.value, row));
    return input;
  }

  Table apply(const ast::For& loop, const Table& input) {
    Table output;
    for (const Row& row : input) {
      const Value list = value(*loop.list, row);
      if (list.is_null()) continue;
      std::int64_t position = loop.first_position;
      for (const Value& element : list.as<List>()) {
        add_row(output, row);
        output.back().emplace_back(loop.variable.text, element);
        if (loop.position) output.back().emplace_back(loop.position->text, position++);
      }
    }
    return output;
  }

  Table apply(const ast::OrderAndPage& clause, const Table& input) { return order_and_page(clause, input, input); }

  /// Row i of `scopes` holds the variables that the sort keys of row i see.
  Table order_and_page(const ast::OrderAndPage& clause, const Table& rows, const Table& scopes) {
    std::vector<std::pair<List, const Row*>> keyed;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      List& keys = keyed.emplace_back(List(), &rows[i]).first;
      for (const ast::SortKey& key : clause.keys) keys.push_back(value(*key.value, scopes[i]));
    }
    std::ranges::sort(keyed, [&](const auto& left, const auto& right) {
      for (const auto& [key, first, second] : std::views::zip(clause.keys, left.first, right.first)) {
        if (first.is_null() != second.is_null()) return first.is_null() == key.nulls_first;
        if (const auto sign = order(first, second); std::is_neq(sign)) return std::is_lt(sign) != key.descending;
      }
      return false;
    });
    const std::int64_t offset = clause.offset ? value(*clause.offset, {}).as<std::int64_t>() : 0;
    const std::int64_t limit = clause.limit ? value(*clause.limit, {}).as<std::int64_t>() : std::ssize(rows);
    Table output;
    for (const auto& entry : keyed | std::views::drop(offset) | std::views::take(limit))
      output.push_back(*entry.second);
    return output;
  }

  static Table apply(const ast::Write& /*write*/, const Table& /*input*/) { throw std::logic_error("a write"); }
  static Table apply(const ast::Finish& /*finish*/, const Table& /*input*/) { return {Row()}; }

  Table apply(const ast::Return& clause, const Table& input) {
    Table rows;
    Table scopes;
    std::set<List, ListLess> seen;
    for (const Table& group : groups(clause, input)) {
      const Row first = group.empty() ? Row() : group.front();
      Row row = clause.star ? first : Row();
      for (const ast::ReturnItem& item : clause.items)
        row.emplace_back(item.name.text, value(*item.value, first, &group));
      if (clause.distinct && !seen.insert(values_of(row)).second) continue;
      add_row(rows, row);
      row.insert(row.end(), first.begin(), first.end());
      scopes.push_back(std::move(row));
    }
    return order_and_page(clause.order, rows, scopes);
  }

  /// The rows behind each row that a RETURN gives.
  std::vector<Table> groups(const ast::Return& clause, const Table& input) {
    std::vector<Table> all;
    if (!clause.group_by && std::ranges::none_of(clause.items, has_aggregate, &ast::ReturnItem::value)) {
      for (const Row& row : input) all.push_back({row});
      return all;
    }
    const std::vector<ast::ExprPtr> keys = grouping_keys(clause);
    if (keys.empty()) return {input};
    std::map<List, Table, ListLess> by_key;
    for (const Row& row : input) by_key[values(keys, row, nullptr)].push_back(row);
    for (auto& entry : by_key) all.push_back(std::move(entry.second));
    return all;
  }

  static std::vector<ast::ExprPtr> grouping_keys(const ast::Return& clause) {
    std::vector<ast::ExprPtr> keys;
    if (!clause.group_by) {
      for (const ast::ReturnItem& item : clause.items) {
        if (!has_aggregate(item.value) && reads_variable(item.value)) keys.push_back(item.value);
      }
      return keys;
    }
    for (const ast::ExprPtr& key : *clause.group_by) {
      const auto named = std::ranges::find_if(clause.items, [&](const ast::ReturnItem& item) {
        return key->kind == ast::ExprKind::Variable && item.name.text == key->name.text;
      });
      keys.push_back(named == clause.items.end() ? key : named->value);
    }
    return keys;
  }

  List values(const std::vector<ast::ExprPtr>& expressions, const Row& row, const Table* group) {
    List results;
    for (const ast::ExprPtr& expr : expressions) results.push_back(value(*expr, row, group));
    return results;
  }

  /// Aggregates in `expr` range over `group`.
  Value value(const ast::Expr& expr, const Row& row, const Table* group = nullptr) {
    spend();
    switch (expr.kind) {
      case ast::ExprKind::Literal:
        return expr.value;
      case ast::ExprKind::Parameter:
        return field(*parameters_, expr.name.text);
      case ast::ExprKind::Variable:
        return field(row, expr.name.text);
      case ast::ExprKind::And:
        return connective(expr, false, row, group);
      case ast::ExprKind::Or:
        return connective(expr, true, row, group);
      case ast::ExprKind::Case:
        return chosen_case(expr, row, group);
      case ast::ExprKind::Exists:
        return !run(expr.body, {row}).empty();
      default:
        break;
    }
    if (group != nullptr && is_aggregate_call(expr)) return aggregate_over(expr, *group);
    const List arguments = values(expr.arguments, row, group);
    if (expr.kind == ast::ExprKind::Call) return call_noting_errors(expr.name.text, arguments);
    if (std::ranges::any_of(arguments, &Value::is_null)) return {};
    return special_form(expr, arguments);
  }

  /// Goes on after an error, so that a query that is too large is still recognized as such.
  Value call_noting_errors(std::string_view name, const List& arguments) {
    try {
      return call(name, arguments);
    } catch (const DataError&) {
      failed_ = true;
      return {};
    }
  }

  static Value special_form(const ast::Expr& expr, const List& arguments) {
    const auto element = [&](std::size_t index) -> const Element& { return arguments.at(index).as<Element>(); };
    switch (expr.kind) {
      case ast::ExprKind::Property:
        return field(element(0).properties, expr.name.text);
      case ast::ExprKind::PropertyExists:
        return binds(element(0).properties, expr.name.text);
      case ast::ExprKind::Cast:
        return cast(arguments[0], expr.type.id());
      case ast::ExprKind::IsLabeled:
        return expr.labels && has_labels(element(0), *expr.labels);
      case ast::ExprKind::IsSource:
        return element(0).id == element(1).source;
      case ast::ExprKind::IsDestination:
        return element(0).id == element(1).destination;
      default:
        throw std::logic_error("the oracle lacks this kind of expression");
    }
  }

  Value connective(const ast::Expr& expr, bool decisive, const Row& row, const Table* group) {
    Value result = !decisive;
    for (const ast::ExprPtr& argument : expr.arguments) {
      const Value truth = value(*argument, row, group);
      if (truth.is_null()) {
        result = {};
      } else if (truth.as<bool>() == decisive) {
        return decisive;
      }
    }
    return result;
  }

  Value chosen_case(const ast::Expr& expr, const Row& row, const Table* group) {
    for (std::size_t i = 0; i + 1 < expr.arguments.size(); i += 2) {
      if (is_true(value(*expr.arguments[i], row, group))) return value(*expr.arguments[i + 1], row, group);
    }
    return value(*expr.arguments.back(), row, group);
  }

  Value aggregate_over(const ast::Expr& expr, const Table& group) {
    if (expr.arguments.empty()) return std::ssize(group);
    List inputs;
    for (const Row& row : group) inputs.push_back(value(*expr.arguments[0], row));
    return aggregate(expr.name.text, expr.distinct, std::move(inputs));
  }

  const Graph* graph_;
  const Record* parameters_;
  std::size_t steps_left_;
  bool failed_ = false;
  std::vector<List> touching_;  ///< The edges at each node; a self-loop is there once.
};

}  // namespace

std::optional<std::vector<List>> evaluate(std::string_view query, const Graph& graph, const Record& parameters,
                                          std::size_t max_steps) {
  const std::vector<ast::Statement> statements = gql::parse(query);
  const ast::Clauses& clauses = std::get<ast::Query>(statements.at(0).body).clauses;
  std::vector<List> rows;
  Evaluator evaluator(graph, parameters, max_steps);
  for (const Row& row : evaluator.run(clauses, {Row()})) rows.push_back(values_of(row));
  if (evaluator.failed()) return std::nullopt;
  return rows;
}

}  // namespace sheaf::oracle
