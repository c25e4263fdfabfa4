#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "procedure/kernel/aggregator_type.h"

// Expressions that read the variables of a running procedure. They are ordinary calls, and mix freely with others, but
// belong to no run: `State::resolve` makes them fit to evaluate. `name` is for printing.

namespace sheaf::procedure {

/// Each kind of variable is numbered from 0 within a procedure. Global and node aggregators share one numbering.
using ScalarId = std::uint32_t;
using AggregatorId = std::uint32_t;
using SetId = std::uint32_t;

/// A parameter, or a VALUE that is declared outside PER blocks.
ExprPtr make_scalar_read(ScalarId scalar, Type type, std::string name);
/// `@g`.
ExprPtr make_global_read(AggregatorId aggregator, const AggregatorType& type, std::string name);
/// `v.@a` and `NODE(x).@a`. `node` is a NODE, or an INT64 that `make_node_id` gave. Null gives null.
ExprPtr make_node_read(ExprPtr node, AggregatorId aggregator, const AggregatorType& type, std::string name,
                       std::optional<Span> span);
/// A method of what one of the two above gave: `size()`, `contains_key(k)`, `get(k)`, `top_key()` or `min()`.
/// Throws if the aggregator has no such method. `clear()` is a statement.
ExprPtr make_method(const ExprPtr& read, const AggregatorType& type, std::string_view method,
                    std::vector<ExprPtr> arguments, std::optional<Span> span);
/// `v IN set`.
ExprPtr make_membership(ExprPtr node, SetId set, std::string name, std::optional<Span> span);
/// `set.size()`.
ExprPtr make_set_size(SetId set, std::string name);

/// `node_id(v)`: an INT64 that is not negative and tells the node from all others of its graph.
ExprPtr make_node_id(ExprPtr node, std::optional<Span> span);
/// `NODE(x)`: the reverse, and an error for a number that is the id of no node. A NODE keeps its value.
ExprPtr make_node_of(ExprPtr id, std::optional<Span> span);

/// Whether it holds one of the reads above, and so must be resolved.
bool reads_state(const Expr& expr);

enum class ReadKind : std::uint8_t {
  Scalar,
  Aggregator,
  Size,
  Contains,
  TopKey,
  Last,
  Get,
  Membership,
  SetSize,
  NodeId,
  NodeOf,
};

/// What a call made above stands for. A read of a node aggregator has the node as its first argument.
struct Read {
  ReadKind kind = ReadKind::Scalar;
  std::uint32_t variable = 0;
  bool per_node = false;

  [[nodiscard]] bool is_of_aggregator() const { return kind >= ReadKind::Aggregator && kind <= ReadKind::Get; }
};
/// Null for any other expression.
const Read* as_read(const Expr& expr);

}  // namespace sheaf::procedure
