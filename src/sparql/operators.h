#pragma once

#include <span>
#include <string_view>

#include "sparql/unfold.h"

// SPARQL's operators on bindings. An error is an unbound result, or a null BOOL. Where the shapes tell the types, these
// are the engine's own calls on raw columns; otherwise they are kernels that read the terms.

namespace sheaf::sparql {

Binding unbound();
bool is_unbound(const Binding& binding);
Binding constant_binding(const rdf::Term& term);
/// Of a STRING that holds encoded terms.
Binding term_binding(ExprPtr term);
/// Of a value of the type that xsd:integer, xsd:boolean, xsd:string and the like have.
Binding value_binding(ExprPtr value);

/// As `Shape::native`, for constants too.
ExprPtr native_of(const rdf::Shape& shape);
/// The same terms from at least one value, which can be made null.
rdf::Shape with_values(const rdf::Shape& shape);
/// Gives all one recipe, with values of the same types. Those of an unbound one are null.
void align(std::span<Binding> bindings);

ExprPtr negation(ExprPtr test);
/// Never null.
ExprPtr bound_test(const Binding& binding);
/// `value` where `test` is true, and otherwise null.
ExprPtr only_if(ExprPtr test, ExprPtr value);

/// Whether anyone can tell an error from false.
enum class Truth : bool { Exact, OnlyIfTrue };

ExprPtr effective_boolean(const Binding& operand);
ExprPtr identical(const Binding& left, const Binding& right, Truth truth);
/// `symbol` is `=`, `!=`, `<`, `<=`, `>` or `>=`.
ExprPtr comparison(std::string_view symbol, const Binding& left, const Binding& right, Truth truth);
Binding arithmetic(char symbol, const Binding& left, const Binding& right);
/// It reads `test` twice.
Binding choice(const ExprPtr& test, Binding if_true, Binding if_false);
Binding first_bound(std::vector<Binding> bindings);

/// What the engine can sort by, nulls first, to get SPARQL's order.
ExprPtr order_key(const rdf::Shape& shape);
/// The column of a result: strings for IRIs, and typed values for literals. It is ANY if the rows must tell.
ExprPtr shown(const rdf::Shape& shape);

}  // namespace sheaf::sparql
