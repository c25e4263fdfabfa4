#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rdf/term.h"

// The values of literals, one term at a time. A function that gives nothing has met what SPARQL calls an error.

namespace sheaf::sparql {

/// In the order of type promotion.
enum class NumberKind : std::uint8_t { Integer, Decimal, Float, Double };

/// The digits after the point of a quotient of exact numbers.
inline constexpr unsigned quotient_digits = 18;

struct Number {
  NumberKind kind = NumberKind::Integer;
  Decimal exact;
  double real = 0;

  [[nodiscard]] bool is_exact() const { return kind <= NumberKind::Decimal; }
  /// `wider` is not before its own kind.
  [[nodiscard]] Number promoted(NumberKind wider) const;
  [[nodiscard]] rdf::Term term() const;
};

/// By datatype alone, so it takes a header too.
std::optional<NumberKind> number_kind(rdf::TermView term);
rdf::Term header_of(NumberKind kind);
std::optional<Number> number_of(rdf::TermView term);
/// `symbol` is `+`, `-`, `*` or `/`. Nothing is too large for it.
std::optional<Number> calculate(char symbol, const Number& left, const Number& right);

/// An xsd:dateTime, an xsd:date or an xsd:time.
struct Moment {
  enum class Kind : std::uint8_t { DateTime, Date, Time };
  Kind kind = Kind::DateTime;
  std::int32_t days = 0;
  std::int32_t seconds = 0;   ///< Since midnight.
  std::string_view fraction;  ///< The digits after the point, without trailing zeros. Views point into the term.
  std::string_view zone;      ///< As written.
  std::int32_t offset = 0;    ///< In seconds.
};
std::optional<Moment> moment_of(rdf::TermView term);

std::optional<bool> boolean_of(rdf::TermView term);
std::optional<bool> effective_boolean(rdf::TermView term);

/// SPARQL's `=`.
std::optional<bool> are_equal(rdf::TermView left, rdf::TermView right);
/// SPARQL's `<` and the like. NaN is unordered.
std::optional<std::partial_ordering> compare(rdf::TermView left, rdf::TermView right);
/// Appends bytes that compare as ORDER BY has the terms. They are never empty.
void append_order_key(std::string& out, rdf::TermView term);

/// Whether there is a cast to the type of XML Schema with this local name.
bool is_cast_target(std::string_view type);
std::optional<rdf::Term> cast(rdf::TermView term, std::string_view type);

/// The literal's value, if one of the engine's types holds it exactly; otherwise null.
Value native_value(rdf::TermView term);
/// What a result shows: the native value, or else the text.
Value shown_value(rdf::TermView term);

}  // namespace sheaf::sparql
