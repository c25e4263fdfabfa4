#include "oracle/evaluator.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <ranges>
#include <string>
#include <utility>
#include <variant>

#include "gql/parser.h"
#include "oracle/interpreter.h"
#include "oracle/operations.h"

namespace sheaf::oracle {
namespace {

using Names = std::vector<std::string>;

List values_of(const Row& row) {
  const auto values = std::views::values(row);
  return {values.begin(), values.end()};
}

bool reads_variable(const ast::ExprPtr& expr) {
  return expr->kind == ast::ExprKind::Variable || !expr->body.empty() ||
         std::ranges::any_of(expr->arguments, reads_variable);
}

/// The variables that the body of an OPTIONAL declares.
Names matched_variables(const ast::Clauses& clauses) {
  Names names;
  for (const ast::Clause& clause : clauses) {
    if (const auto* optional = std::get_if<ast::Optional>(&clause)) {
      std::ranges::move(matched_variables(optional->body), std::back_inserter(names));
      continue;
    }
    for (const ast::PathPattern& path : std::get<ast::Match>(clause).paths) {
      for (const auto& declared : declarations(path.term)) names.push_back(declared.first);
    }
  }
  return names;
}

/// The columns of a body's result, which must not come from `RETURN *`.
Names result_columns(const ast::Clauses& body) {
  for (const ast::Clause& clause : std::views::reverse(body)) {
    if (const auto* composite = std::get_if<ast::Composite>(&clause)) return result_columns(composite->arms.front());
    if (const auto* result = std::get_if<ast::Return>(&clause)) {
      Names names;
      for (const ast::ReturnItem& item : result->items) names.push_back(item.name.text);
      return names;
    }
  }
  return {};
}

/// How often a row is in the result of a set operator, given how often it is in each operand.
std::size_t copies(const ast::Composite& composite, std::size_t left, std::size_t right) {
  if (!composite.all) {
    left = std::min<std::size_t>(left, 1);
    right = std::min<std::size_t>(right, 1);
  }
  if (composite.kind == ast::Composite::Kind::Intersect) return std::min(left, right);
  if (composite.kind == ast::Composite::Kind::Except) return left - std::min(left, right);
  return composite.all ? left + right : std::max(left, right);
}

/// Each `apply` turns the table before a clause into the table after it.
class ClauseRunner {
 public:
  explicit ClauseRunner(Interpreter& state) : state_(&state) {}

  Table apply(const ast::Match& match, const Table& input) { return state_->match(match, input); }

  Table apply(const ast::Optional& optional, const Table& input) {
    state_->run(optional.body, {});  // Declares its group variables even if there is no input.
    Table output;
    for (const Row& row : input) {
      Table found = state_->run(optional.body, {row});
      if (found.empty()) pad_with_nulls(found.emplace_back(row), matched_variables(optional.body));
      for (Row& match : found) add_row(output, std::move(match));
    }
    return output;
  }

  Table apply(const ast::Call& call, const Table& input) {
    Table output;
    for (const Row& row : input) {
      Table found = call.scope ? run_scoped(call.body, *call.scope, row) : state_->run_nested(call.body, row);
      if (found.empty() && call.optional) pad_with_nulls(found.emplace_back(), result_columns(call.body));
      for (Row& result : found) {
        result.insert(result.begin(), row.begin(), row.end());
        add_row(output, std::move(result));
      }
    }
    return output;
  }

  Table apply(const ast::Composite& composite, const Table& input) {
    const Names columns = result_columns(composite.arms.front());
    Table result = state_->run(composite.arms.front(), input);
    for (const ast::Clauses& arm : composite.arms | std::views::drop(1)) {
      const Table next = state_->run(arm, input);
      if (composite.kind != ast::Composite::Kind::Otherwise) {
        result = combine(composite, columns, result, next);
      } else if (result.empty()) {
        for (const Row& row : next) add_row(result, named(columns, project(row, columns)));
      }
    }
    return result;
  }

  Table apply(const ast::Filter& filter, Table input) {
    std::erase_if(input, [&](const Row& row) { return !state_->holds(filter.predicate, row); });
    return input;
  }

  Table apply(const ast::Let& let, Table input) {
    for (Row& row : input) row.emplace_back(let.variable.text, state_->value(*let.value, row));
    return input;
  }

  Table apply(const ast::Define& definition, Table input) {
    Value value = state_->value(*definition.value, {});
    state_->definitions.emplace(state_->definitions.begin(), definition.variable.text, std::move(value));
    return input;
  }

  Table apply(const ast::Undefine& end, Table input) {
    Row& definitions = state_->definitions;
    definitions.erase(definitions.begin(), definitions.begin() + static_cast<std::ptrdiff_t>(end.count));
    return input;
  }

  Table apply(const ast::For& loop, const Table& input) {
    Table output;
    for (const Row& row : input) {
      const Value list = state_->value(*loop.list, row);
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

  /// There is only one graph.
  static Table apply(const ast::Use& /*use*/, Table input) { return input; }
  static Table apply(const ast::Finish& /*finish*/, const Table& /*input*/) { return {Row()}; }

  Table apply(const ast::Return& clause, const Table& input) {
    Table rows;
    Table scopes;
    std::set<List, ListLess> seen;
    for (const Table& group : groups(clause, input)) {
      const Row first = group.empty() ? Row() : group.front();
      Row row = clause.star ? first : Row();
      for (const ast::ReturnItem& item : clause.items) {
        row.emplace_back(item.name.text, state_->value(*item.value, first, &group));
      }
      Row scope = row;
      scope.insert(scope.end(), first.begin(), first.end());
      if (!state_->holds(clause.having, scope, &group)) continue;
      if (clause.distinct && !seen.insert(values_of(row)).second) continue;
      add_row(rows, std::move(row));
      scopes.push_back(std::move(scope));
    }
    return order_and_page(clause.order, rows, scopes);
  }

 private:
  void add_row(Table& table, Row row) {
    state_->spend(row.size());
    table.push_back(std::move(row));
  }

  void pad_with_nulls(Row& row, const Names& names) const {
    for (const std::string& name : names) {
      if (state_->find(row, name) == nullptr) row.emplace_back(name, Value());
    }
  }

  static List project(const Row& row, const Names& columns) {
    List values;
    for (const std::string& name : columns) values.push_back(field(row, name));
    return values;
  }

  static Row named(const Names& columns, const List& values) {
    Row row;
    for (std::size_t i = 0; i < columns.size(); ++i) row.emplace_back(columns[i], values[i]);
    return row;
  }

  Table run_scoped(const ast::Clauses& body, const std::vector<ast::Name>& scope, const Row& row) {
    Row visible;
    for (const ast::Name& name : scope) visible.emplace_back(name.text, *state_->find(row, name.text));
    Row hidden = std::exchange(state_->outer, {});
    Table result = state_->run_nested(body, visible);
    state_->outer = std::move(hidden);
    return result;
  }

  Table combine(const ast::Composite& composite, const Names& columns, const Table& left, const Table& right) {
    std::map<List, std::pair<std::size_t, std::size_t>, ListLess> counts;
    for (const Row& row : left) ++counts[project(row, columns)].first;
    for (const Row& row : right) ++counts[project(row, columns)].second;
    Table output;
    for (const auto& [values, count] : counts) {
      for (std::size_t i = copies(composite, count.first, count.second); i > 0; --i) {
        add_row(output, named(columns, values));
      }
    }
    return output;
  }

  /// Row i of `scopes` holds the variables that the sort keys of row i see.
  Table order_and_page(const ast::OrderAndPage& clause, const Table& rows, const Table& scopes) {
    std::vector<std::pair<List, const Row*>> keyed;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      List& keys = keyed.emplace_back(List(), &rows[i]).first;
      for (const ast::SortKey& key : clause.keys) keys.push_back(state_->value(*key.value, scopes[i]));
    }
    std::ranges::stable_sort(keyed, [&](const auto& left, const auto& right) {
      for (const auto& [key, first, second] : std::views::zip(clause.keys, left.first, right.first)) {
        if (first.is_null() != second.is_null()) return first.is_null() == key.nulls_first;
        if (const auto sign = order(first, second); std::is_neq(sign)) return std::is_lt(sign) != key.descending;
      }
      return false;
    });
    const std::int64_t offset = clause.offset ? state_->value(*clause.offset, {}).as<std::int64_t>() : 0;
    const std::int64_t limit = clause.limit ? state_->value(*clause.limit, {}).as<std::int64_t>() : std::ssize(rows);
    Table output;
    for (const auto& entry : keyed | std::views::drop(offset) | std::views::take(limit)) {
      output.push_back(*entry.second);
    }
    return output;
  }

  /// The rows behind each row that a RETURN gives.
  std::vector<Table> groups(const ast::Return& clause, const Table& input) {
    std::vector<Table> all;
    const auto aggregates = [&](const ast::ReturnItem& item) { return state_->has_vertical_aggregate(*item.value); };
    if (!clause.group_by && !clause.having && std::ranges::none_of(clause.items, aggregates)) {
      for (const Row& row : input) all.push_back({row});
      return all;
    }
    const std::vector<ast::ExprPtr> keys = grouping_keys(clause);
    if (keys.empty()) return {input};
    std::map<List, Table, ListLess> by_key;
    for (const Row& row : input) {
      List values;
      for (const ast::ExprPtr& key : keys) values.push_back(state_->value(*key, row));
      by_key[values].push_back(row);
    }
    for (auto& entry : by_key) all.push_back(std::move(entry.second));
    return all;
  }

  [[nodiscard]] std::vector<ast::ExprPtr> grouping_keys(const ast::Return& clause) const {
    std::vector<ast::ExprPtr> keys;
    if (!clause.group_by) {
      for (const ast::ReturnItem& item : clause.items) {
        if (!state_->has_vertical_aggregate(*item.value) && reads_variable(item.value)) keys.push_back(item.value);
      }
      return keys;
    }
    for (const ast::ExprPtr& key : *clause.group_by) {
      const auto item = std::ranges::find_if(clause.items, [&](const ast::ReturnItem& candidate) {
        return key->kind == ast::ExprKind::Variable && candidate.name.text == key->name.text;
      });
      keys.push_back(item == clause.items.end() ? key : item->value);
    }
    return keys;
  }

  Interpreter* state_;
};

}  // namespace

void Interpreter::spend(std::size_t steps) {
  if (steps > steps_left) throw TooMuchWork("the query is too large for the oracle");
  steps_left -= steps;
}

const Value* Interpreter::find(const Row& row, std::string_view name) const {
  for (const Row* variables : {&row, &outer, &definitions}) {
    const auto found = std::ranges::find(*variables, name, &Row::value_type::first);
    if (found != variables->end()) return &found->second;
  }
  return nullptr;
}

Table Interpreter::run(const ast::Clauses& clauses, Table table) {
  ClauseRunner runner(*this);
  for (const ast::Clause::variant& clause : clauses) {
    table = std::visit(
        [&](const auto& specific) -> Table {
          if constexpr (requires { runner.apply(specific, table); }) {
            return runner.apply(specific, std::move(table));
          } else {
            throw std::logic_error("the oracle does not know this clause");
          }
        },
        clause);
  }
  return table;
}

Table Interpreter::run_nested(const ast::Clauses& body, const Row& row) {
  const Row outer_before = outer;
  const Row definitions_before = definitions;
  outer.insert(outer.begin(), row.begin(), row.end());
  const Routes* routes_before = std::exchange(routes, nullptr);
  Table result = run(body, {Row()});
  routes = routes_before;
  outer = outer_before;
  definitions = definitions_before;
  return result;
}

std::optional<std::vector<List>> evaluate(std::string_view query, const Graph& graph, const Record& parameters,
                                          std::size_t max_steps, const Routes* routes) {
  const std::vector<ast::Statement> statements = gql::parse(query);
  Interpreter interpreter{.graph = &graph, .parameters = &parameters, .routes = routes, .steps_left = max_steps};
  interpreter.touching.resize(graph.nodes.size());
  for (const Value& edge : graph.edges) {
    const auto& element = edge.as<Element>();
    interpreter.touching[element.source].push_back(edge);
    if (element.destination != element.source) interpreter.touching[element.destination].push_back(edge);
  }
  std::vector<List> rows;
  for (const Row& row : interpreter.run(std::get<ast::Query>(statements.at(0).body).clauses, {Row()})) {
    rows.push_back(values_of(row));
  }
  if (interpreter.failed) return std::nullopt;
  return rows;
}

}  // namespace sheaf::oracle
