#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exec/write.h"
#include "gql/ast.h"
#include "gql/binder.h"
#include "plan/logical.h"

namespace sheaf::gql {

/// A variable that one stage hands to the next.
struct Carried {
  std::string name;
  Type type;
  TableSet tables;  ///< Of a node or an edge.
  /// Of a new element, in place of `tables`: its table may not exist until the write is done.
  std::optional<std::vector<std::string>> labels;
  /// It may be, or hold, an element that the statement has deleted.
  bool maybe_deleted = false;
};

/// The clauses that read, up to and including one write or to the end of the query.
struct Stage {
  /// Its outputs are the rows that `write` works on, or else the query's result. It has none after FINISH.
  logical::Query query;
  std::optional<Write> write;
  std::vector<Carried> carried;  ///< In step with `write->kept`.
};

/// What some clauses do with a variable.
struct FieldUses {
  std::vector<ast::Name> fields;
  bool whole = false;  ///< They may also use it in another way than to read those.
};
FieldUses field_uses(std::span<const ast::Clause> clauses, std::string_view variable);

/// A query, cut after each write. A stage can be bound only once the writes before it have shaped the schema.
class StagedQuery {
 public:
  explicit StagedQuery(ast::Clauses clauses);

  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] bool writes() const { return std::holds_alternative<ast::Write>(clauses_[ends_.front() - 1]); }

  /// `inputs` is what the stage before carried.
  [[nodiscard]] Stage bind(std::size_t stage, std::span<const Carried> inputs, const GraphSchema& schema,
                           std::span<const ParameterInfo> parameters) const;

 private:
  ast::Clauses clauses_;
  std::vector<std::size_t> ends_;
  /// One past the last clause that mentions each variable, and the last that has a `RETURN *`.
  std::map<std::string, std::size_t, std::less<>> needed_until_;
  std::size_t all_needed_until_ = 0;
};

}  // namespace sheaf::gql
