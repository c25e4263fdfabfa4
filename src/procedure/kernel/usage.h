#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "procedure/kernel/step.h"

// What expressions and blocks read and write.

namespace sheaf::procedure {

using AggregatorIds = std::vector<AggregatorId>;

/// At any depth.
void for_each_statement(const Block& block, const std::function<void(const BlockStatement&)>& visit);
void for_each_expr(const Block& block, const std::function<void(const ExprPtr&)>& visit);

/// Applies `rewrite` to each expression.
void rewrite_block(std::span<BlockStatement> block, const std::function<ExprPtr(const ExprPtr&)>& replace);

/// None for null.
std::vector<ExprPtr> conjuncts_of(const ExprPtr& condition);
/// Null for none.
ExprPtr conjunction_of(std::vector<ExprPtr> conjuncts);

bool is_column(const ExprPtr& expr, Slot slot);
/// The read, if `expr` is one of that kind whose only argument is the column `node`.
const Read* read_of_column(const ExprPtr& expr, ReadKind kind, Slot node);
/// Takes the first `node IN set` out of `conjuncts`.
std::optional<SetId> take_frontier(std::vector<ExprPtr>& conjuncts, Slot node);

/// Adds the aggregators that are read, other than through the column `except`. `expr` may be null.
void add_aggregators_read(const ExprPtr& expr, AggregatorIds& read, std::optional<Slot> except = std::nullopt);
void add_aggregators_read(const Block& block, AggregatorIds& read, std::optional<Slot> except = std::nullopt);

/// Whether the statement changes a node aggregator.
bool changes_node(const BlockStatement& statement);
/// The aggregators that the block changes through the column `node`.
AggregatorIds aggregators_changed(const Block& block, Slot node);

}  // namespace sheaf::procedure
