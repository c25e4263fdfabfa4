#include "rdf/sql_expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "rdf/characters.h"
#include "vector/decimal.h"
#include "vector/scalar_text.h"

namespace sheaf::rdf {
namespace {

using Kind = SqlCursor::Kind;

/// Those that mean the same in SQL and in the function library.
constexpr auto functions =
    std::to_array<std::string_view>({"abs",   "btrim",        "ceil",      "ceiling", "char_length", "character_length",
                                     "day",   "exp",          "floor",     "hour",    "left",        "length",
                                     "ln",    "lower",        "lpad",      "ltrim",   "minute",      "mod",
                                     "month", "octet_length", "power",     "replace", "reverse",     "right",
                                     "round", "rpad",         "rtrim",     "second",  "sign",        "split_part",
                                     "sqrt",  "substr",       "substring", "upper",   "year"});

ExprPtr negation(ExprPtr value) { return make_call("not", {std::move(value)}); }
ExprPtr as_string(ExprPtr value) {
  return value->type == TypeId::String ? value : make_cast(std::move(value), TypeId::String);
}

std::optional<Value> number_of(const std::string& text) {
  if (const auto integer = parse_integer(text)) return Value(*integer);
  if (text.contains('e') || text.contains('E')) {
    if (const auto real = parse_float(text)) return Value(*real);
  } else if (const auto exact = parse_decimal(text)) {
    return Value(*exact);
  }
  return std::nullopt;
}

class ExpressionParser {
 public:
  ExpressionParser(SqlCursor& cursor, const SqlScope& scope, std::vector<SqlSelect::Aggregate>* aggregates)
      : in_(cursor), scope_(scope), aggregates_(aggregates) {}

  ExprPtr expression() {
    const SqlCursor::Level level(in_);
    std::vector<ExprPtr> alternatives{conjunction()};
    while (in_.accept("OR")) alternatives.push_back(conjunction());
    return alternatives.size() == 1 ? alternatives[0] : make_form(ExprKind::Or, std::move(alternatives));
  }

 private:
  ExprPtr conjunction() {
    std::vector<ExprPtr> parts{negated()};
    while (in_.accept("AND")) parts.push_back(negated());
    return parts.size() == 1 ? parts[0] : make_form(ExprKind::And, std::move(parts));
  }

  ExprPtr negated() {
    if (!in_.accept("NOT")) return predicate();
    const SqlCursor::Level level(in_);
    return negation(negated());
  }

  ExprPtr predicate() {
    ExprPtr value = concatenation();
    for (const std::string_view how : {"=", "<>", "!=", "<", "<=", ">", ">="}) {
      if (in_.accept(how)) return make_sql_comparison(how == "!=" ? "<>" : how, value, concatenation());
    }
    const bool is_test = in_.accept("IS");
    const bool inverts = in_.accept("NOT");
    const ExprPtr result = is_test ? test(value) : membership(value);
    if (inverts && !result) in_.expected("IN, BETWEEN or LIKE");
    if (!result) return value;
    return inverts ? negation(result) : result;
  }

  ExprPtr test(const ExprPtr& value) {
    if (in_.accept("TRUE")) return make_call("is_true", {value});
    if (in_.accept("FALSE")) return make_call("is_false", {value});
    in_.expect("NULL");
    return make_call("is_null", {value});
  }

  ExprPtr membership(const ExprPtr& value) {
    if (in_.accept("BETWEEN")) {
      const ExprPtr lower = make_sql_comparison(">=", value, concatenation());
      in_.expect("AND");
      return make_form(ExprKind::And, {lower, make_sql_comparison("<=", value, concatenation())});
    }
    if (in_.accept("LIKE")) {
      std::vector<ExprPtr> arguments{value, concatenation()};
      if (in_.accept("ESCAPE")) arguments.push_back(concatenation());
      return make_call("like", std::move(arguments));
    }
    if (!in_.accept("IN")) return nullptr;
    in_.expect("(");
    std::vector<ExprPtr> tests = arguments();
    for (ExprPtr& item : tests) item = make_sql_comparison("=", value, item);
    return make_form(ExprKind::Or, std::move(tests));
  }

  ExprPtr concatenation() {
    ExprPtr value = sum();
    while (in_.accept("||")) value = make_call("||", {as_string(value), as_string(sum())});
    return value;
  }

  ExprPtr sum() {
    ExprPtr value = product();
    while (in_.is("+") || in_.is("-")) {
      const std::string& how = in_.take().text;
      value = make_call(how, {value, product()});
    }
    return value;
  }

  ExprPtr product() {
    ExprPtr value = factor();
    while (in_.is("*") || in_.is("/") || in_.is("%")) {
      const std::string& how = in_.take().text;
      value = make_call(how, {value, factor()});
    }
    return value;
  }

  ExprPtr factor() {
    const bool negates = in_.accept("-");
    if (!negates) in_.accept("+");
    ExprPtr value = primary();
    while (in_.accept("::")) value = make_cast(value, type());
    return negates ? make_call("negate", {value}) : value;
  }

  ExprPtr primary() {
    if (in_.is("SELECT")) SqlCursor::refuse("a subquery outside FROM");
    if (in_.peek().kind == Kind::String) return make_literal(in_.take().text);
    if (in_.peek().kind == Kind::Number) return number(in_.take().text);
    if (in_.accept("NULL")) return make_null(TypeId::Null);
    if (in_.is("TRUE") || in_.is("FALSE")) return make_literal(in_.take().spelling == "TRUE");
    if (in_.accept("CASE")) return choice();
    if (in_.accept("(")) return closed(expression());
    if ((in_.is("DATE") || in_.is("TIME") || in_.is("TIMESTAMP")) && in_.peek(1).kind == Kind::String) {
      const Type temporal = type();
      return make_cast(make_literal(in_.take().text), temporal);
    }
    if (in_.peek().kind == Kind::Word && in_.is("(", 1) && !in_.is("EXISTS")) {
      const std::string name = lower_case(in_.take().text);
      in_.take();
      return call(name);
    }
    if (!in_.is_name()) in_.expected("an expression");
    std::optional<SqlName> table;
    SqlName name = in_.name();
    while (in_.accept(".")) table = std::exchange(name, in_.name());
    return scope_.find(name, scope_.slots_of(table));
  }

  static ExprPtr number(const std::string& text) {
    if (const auto value = number_of(text)) return make_literal(*value);
    throw Error(status::syntax_error, fmt::format("'{}' is not a number", text));
  }

  ExprPtr closed(ExprPtr value) {
    in_.expect(")");
    return value;
  }

  /// One or more, and the parenthesis after them.
  std::vector<ExprPtr> arguments() {
    std::vector<ExprPtr> values{expression()};
    while (in_.accept(",") || in_.accept("FROM") || in_.accept("FOR")) values.push_back(expression());
    in_.expect(")");
    return values;
  }

  ExprPtr choice() {
    const ExprPtr operand = in_.is("WHEN") ? nullptr : expression();
    std::vector<ExprPtr> parts;
    in_.expect("WHEN");
    for (bool more = true; more; more = in_.accept("WHEN")) {
      parts.push_back(operand ? make_sql_comparison("=", operand, expression()) : expression());
      in_.expect("THEN");
      parts.push_back(expression());
    }
    parts.push_back(in_.accept("ELSE") ? expression() : make_null(TypeId::Null));
    in_.expect("END");
    return make_form(ExprKind::Case, std::move(parts));
  }

  ExprPtr call(const std::string& name) {
    if (name == "cast") {
      const ExprPtr value = expression();
      in_.expect("AS");
      return closed(make_cast(value, type()));
    }
    if (name == "extract") {
      const ExprPtr field = make_literal(lower_case(in_.take().text));
      in_.expect("FROM");
      return closed(make_call("date_part", {field, expression()}));
    }
    if (name == "trim") return trim();
    if (name == "count" || name == "sum" || name == "avg" || name == "min" || name == "max") return aggregate(name);
    if (name == "coalesce") return make_form(ExprKind::Coalesce, arguments());
    if (name == "nullif") {
      const ExprPtr value = expression();
      in_.expect(",");
      return closed(
          make_form(ExprKind::Case, {make_sql_comparison("=", value, expression()), make_null(TypeId::Null), value}));
    }
    if (name == "concat") {
      const SqlCursor::Level level(in_);
      std::vector<ExprPtr> parts = arguments();
      for (ExprPtr& part : parts) part = make_form(ExprKind::Coalesce, {as_string(part), make_literal("")});
      return make_call("list_join", {make_call("list", std::move(parts)), make_literal("")});
    }
    if (!std::ranges::contains(functions, name)) SqlCursor::refuse(fmt::format("the function {}", upper_case(name)));
    return make_call(name, arguments());
  }

  ExprPtr trim() {
    std::string_view name = "btrim";
    if (in_.is("LEADING") || in_.is("TRAILING")) name = in_.take().spelling == "LEADING" ? "ltrim" : "rtrim";
    in_.accept("BOTH");
    in_.accept("FROM");
    std::vector<ExprPtr> values{expression()};
    if (in_.accept("FROM")) values.insert(values.begin(), expression());
    return closed(make_call(name, std::move(values)));
  }

  ExprPtr aggregate(const std::string& name) {
    if (aggregates_ == nullptr)
      throw Error(status::semantic_error, fmt::format("{} cannot stand here", upper_case(name)));
    SqlSelect::Aggregate made{.type = TypeId::Int64};
    if (name != "count" || !in_.accept("*")) {
      made.kind = find_aggregate(name).value_or(AggregateKind::Count);
      made.distinct = in_.accept("DISTINCT");
      made.argument = parse_sql_expression(in_, scope_);
      made.type = aggregate_type(made.kind, made.argument->type);
    }
    aggregates_->push_back(made);
    return closed(make_column(first_aggregate_slot + static_cast<Slot>(aggregates_->size() - 1), made.type, name));
  }

  Type type() {
    if (in_.peek().kind != Kind::Word) in_.expected("a type");
    const std::string name = in_.take().spelling;
    if (!in_.accept("PRECISION")) in_.accept("VARYING");
    std::vector<std::int64_t> sizes;
    for (bool more = in_.accept("("); more; more = in_.accept(",")) {
      const auto size = parse_integer(in_.peek().text);
      if (!size || *size > std::int64_t{1} << 30U) in_.expected("a size");
      in_.take();
      sizes.push_back(*size);
    }
    if (!sizes.empty()) in_.expect(")");
    const auto is = [&](std::initializer_list<std::string_view> names) { return std::ranges::contains(names, name); };
    if (is({"VARCHAR", "CHAR", "CHARACTER", "NVARCHAR", "TEXT", "STRING"})) return TypeId::String;
    if (is({"INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT"})) return TypeId::Int64;
    if (is({"DOUBLE", "FLOAT"})) return TypeId::Float64;
    if (is({"BOOLEAN", "BOOL"})) return TypeId::Bool;
    if (name == "REAL") return Type::floating(32);
    if (name == "DATE") return TypeId::Date;
    if (name == "TIME") return TypeId::LocalTime;
    if (name == "TIMESTAMP") return TypeId::LocalDateTime;
    if (!is({"DECIMAL", "NUMERIC", "DEC"})) SqlCursor::refuse(fmt::format("the type {}", name));
    if (sizes.empty()) return Type::decimal(38, 9);
    return Type::decimal(static_cast<unsigned>(sizes[0]), sizes.size() > 1 ? static_cast<unsigned>(sizes[1]) : 0);
  }

  SqlCursor& in_;
  const SqlScope& scope_;
  std::vector<SqlSelect::Aggregate>* aggregates_;
};

/// Simple CASE, IN and the like repeat an operand, so a short text can stand for a vast tree.
void count_parts(const Expr& expr, std::size_t& parts) {
  constexpr std::size_t most_parts = 100'000;
  if (++parts > most_parts) throw Error(status::limit_exceeded, "an expression of the query is too large");
  for (const ExprPtr& argument : expr.arguments) count_parts(*argument, parts);
}

}  // namespace

std::vector<Slot> SqlScope::slots_of(const std::optional<SqlName>& table) const {
  std::vector<Slot> slots;
  if (table) {
    for (const std::size_t place : find_name(*table, tables)) slots.push_back(static_cast<Slot>(place));
    if (slots.empty()) throw Error(status::invalid_reference, fmt::format("FROM has no table '{}'", table->text));
    return slots;
  }
  for (Slot slot = 0; slot < names.size(); ++slot) {
    if (!std::ranges::contains(hidden, slot)) slots.push_back(slot);
  }
  return slots;
}

ExprPtr SqlScope::find(const SqlName& name, std::span<const Slot> slots) const {
  std::vector<std::string> candidates;
  for (const Slot slot : slots) candidates.push_back(names[slot]);
  const std::vector<std::size_t> found = find_name(name, candidates);
  if (found.size() == 1) return columns[slots[found[0]]];
  throw Error(status::invalid_reference,
              fmt::format("there is {} column '{}'", found.empty() ? "no" : "more than one", name.text));
}

ExprPtr make_sql_comparison(std::string_view how, ExprPtr left, ExprPtr right) {
  const auto adapt = [](ExprPtr& value, const Type& other) {
    const bool is_scalar = other.is_numeric() || other.is_temporal() || other == TypeId::Bool;
    if (value->kind != ExprKind::Constant || value->value.type_id() != TypeId::String || !is_scalar) return;
    const auto number = other.is_numeric() ? number_of(value->value.as<std::string>()) : std::nullopt;
    if (other.is_numeric() && !number) return;
    value = number ? make_literal(*number) : make_cast(value, other.id());
  };
  adapt(left, right->type);
  adapt(right, left->type);
  // For the function library, values of unlike types are merely unequal.
  const Type& first = left->type;
  const Type& second = right->type;
  if (first.id() != second.id() && first != TypeId::Null && second != TypeId::Null &&
      !(first.is_numeric() && second.is_numeric())) {
    throw Error(status::invalid_value_type,
                fmt::format("cannot compare {} with {}", first.to_string(), second.to_string()), std::nullopt,
                "CAST one of them");
  }
  return make_call(how, {std::move(left), std::move(right)});
}

ExprPtr parse_sql_expression(SqlCursor& cursor, const SqlScope& scope, std::vector<SqlSelect::Aggregate>* aggregates) {
  ExprPtr expr = ExpressionParser(cursor, scope, aggregates).expression();
  std::size_t parts = 0;
  count_parts(*expr, parts);
  return expr;
}

}  // namespace sheaf::rdf
