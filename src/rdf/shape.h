#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "expr/expr.h"
#include "rdf/term.h"

namespace sheaf::rdf {

/// Counts the terms whose text has been put together.
using MintCounter = std::shared_ptr<std::atomic<std::uint64_t>>;

/// A term for each row, as a recipe over raw values: `header`, `pieces[0]`, the lexical form of `values[0]`,
/// `pieces[1]`, and so on. Nothing is minted until someone evaluates `text` or `term`. There is no term where a value
/// is null.
struct Shape {
  /// Says the kind, the datatype and the language. If it is empty the shape is dynamic: its one value is a STRING that
  /// holds whole encoded terms.
  Term header;
  std::vector<std::string> pieces;  ///< One more than `values`.
  std::vector<ExprPtr> values;
  bool escapes = false;  ///< The values are made IRI-safe.
  MintCounter minted;    ///< May be null.
  /// Its one value is a STRING that is always the canonical form of an xsd:double.
  bool spells_doubles = false;

  static Shape constant(TermView term);
  static Shape dynamic(ExprPtr encoded);
  /// Terms whose text is the canonical lexical form of `value`, which for a STRING is the value itself.
  static Shape of(Term header, ExprPtr value);
  /// The same with the header of the value's type: xsd:integer for INT64, xsd:string for STRING, and so on.
  static Shape natural(ExprPtr value);

  [[nodiscard]] bool is_dynamic() const { return header.empty(); }
  [[nodiscard]] bool is_constant() const { return values.empty(); }
  /// Of a constant.
  [[nodiscard]] Term constant_term() const { return header + pieces[0]; }
  /// Of a shape that is not dynamic.
  [[nodiscard]] TermView type() const { return TermView(header); }

  /// A STRING: the IRI, the label or the lexical form.
  [[nodiscard]] ExprPtr text() const;
  /// A STRING: the encoded term.
  [[nodiscard]] ExprPtr term() const;
  /// The literal's value if it is at hand without parsing, or else null:
  ///   xsd:integer: INT64, or a DECIMAL without a fraction    xsd:decimal: INT64 or DECIMAL    xsd:double: FLOAT64
  ///   xsd:boolean: BOOL    xsd:string: STRING    xsd:date: DATE    xsd:dateTime, xsd:time: local or zoned
  [[nodiscard]] ExprPtr native() const;
  /// A BOOL that is never null: whether there is a term.
  [[nodiscard]] ExprPtr is_bound() const;

  /// Whether two terms are the same exactly if their values are equal.
  [[nodiscard]] bool is_injective() const;
  /// The same terms in an injective shape, whose values are thus keys for joins, DISTINCT and GROUP BY.
  [[nodiscard]] Shape identified() const { return is_injective() ? *this : as_text(); }
  /// The same terms from one STRING value. A constant gets a value this way, which can then be made null.
  [[nodiscard]] Shape as_text() const;
  [[nodiscard]] Shape as_dynamic() const;
  /// The same recipe over other values of the same types, such as the slots that these were put in.
  [[nodiscard]] Shape over(std::vector<ExprPtr> others) const;
};

/// Whether they have one recipe, over values of the same families.
bool are_alike(const Shape& left, const Shape& right);
/// Whether they are alike and over the same values.
bool same_shape(const Shape& left, const Shape& right);
/// False only if no values can make the same term of both.
bool may_be_same(const Shape& left, const Shape& right);
/// SPARQL's `sameTerm`, on raw values where it can be. It is not true where either has no term, and may be false there.
ExprPtr same_term(const Shape& left, const Shape& right);
/// Rewrites the shapes so that they are alike, with values of the very same types, and no more minted than that takes.
void make_alike(std::span<Shape> shapes);

}  // namespace sheaf::rdf
