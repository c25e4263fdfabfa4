#include "rdf/sql.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rdf/sql_expression.h"

namespace sheaf::rdf {
namespace {

class SelectParser {
 public:
  SelectParser(SqlCursor& cursor, SqlCatalog& catalog) : in_(cursor), catalog_(catalog) {}

  SqlSelect parse() {
    const SqlCursor::Level level(in_);
    in_.expect("SELECT");
    select_.distinct = in_.accept("DISTINCT");
    if (!select_.distinct) in_.accept("ALL");

    // The select list is read last, when its names are known.
    const std::size_t list = in_.position;
    skip_to("FROM");
    if (!in_.accept("FROM")) SqlCursor::refuse("a query without FROM");
    from();
    if (in_.accept("WHERE")) select_.where = make_condition(parse_sql_expression(in_, scope_));
    const std::size_t rest = std::exchange(in_.position, list);
    for (bool more = true; more; more = in_.accept(",")) item();
    in_.expect("FROM");
    in_.position = rest;

    group();
    if (in_.accept("ORDER")) order();
    return std::move(select_);
  }

 private:
  /// Stops early at the end of this query.
  void skip_to(std::string_view word) {
    for (unsigned depth = 0; in_.peek().kind != SqlCursor::Kind::End; in_.take()) {
      if (depth == 0 && (in_.is(word) || in_.is(")"))) return;
      if (in_.is("(")) ++depth;
      if (in_.is(")")) --depth;
    }
  }

  void from() {
    source(false);
    for (;;) {
      if (in_.accept(",")) {
        source(false);
      } else if (in_.accept("CROSS")) {
        in_.expect("JOIN");
        source(false);
      } else if (in_.is("LEFT") || in_.is("INNER") || in_.is("JOIN")) {
        join();
      } else {
        return;
      }
    }
  }

  void join() {
    const bool is_optional = in_.accept("LEFT");
    in_.accept(is_optional ? "OUTER" : "INNER");
    in_.expect("JOIN");
    const std::vector<Slot> left = scope_.slots_of(std::nullopt);
    source(is_optional);
    if (!in_.accept("USING")) {
      in_.expect("ON");
      select_.sources.back().condition = make_condition(parse_sql_expression(in_, scope_));
      return;
    }
    const std::vector<Slot> both = scope_.slots_of(std::nullopt);
    std::vector<ExprPtr> tests;
    in_.expect("(");
    for (bool more = true; more; more = in_.accept(",")) {
      const SqlName name = in_.name();
      const ExprPtr right = scope_.find(name, std::span(both).subspan(left.size()));
      tests.push_back(make_sql_comparison("=", scope_.find(name, left), right));
      scope_.hidden.push_back(right->index);
    }
    in_.expect(")");
    select_.sources.back().condition = make_form(ExprKind::And, std::move(tests));
  }

  void source(bool is_optional) {
    constexpr std::size_t most_sources = 30;
    if (select_.sources.size() == most_sources) {
      throw Error(status::limit_exceeded, fmt::format("the query joins more than {} tables", most_sources));
    }
    SqlTable table;
    std::string alias;
    if (in_.accept("(")) {
      if (!in_.is("SELECT")) SqlCursor::refuse("joins in parentheses");
      table = catalog_.subquery(SelectParser(in_, catalog_).parse());
      in_.expect(")");
    } else {
      std::vector<SqlName> name{in_.name()};
      while (in_.accept(".")) name.push_back(in_.name());
      table = catalog_.table(name);
      alias = name.back().text;
    }
    if (in_.accept("AS") || in_.is_name()) alias = in_.name().text;
    select_.sources.push_back({.table = table.number, .is_optional = is_optional});
    for (std::size_t i = 0; i < table.names.size(); ++i) {
      scope_.tables.push_back(alias);
      scope_.names.push_back(table.names[i]);
      scope_.columns.push_back(make_column(select_.width++, table.types[i], table.names[i]));
    }
  }

  void item() {
    std::optional<SqlName> table;
    if (in_.is(".", 1) && in_.is("*", 2)) {
      table = in_.name();
      in_.take();
    }
    if (in_.accept("*")) {
      for (const Slot slot : scope_.slots_of(table)) add_column(scope_.names[slot], scope_.columns[slot]);
      return;
    }
    const ExprPtr value = parse_sql_expression(in_, scope_, &select_.aggregates);
    const bool is_column = value->kind == ExprKind::Column && value->index < select_.width;
    const std::string own_name = is_column ? value->name : "";
    add_column(in_.accept("AS") || in_.is_name() ? in_.name().text : own_name, value);
  }

  void add_column(const std::string& name, const ExprPtr& value) {
    if (!name.empty() && std::ranges::contains(select_.names, name)) {
      throw Error(status::semantic_error, fmt::format("the query has two columns named '{}'", name));
    }
    select_.names.push_back(name);
    select_.values.push_back(value);
  }

  void group() {
    if (in_.accept("GROUP")) {
      in_.expect("BY");
      for (bool more = true; more; more = in_.accept(",")) {
        if (in_.peek().kind == SqlCursor::Kind::Number) SqlCursor::refuse("GROUP BY a position");
        select_.keys.push_back(parse_sql_expression(in_, scope_));
      }
    }
    if (in_.accept("HAVING")) select_.having = make_condition(parse_sql_expression(in_, scope_, &select_.aggregates));
    select_.grouped = !select_.keys.empty() || !select_.aggregates.empty() || select_.having;
    if (!select_.grouped) return;
    for (ExprPtr& value : select_.values) value = over_groups(value);
    if (select_.having) select_.having = over_groups(select_.having);
  }

  [[nodiscard]] ExprPtr over_groups(const ExprPtr& value) const {
    const auto keys = static_cast<Slot>(select_.keys.size());
    return rewrite(value, [&](const ExprPtr& part) -> ExprPtr {
      for (Slot key = 0; key < keys; ++key) {
        if (same_expr(*part, *select_.keys[key])) return make_column(select_.width + key, part->type, part->name);
      }
      if (part->kind != ExprKind::Column) return nullptr;
      if (part->index < first_aggregate_slot) {
        throw Error(status::semantic_error,
                    fmt::format("the column '{}' is neither grouped nor aggregated", part->name));
      }
      return make_column(select_.width + keys + part->index - first_aggregate_slot, part->type, part->name);
    });
  }

  /// Triples have no order, so the keys are only checked.
  void order() {
    in_.expect("BY");
    for (bool more = true; more; more = in_.accept(",")) {
      const SqlName name{in_.peek().text, in_.peek().kind == SqlCursor::Kind::Delimited};
      if (in_.is_name() && !in_.is(".", 1) && !in_.is("(", 1) && !find_name(name, select_.names).empty()) {
        in_.take();
      } else {
        std::vector<SqlSelect::Aggregate> ignored;
        parse_sql_expression(in_, scope_, &ignored);
      }
      if (!in_.accept("ASC")) in_.accept("DESC");
      if (in_.accept("NULLS") && !in_.accept("FIRST")) in_.expect("LAST");
    }
  }

  SqlCursor& in_;
  SqlCatalog& catalog_;
  SqlScope scope_;
  SqlSelect select_;
};

}  // namespace

SqlSelect parse_sql(std::string_view text, SqlCatalog& catalog) {
  SqlCursor cursor(text);
  SqlSelect select = SelectParser(cursor, catalog).parse();
  cursor.accept(";");
  if (cursor.peek().kind != SqlCursor::Kind::End) cursor.expected("the end of the query");
  return select;
}

}  // namespace sheaf::rdf
