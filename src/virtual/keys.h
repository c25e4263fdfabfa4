#pragma once

#include <string>

#include "virtual/index_cache.h"
#include "virtual/key_table.h"

namespace sheaf::virt {

class KeyIndex;
class Verdict;

/// Finds the rows of a relation by key, for one statement.
///
/// Where the statistics of blocks show that a key can be in only one stretch of rows, each stretch gets a table of its
/// own when a key is first sought there. So a look-up, or a join on keys that lie close together, reads little, and
/// the lanes of a scan build different tables at once.
class Keys {
 public:
  /// What a key that must be unique and not null is called in an error.
  struct Constraint {
    std::string owner;
    std::vector<std::string> names;
  };

  Keys(KeySpec spec, std::optional<Constraint> constraint, IndexCache& cache, const WorkContext& work);

  [[nodiscard]] const KeySpec& spec() const { return spec_; }
  /// Tells it from the keys of other rows or columns.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Sets `found[r]`, for each r in `rows`, to the first row whose key equals `key`, or to `no_row`.
  void find(std::span<const VectorPtr> key, const Selection& rows, Row* found) const;
  /// One table for all rows.
  [[nodiscard]] std::shared_ptr<const KeyTable> whole() const;
  /// Among the rows that have no null in it.
  [[nodiscard]] bool is_unique() const;
  /// Throws if any row breaks the constraint.
  void enforce() const;

  /// Whether most of the rows have been indexed.
  [[nodiscard]] bool is_built() const;
  void release() const { index_.release(); }

 private:
  friend KeyIndex;
  void enforce(const KeyTable& table) const;
  void refuse(Row repeated_row, Row null_row) const;
  [[nodiscard]] const Verdict& examine(Verdict& verdict) const;

  KeySpec spec_;
  std::optional<Constraint> constraint_;
  WorkContext work_;
  std::string name_;
  Lease<KeyIndex> index_;
  Lease<Verdict> verdict_;
};

}  // namespace sheaf::virt
