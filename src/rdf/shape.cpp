#include "rdf/shape.h"

#include <algorithm>
#include <optional>

#include "expr/try_cast.h"
#include "rdf/characters.h"
#include "rdf/mint.h"
#include "vector/builder.h"
#include "vector/decimal.h"
#include "vector/scalar_text.h"
#include "vector/temporal_text.h"

namespace sheaf::rdf {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool is_bare(const Shape& shape) {
  return shape.values.size() == 1 && shape.pieces[0].empty() && shape.pieces[1].empty();
}

/// No IRI-safe value holds one.
bool is_delimiter(char c) { return static_cast<unsigned char>(c) < 0x80 && !is_unreserved(c) && c != '%'; }

/// Whether the lexical forms hold only unreserved characters.
bool is_safe(const ExprPtr& value) {
  const TypeId id = value->type.id();
  return id == TypeId::Bool || value->type.is_numeric() || id == TypeId::Date || id == TypeId::Bytes;
}

std::size_t first_delimiter(std::string_view text) {
  const auto* found = std::ranges::find_if(text, is_delimiter);
  return found == text.end() ? nowhere : static_cast<std::size_t>(found - text.begin());
}

/// How the end of a value that is not the last is found.
enum class Ending : std::uint8_t { Unknown, Delimiter, Digits, Day };

Ending ending_of(const Shape& shape, std::size_t index) {
  const ExprPtr& value = shape.values[index];
  const std::string& next = shape.pieces[index + 1];
  if ((shape.escapes || is_safe(value)) && first_delimiter(next) != nowhere) return Ending::Delimiter;
  if (value->type.is_integer() && !next.empty() && !is_digit(next[0])) return Ending::Digits;
  return value->type.id() == TypeId::Date ? Ending::Day : Ending::Unknown;
}

/// The length of value `index` at the start of `text`. It may be anything if the shape cannot make the text.
std::size_t length_of(const Shape& shape, std::size_t index, std::string_view text) {
  const std::string& next = shape.pieces[index + 1];
  if (index + 1 == shape.values.size()) return text.size() - next.size();
  const Ending ending = ending_of(shape, index);
  if (ending == Ending::Delimiter) return first_delimiter(text) - first_delimiter(next);
  const std::size_t digits = text.find_first_not_of("0123456789", 1);
  return ending == Ending::Day ? digits + std::string_view("-01-01").size() : digits;
}

std::string unescaped(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && is_hex(text[i + 1]) && is_hex(text[i + 2])) {
      out += static_cast<char>((hex_value(text[i + 1]) * 16) + hex_value(text[i + 2]));
      i += 2;
    } else {
      out += text[i];
    }
  }
  return out;
}

Value parse_as(const std::string& text, TypeId id) {
  const auto or_null = [](auto parsed) { return parsed ? Value(std::move(*parsed)) : Value(); };
  switch (id) {
    case TypeId::String:
      return is_utf8(text) ? Value(text) : Value();
    case TypeId::Bool:
      return or_null(parse_bool(text));
    case TypeId::Int64:
      return or_null(parse_integer(text));
    case TypeId::Decimal:
      return or_null(parse_decimal(text));
    case TypeId::Bytes:
      return or_null(parse_hex(text));
    default:
      return or_null(parse_temporal(text, id));
  }
}

/// The values from which an injective shape makes exactly `text`, if there are any.
std::optional<std::vector<Value>> values_that_make(const Shape& shape, std::string_view text) {
  std::vector<Value> values;
  for (std::size_t i = 0; i < shape.values.size(); ++i) {
    if (!text.starts_with(shape.pieces[i])) return std::nullopt;
    text.remove_prefix(shape.pieces[i].size());
    const std::size_t length = length_of(shape, i, text);
    if (length > text.size()) return std::nullopt;
    const std::string_view written = text.substr(0, length);
    Value value = parse_as(shape.escapes ? unescaped(written) : std::string(written), shape.values[i]->type.id());
    if (value.is_null()) return std::nullopt;
    // Only the canonical spelling is the same term: not `007`, nor `%2f`.
    std::string lexical;
    append_lexical(lexical, value);
    std::string safe;
    if (shape.escapes) append_iri_safe(safe, lexical);
    if ((shape.escapes ? safe : lexical) != written) return std::nullopt;
    values.push_back(std::move(value));
    text.remove_prefix(length);
  }
  if (text != shape.pieces.back()) return std::nullopt;
  return values;
}

/// The delimiters of every text that the shape makes, if they are always the same.
std::optional<std::string> delimiters_of(const Shape& shape) {
  if (!shape.escapes && !std::ranges::all_of(shape.values, is_safe)) return std::nullopt;
  std::string found;
  for (const std::string& piece : shape.pieces) std::ranges::copy_if(piece, std::back_inserter(found), is_delimiter);
  return found;
}

ExprPtr equals(const ExprPtr& value, const Value& constant) {
  if (value->kind != ExprKind::Call || value->name != absolute_iri_call) {
    return make_call("=", {value, make_literal(constant)});
  }
  // Comparing the column itself lets a scan skip blocks.
  const auto& wanted = constant.as<std::string>();
  const auto& base = value->arguments[1]->value.as<std::string>();
  if (!has_scheme(wanted)) return make_literal(false);
  if (base.empty() || !wanted.starts_with(base) || has_scheme(wanted.substr(base.size()))) {
    return equals(value->arguments[0], constant);
  }
  return make_call("in", {value->arguments[0], make_literal(List{wanted, wanted.substr(base.size())})});
}

ExprPtr same_as_constant(const Shape& shape, const Shape& constant) {
  if (shape.is_dynamic()) return equals(shape.values[0], constant.constant_term());
  const Shape keyed = shape.identified();
  const auto values = values_that_make(keyed, constant.pieces[0]);
  if (!values) return make_literal(false);
  std::vector<ExprPtr> tests;
  for (std::size_t i = 0; i < values->size(); ++i) tests.push_back(equals(keyed.values[i], (*values)[i]));
  return make_form(ExprKind::And, std::move(tests));
}

/// Gives the values of alike shapes the same types, unless no type holds them all.
bool unify_types(std::span<Shape> shapes) {
  for (std::size_t i = 0; i < shapes[0].values.size(); ++i) {
    Type type = shapes[0].values[i]->type;
    const TypeId family = type.id();
    for (const Shape& shape : shapes) type = common_type(type, shape.values[i]->type);
    if (type.id() != family) return false;
    for (Shape& shape : shapes) shape.values[i] = make_cast(shape.values[i], type.with_not_null(false));
  }
  return true;
}

}  // namespace

Shape Shape::constant(TermView term) { return {.header = Term(term.header()), .pieces = {std::string(term.text())}}; }

Shape Shape::dynamic(ExprPtr encoded) { return of({}, std::move(encoded)); }

Shape Shape::of(Term header, ExprPtr value) {
  const bool is_double = value->type == TypeId::Float64 && header == xsd_literal("double");
  Shape shape{.header = std::move(header), .pieces = {"", ""}, .values = {make_mintable(std::move(value))}};
  shape.spells_doubles = is_double && shape.values[0]->type == TypeId::String;
  return shape;
}

Shape Shape::natural(ExprPtr value) {
  Term header = natural_header(value->type);
  return of(std::move(header), std::move(value));
}

ExprPtr Shape::text() const {
  return is_dynamic() ? make_term_text(values[0]) : make_mint(pieces, values, escapes, minted);
}

ExprPtr Shape::term() const {
  std::vector<std::string> headed = pieces;
  headed[0].insert(0, header);
  return make_mint(std::move(headed), values, escapes, minted);
}

ExprPtr Shape::native() const {
  if (is_dynamic() || !type().is_literal()) return nullptr;
  if (type().is_string()) return text();
  if (!is_bare(*this)) return nullptr;
  const ExprPtr& value = values[0];
  const TypeId id = value->type.id();
  const std::string_view datatype = type().xsd_type();
  if (spells_doubles) return make_try_cast(value, TypeId::Float64, std::nullopt);
  if (value->type.is_numeric() && datatype == "double") {
    return id == TypeId::Float64 ? value : make_cast(value, TypeId::Float64);
  }
  if (id == TypeId::Int64 || id == TypeId::Decimal) {
    return datatype == "decimal" || (datatype == "integer" && value->type.limits().scale == 0) ? value : nullptr;
  }
  const bool has_native = id == TypeId::Bool || (id >= TypeId::Date && id <= TypeId::ZonedTime);
  if (!has_native || header != natural_header(value->type)) return nullptr;
  // The lexical form of a zoned value is in UTC, so its own offset must not show.
  return is_zoned(id) ? make_cast(text(), id) : value;
}

ExprPtr Shape::is_bound() const {
  std::vector<ExprPtr> sources;
  for (const ExprPtr& value : values) add_null_sources(value, sources);
  for (ExprPtr& source : sources) source = make_call("not", {make_call("is_null", {source})});
  return make_form(ExprKind::And, std::move(sources));
}

bool Shape::is_injective() const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    // 0.0 equals -0.0, and times a day apart have one form.
    const TypeId id = values[i]->type.id();
    if (id == TypeId::Float64 || id == TypeId::ZonedTime) return false;
    if (i + 1 < values.size() && ending_of(*this, i) == Ending::Unknown) return false;
  }
  return true;
}

Shape Shape::as_text() const {
  if (is_dynamic() || spells_doubles) return *this;
  const bool is_double = is_bare(*this) && values[0]->type == TypeId::Float64 && type().xsd_type() == "double";
  return {.header = header, .pieces = {"", ""}, .values = {text()}, .minted = minted, .spells_doubles = is_double};
}

Shape Shape::as_dynamic() const { return {.pieces = {"", ""}, .values = {term()}, .minted = minted}; }

Shape Shape::over(std::vector<ExprPtr> others) const {
  Shape shape = *this;
  shape.values = std::move(others);
  return shape;
}

bool are_alike(const Shape& left, const Shape& right) {
  const auto family = [](const ExprPtr& value) { return value->type.id(); };
  return left.header == right.header && left.pieces == right.pieces && left.spells_doubles == right.spells_doubles &&
         std::ranges::equal(left.values, right.values, {}, family, family) &&
         (left.escapes == right.escapes || std::ranges::all_of(left.values, is_safe));
}

bool same_shape(const Shape& left, const Shape& right) {
  return are_alike(left, right) &&
         std::ranges::equal(left.values, right.values,
                            [](const ExprPtr& first, const ExprPtr& second) { return same_expr(*first, *second); });
}

bool may_be_same(const Shape& left, const Shape& right) {
  if (left.is_dynamic() || right.is_dynamic()) return true;
  if (left.header != right.header) return false;
  if (left.is_constant() && right.is_constant()) return left.pieces == right.pieces;
  if (left.is_constant()) return may_be_same(right, left);
  if (right.is_constant() && left.is_injective()) return values_that_make(left, right.pieces[0]).has_value();

  const auto may_start = [](const Shape& shorter, const Shape& longer) {
    const std::string& start = longer.pieces.front();
    if (!start.starts_with(shorter.pieces.front())) return false;
    if (start.size() == shorter.pieces.front().size()) return true;
    if (shorter.is_constant()) return false;
    const char next = start[shorter.pieces.front().size()];
    return !shorter.values[0]->type.is_integer() || is_digit(next) || next == '-';
  };
  if (!may_start(left, right) && !may_start(right, left)) return false;
  if (!left.pieces.back().ends_with(right.pieces.back()) && !right.pieces.back().ends_with(left.pieces.back())) {
    return false;
  }
  const auto first = delimiters_of(left);
  const auto second = delimiters_of(right);
  return !first || !second || first == second;
}

ExprPtr same_term(const Shape& left, const Shape& right) {
  if (!may_be_same(left, right)) return make_literal(false);
  if (right.is_constant()) return same_as_constant(left, right);
  if (left.is_constant()) return same_as_constant(right, left);
  if (left.header != right.header) return make_call("=", {left.term(), right.term()});
  if (!are_alike(left, right) || !left.is_injective() || !right.is_injective()) {
    return make_call("=", {left.text(), right.text()});
  }
  std::vector<ExprPtr> tests;
  for (std::size_t i = 0; i < left.values.size(); ++i)
    tests.push_back(make_call("=", {left.values[i], right.values[i]}));
  return make_form(ExprKind::And, std::move(tests));
}

void make_alike(std::span<Shape> shapes) {
  if (shapes.empty()) return;
  const auto is_like_first = [&](const Shape& shape) { return are_alike(shape, shapes[0]); };
  if (std::ranges::all_of(shapes, is_like_first) && unify_types(shapes)) return;
  const bool one_type =
      std::ranges::all_of(shapes, [&](const Shape& shape) { return shape.header == shapes[0].header; });
  for (Shape& shape : shapes) shape = one_type ? shape.as_text() : shape.as_dynamic();
  const bool spell_doubles = std::ranges::all_of(shapes, &Shape::spells_doubles);
  for (Shape& shape : shapes) shape.spells_doubles = spell_doubles;
  unify_types(shapes);
}

}  // namespace sheaf::rdf
