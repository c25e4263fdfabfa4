#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "expr/expr.h"
#include "graph/snapshot.h"

namespace sheaf {

/// A predicate on the properties of one node or edge, as plain data that another process can make an expression of.
/// It cannot fail, so it may run anywhere and on any rows.
struct Condition {
  struct Term {
    /// Property: `name`, of the element. Parameter: the next operand. Call, And or Or: over `arguments`.
    ExprKind kind = ExprKind::Parameter;
    std::string name;
    std::vector<Term> arguments;
  };

  TypeId kind = TypeId::Node;
  TableSet tables;  ///< Those that the element can be in, which decide the types of its properties.
  Term root;

  /// Over the element in slot 0, with the operands as parameters. Null if it is not a condition for these types.
  [[nodiscard]] ExprPtr to_expression(std::span<const Type> operands, const GraphSchema& schema) const;
};

/// A condition, and the expressions for its operands, which read no column and cannot fail either.
struct PushedPredicate {
  Condition condition;
  std::vector<ExprPtr> operands;

  /// Nothing unless the other process would arrive at the very same expression.
  static std::optional<PushedPredicate> of(const ExprPtr& predicate, Slot element, TypeId kind, const TableSet& tables,
                                           const GraphSchema& schema);
};

/// `predicate` as a call that is decided where the data is. `element` is never null.
ExprPtr make_pushed_filter(ExprPtr element, PushedPredicate predicate, std::string text);

/// What a provider in another process does there, to spare round trips and bytes. Every call that reads is one round
/// trip, and may throw NotReady. Operands are vectors whose first row counts.
class Pushdown {
 public:
  /// Without a cache every batch costs round trips, so batches should be full.
  [[nodiscard]] virtual bool has_cache() const = 0;
  /// Whether this process is likely to hold the column, so that reading it here is cheaper than any request.
  [[nodiscard]] virtual bool keeps(TypeId kind, TableId table, ColumnId column) const = 0;
  /// From the Neo4j-import header that the node table was first loaded with.
  [[nodiscard]] virtual const std::string& id_space(TableId table) const = 0;

  /// `GraphSnapshot::read_column` for each of `columns`.
  [[nodiscard]] virtual std::vector<VectorPtr> read_columns(TypeId kind, TableId table,
                                                            std::span<const ColumnId> columns,
                                                            const ElementRows& rows) const = 0;

  /// Those of `rows.selected` that meet the condition.
  [[nodiscard]] virtual Selection select(TableId table, const ElementRows& rows, const Condition& condition,
                                         std::span<const VectorPtr> operands) const = 0;

  struct Scanned {
    Array<Row> rows;  ///< Rising.
    Row next = 0;     ///< Where the scan stopped.
  };
  /// The first `most` live rows from `begin` up to `end` that meet the condition. It may stop early, but not at
  /// `begin`.
  [[nodiscard]] virtual Scanned scan(TableId table, Row begin, Row end, Row most, const Condition& condition,
                                     std::span<const VectorPtr> operands) const = 0;

  /// `GraphSnapshot::find_indexed` for the first few of `ranges`: at least one, and no more once much is found.
  [[nodiscard]] virtual std::vector<Array<Row>> find_ranges(TypeId kind, TableId table, std::size_t index,
                                                            std::span<const IndexRange> ranges) const = 0;

 protected:
  ~Pushdown() = default;
};

}  // namespace sheaf
