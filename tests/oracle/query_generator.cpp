#include "oracle/query_generator.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "oracle/expression_generator.h"
#include "oracle/path_generator.h"
#include "oracle/pattern_generator.h"

namespace sheaf::oracle {
namespace {

/// The parts of a RETURN or a SELECT.
struct Projection {
  std::string items;
  std::string group_by;
  std::string having;  ///< Only a SELECT can use it.
  std::string order;
  Scope columns;
};

bool is_variable(const Term& term) { return !term.text.contains('('); }

class QueryGenerator {
 public:
  QueryGenerator(Random& random, const Graph& graph, Mix mix)
      : random_(&random),
        mix_(mix),
        expressions_(random, graph, mix, [this](const Scope& scope, Kind kind) { return subquery(scope, kind); }),
        patterns_(random, graph, mix, expressions_) {}

  GeneratedQuery generate() {
    GeneratedQuery query;
    if (random_->percent(mix_.paths / 5)) {
      choose_among_ties(query);
    } else {
      Scope scope;
      query.text = body(scope);
      query.ordered = ordered_;
      if (!ordered_ && ends_in_return_ && random_->percent(8)) query.loose_limit = random_->below(6);
    }
    query.parameters = expressions_.parameters();
    query.may_be_ill_typed = expressions_.may_be_ill_typed();
    query.has_bags = expressions_.has_bags();
    return query;
  }

 private:
  std::string declare(Scope& scope, char prefix, Kind kind) {
    return scope.emplace_back(expressions_.fresh(prefix), copied(kind)).text;
  }

  Scope focus(Scope scope) { return oracle::focus(*random_, std::move(scope)); }
  std::string match(Scope& scope, std::size_t size) { return patterns_.match(scope, size, depth_ > 0); }
  bool composes(std::size_t divisor) { return depth_ < 2 && random_->percent(mix_.composition / divisor); }

  /// Returns all that a selector gives, so that its choice can be checked.
  void choose_among_ties(GeneratedQuery& query) {
    Scope scope;
    if (random_->percent(30)) {
      query.text = concat({"MATCH (", declare(scope, 'n', Kind::Node), random_->pick({"", ":A"}), "), (",
                           declare(scope, 'n', Kind::Node), " {uid: ", expressions_.existing("uid"), "})\n"});
    }
    const GeneratedPath path = generate_path(*random_, expressions_, scope, true);
    Names items;
    Scope columns;
    for (const Scope* part : {&std::as_const(scope), &path.fixed, &path.open}) {
      for (const Term& term : *part) items.push_back(term.text + " AS " + declare(columns, 'c', term.kind));
    }
    query.text += "MATCH " + path.text + "\nRETURN " + joined(items);
    query.chosen_path = scope.size() + path.fixed.size();
  }

  /// A whole query that sees `scope`, and then leaves its columns there.
  std::string body(Scope& scope) {
    std::string text;
    const bool was_fixed = has_fixed_variables_;
    for (int i = composes(4) ? random_->between(1, 2) : 0; i > 0; --i) {
      const std::string value = expressions_.integer(scope, 1);
      text += concat({"VALUE ", declare(scope, 'd', Kind::Integer), " = ", value, "\n"});
    }
    const Scope fixed = scope;
    has_fixed_variables_ = has_fixed_variables_ || !fixed.empty();
    const bool reads_table = composes(8);
    if (reads_table) text += table(scope);
    text += composes(5) && scope.empty() ? select(scope) : statement(scope, !reads_table);
    for (int more = depth_ > 0 ? random_->pick({0, 0, 0, 0, 1}) : random_->pick({0, 0, 0, 0, 1, 1, 2}); more > 0;
         --more) {
      text += "\nNEXT\n" + (composes(4) ? yield(scope) : "");
      if (random_->percent(50)) scope.insert(scope.end(), fixed.begin(), fixed.end());
      text += statement(scope, false);
    }
    has_fixed_variables_ = was_fixed;
    return text;
  }

  /// Defines a table, and passes its rows to the next statement.
  std::string table(Scope& scope) {
    const std::string name = expressions_.fresh('t');
    const std::string row = expressions_.fresh('r');
    Scope fields = scope;
    ++depth_;
    const std::string query = body(fields);
    --depth_;
    Names items;
    for (const Term& field : fields)
      items.push_back(concat({row, ".", field.text, " AS ", declare(scope, 'c', field.kind)}));
    return concat(
        {"BINDING TABLE ", name, " = { ", query, " }\nFOR ", row, " IN ", name, " RETURN ", joined(items), "\nNEXT\n"});
  }

  std::string yield(Scope& scope) {
    Names items;
    for (const Term& column : focus(std::exchange(scope, {}))) {
      items.push_back(column.text + " AS " + declare(scope, 'c', column.kind));
    }
    return "YIELD " + joined(items) + "\n";
  }

  std::string statement(Scope& scope, bool first) {
    if (composes(2)) return composite(scope, first);
    const std::string text = clauses(scope, first);
    const Projection result = projection(scope);
    finish(scope, result, true);
    return concat({text, "RETURN ", result.items, result.group_by, result.order});
  }

  void finish(Scope& scope, const Projection& result, bool is_return) {
    scope = result.columns;
    ordered_ = !result.order.empty();
    ends_in_return_ = is_return;
  }

  std::string select(Scope& scope) {
    ++depth_;
    const bool nests = random_->percent(40);
    const std::string source =
        nests ? "{ " + body(scope) + " }" : "CURRENT_GRAPH " + match(scope, 1 + random_->below(3));
    --depth_;
    const std::string where = nests && random_->percent(50) ? " WHERE " + expressions_.condition(scope, 1) : "";
    const Projection result = projection(scope);
    finish(scope, result, false);
    return concat({"SELECT ", result.items, " FROM ", source, where, result.group_by, result.having, result.order});
  }

  std::string composite(Scope& scope, bool first) {
    Projection result;
    for (int i = random_->pick({1, 1, 2, 3}); i > 0; --i) {
      declare(result.columns, 'c',
              random_->percent(mix_.values) ? expressions_.typed_kind()
                                            : random_->pick({Kind::Integer, Kind::Integer, Kind::Node, Kind::Node,
                                                             Kind::String, Kind::Float, Kind::Bool}));
    }
    std::string text = arms(scope, result.columns, first);
    finish(scope, result, false);
    return text;
  }

  std::string arms(const Scope& scope, const Scope& columns, bool first) {
    Names all;
    ++depth_;
    for (int i = random_->pick({2, 2, 2, 3}); i > 0; --i) {
      all.push_back(composes(5) ? "{ " + arms(scope, columns, first) + " }" : arm(scope, columns, first));
    }
    --depth_;
    return joined(all, random_->pick({"\nUNION\n", "\nUNION ALL\n", "\nUNION ALL\n", "\nEXCEPT\n", "\nEXCEPT ALL\n",
                                      "\nINTERSECT\n", "\nINTERSECT ALL\n", "\nOTHERWISE\n"}));
  }

  std::string arm(Scope scope, const Scope& columns, bool first) {
    std::string text = clauses(scope, first);
    if (names_of(scope, Kind::Node).empty()) text += match(scope, 1) + "\n";
    Names items;
    const bool counts = columns.size() == 1 && columns[0].kind == Kind::Integer && random_->percent(25);
    for (const Term& column : columns) {
      const std::string value = counts ? "COUNT(*)"
                                : column.kind == Kind::Node
                                    ? random_->pick(names_of(scope, Kind::Node))
                                    : expressions_.of_kind(scope, column.kind, random_->pick({0, 0, 1}));
      items.push_back(value + " AS " + column.text);
    }
    text += concat({"RETURN ", random_->percent(15) ? "DISTINCT " : "", joined(items)});
    if (std::ranges::all_of(columns, has_sort_key) && random_->percent(20))
      text += " " + order_and_page(columns, columns);
    return text;
  }

  std::string clauses(Scope& scope, bool first) {
    std::string text;
    const bool small = depth_ > 0 || mix_.paths > 0;
    if (first && random_->percent(15)) text += random_->percent(70) ? loop(scope) : let(scope);
    if (first && (names_of(scope, Kind::Node).empty() || random_->percent(90))) {
      const std::size_t size = 1 + (small ? random_->weighted({3, 8, 2}) : random_->weighted({2, 5, 7, 5, 2, 1}));
      text += concat({random_->percent(4) ? "OPTIONAL " : "", match(scope, size), "\n"});
    }
    if (composes(1)) text += call(scope);
    for (std::size_t more = small ? random_->weighted({12, 5, 1}) : random_->weighted({8, 7, 4, 2}); more > 0; --more) {
      text += clause(scope);
    }
    return text;
  }

  std::string clause(Scope& scope) {
    const bool sortable = std::ranges::all_of(scope, has_sort_key);
    switch (random_->weighted({6, 8, 3, 2, 2, sortable ? 1U : 0U})) {
      case 0:
        return match(scope, 1 + random_->weighted({1, 6, 3})) + "\n";
      case 1:
        return optional(scope, 2) + "\n";
      case 2:
        return concat({"FILTER ", expressions_.condition(focus(scope), 2), "\n"});
      case 3:
        return let(scope);
      case 4:
        return loop(scope);
      default:
        return order_and_page(scope, scope) + "\n";
    }
  }

  /// What a body may rely on: variables, with group variables as plain lists.
  static Scope names_only(Scope scope) {
    std::erase_if(scope, [](const Term& term) { return !is_variable(term); });
    for (Term& term : scope) term.kind = copied(term.kind);
    return scope;
  }

  std::string call(Scope& scope) {
    Scope inner = names_only(scope);
    std::string text = random_->percent(30) ? "OPTIONAL CALL " : "CALL ";
    if (random_->percent(50)) {
      inner = random_->percent(10) ? Scope() : focus(inner);
      Names names;
      for (const Term& variable : inner) {
        if (!std::ranges::contains(names, variable.text)) names.push_back(variable.text);
      }
      text += "(" + joined(names) + ") ";
    }
    ++depth_;
    text += "{ " + body(inner) + " }\n";
    --depth_;
    scope.insert(scope.end(), inner.begin(), inner.end());
    return text;
  }

  std::string let(Scope& scope) {
    Term value = scope.empty() ? Term{expressions_.existing("id"), Kind::Integer} : expressions_.scalar(focus(scope));
    const Names nodes = names_of(scope, Kind::Node);
    if (!nodes.empty() && random_->percent(20)) {
      value = {random_->pick(nodes), Kind::Node};
      if (random_->percent(50)) value.text = concat({"COALESCE(", value.text, ", ", random_->pick(nodes), ")"});
    }
    return concat({"LET ", declare(scope, 'v', value.kind), " = ", value.text, "\n"});
  }

  std::string loop(Scope& scope) {
    const Names integer_bags = names_of(scope, Kind::IntegerBag);
    const Names node_bags = names_of(scope, Kind::NodeBag);
    if (!node_bags.empty())
      return concat({"FOR ", declare(scope, 'n', Kind::Node), " IN ", random_->pick(node_bags), "\n"});
    if (!integer_bags.empty()) {
      return concat({"FOR ", declare(scope, 'v', Kind::Integer), " IN ", random_->pick(integer_bags), "\n"});
    }
    if (const std::optional<Term> elements = expressions_.element_list(scope)) {
      const Kind kind = elements->kind == Kind::NodeList ? Kind::Node : Kind::Edge;
      return concat({"FOR ", declare(scope, 'v', kind), " IN ", elements->text, "\n"});
    }
    const std::string list =
        random_->percent(mix_.values) ? expressions_.of_kind(scope, Kind::IntegerList, 1)
        : scope.empty() || random_->percent(40)
            ? expressions_.key_list()
            : concat({"[", expressions_.integer(scope, 1), ", ", expressions_.integer(scope, 0), "]"});
    std::string text = concat({"FOR ", declare(scope, 'v', Kind::Integer), " IN ", list});
    if (random_->percent(25)) {
      text += concat({random_->pick({" WITH OFFSET ", " WITH ORDINALITY "}), declare(scope, 'v', Kind::Integer)});
    }
    return text + "\n";
  }

  std::string optional(Scope& scope, int depth) {
    const auto pattern = [&] { return match(scope, 1 + random_->weighted({1, 10, 4, 1})); };
    if (depth == 0 || random_->percent(80)) return "OPTIONAL " + pattern();
    return concat({"OPTIONAL { ", pattern(), " ", random_->percent(60) ? optional(scope, depth - 1) : pattern(), " }"});
  }

  std::optional<std::string> subquery(const Scope& outer, Kind kind) {
    if (depth_ >= 2 || names_of(outer, Kind::Node).empty()) return std::nullopt;
    const bool is_whole_query = composes(3);
    Scope scope = names_only(outer);
    ++depth_;
    const bool was_fixed = std::exchange(has_fixed_variables_, true);
    std::string text;
    if (kind == Kind::Bool || (kind == Kind::Integer && random_->percent(45))) {
      text = concat({kind == Kind::Bool ? "EXISTS { " : "COUNT { ", is_whole_query ? body(scope) : matches(scope)});
    } else {
      text = concat({kind == Kind::Integer ? "VALUE { " : "COLLECT { ", clauses(scope, true)});
      text += single_column(scope, kind);
    }
    has_fixed_variables_ = was_fixed;
    --depth_;
    return text + " }";
  }

  std::string matches(Scope& scope) {
    std::string text = match(scope, 2 + random_->weighted({8, 3, 1}));
    if (random_->percent(12)) return text + " " + optional(scope, 0);
    return random_->percent(60) ? text.substr(std::string_view("MATCH ").size()) : text;
  }

  /// One integer, or integers in order.
  std::string single_column(const Scope& scope, Kind kind) {
    const std::string value = expressions_.integer(focus(scope), random_->pick({0, 0, 1}));
    if (kind == Kind::Integer && random_->percent(60)) {
      return concat({"RETURN ", random_->pick({"SUM(", "MAX(", "COUNT(", "COUNT(DISTINCT "}), value, ")"});
    }
    const std::string name = expressions_.fresh('c');
    return concat({"RETURN ", random_->percent(20) ? "DISTINCT " : "", value, " AS ", name, " ORDER BY ", name,
                   random_->pick({"", " DESC"}), random_->percent(15) ? " OFFSET 1" : "",
                   kind == Kind::Integer ? " LIMIT 1" : random_->pick({"", "", " LIMIT 2"})});
  }

  Term item(const Scope& scope, bool comparable) {
    Term variable = random_->pick(scope);
    if (random_->percent(mix_.paths > 0 ? 65 : 35) && (!comparable || is_comparable(variable))) return variable;
    return expressions_.scalar(focus(scope));
  }

  Projection projection(const Scope& scope) {
    const bool grouped = random_->percent(mix_.paths > 0 ? 45 : 60);
    const bool distinct = random_->percent(grouped ? 3 : mix_.paths > 0 ? 45 : 25);
    Projection result;
    Scope& columns = result.columns;
    Names items;
    const auto add = [&](const Term& value) {
      items.push_back(concat({value.text, " AS ", declare(columns, 'c', value.kind)}));
      patterns_.alias(columns.back().text, value.text);
    };
    const std::size_t plain = grouped ? random_->weighted({5, 5, 2}) : 1 + random_->below(3);
    for (std::size_t i = 0; i < plain; ++i) add(item(scope, grouped || distinct));
    Names keys;
    for (const Term& column : columns) keys.push_back(column.text);
    // Without GROUP BY, it is open whether an item that is the same in every row is a key.
    const bool may_not_vary = has_fixed_variables_ || joined(items).find_first_of("{[") != std::string::npos ||
                              joined(items).contains("LET ");
    for (int i = grouped ? random_->pick({1, 1, 2, 3}) : 0; i > 0; --i) add(expressions_.aggregate(focus(scope)));

    result.items = concat({distinct && std::ranges::all_of(columns, is_comparable) ? "DISTINCT " : "", joined(items)});
    if (grouped && (random_->percent(25) || (may_not_vary && plain > 0))) {
      result.group_by = " GROUP BY " + (keys.empty() ? "()" : joined(keys));
    }
    if (grouped && random_->percent(50))
      result.having = random_->pick({" HAVING COUNT(*) > 1", " HAVING COUNT(*) < 3"});
    if (std::ranges::all_of(columns, has_sort_key) && random_->percent(45)) {
      result.order = " " + order_and_page(columns, grouped || distinct ? columns : scope);
    }
    return result;
  }

  /// Sorts on all of `columns`, so that tied rows are equal, and perhaps first on something else from `visible`.
  std::string order_and_page(Scope columns, const Scope& visible) {
    random_->shuffle(columns);
    if (random_->percent(35)) {
      const Term leading{expressions_.integer(focus(visible), 0), Kind::Integer};
      // A constant here could be taken for a column's position.
      if (leading.text.contains('.')) columns.insert(columns.begin(), leading);
    }
    Names keys;
    for (const Term& column : columns) {
      keys.push_back(
          concat({column.text, column.kind == Kind::Node ? ".uid" : "", random_->pick({"", " ASC", " DESC", " DESC"}),
                  random_->pick({"", "", "", " NULLS FIRST", " NULLS LAST"})}));
    }
    std::string text = "ORDER BY " + joined(keys);
    if (random_->percent(25)) text += " OFFSET " + expressions_.constant(random_->between(0, 3));
    if (random_->percent(75)) text += " LIMIT " + expressions_.constant(random_->pick({0, 1, 1, 2, 2, 3, 5, 10, 40}));
    return text;
  }

  Random* random_;
  Mix mix_;
  ExpressionGenerator expressions_;
  PatternGenerator patterns_;
  int depth_ = 0;  ///< How many queries are around this place.
  bool has_fixed_variables_ = false;
  bool ordered_ = false;  ///< Of the latest result, like the next.
  bool ends_in_return_ = false;
};

}  // namespace

GeneratedQuery generate_query(Random& random, const Graph& graph, Mix mix) {
  return QueryGenerator(random, graph, mix).generate();
}

}  // namespace sheaf::oracle
