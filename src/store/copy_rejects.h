#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "graph/copy_spec.h"
#include "graph/table_source.h"

namespace sheaf {

/// Decides what a bad row does to a COPY, and keeps those that are skipped. Any thread may call it.
class Rejects {
 public:
  Rejects(OnError policy, const TableScan& scan) : policy_(policy), scan_(scan) {}

  [[nodiscard]] bool skips() const { return policy_ != OnError::Fail; }

  /// Throws `error` with the row's place, unless bad rows are skipped. The place of `other` ends the message.
  /// No row may be added twice.
  void add(InputRow row, const Error& error, std::optional<InputRow> other = std::nullopt);
  /// Adds each of the rows `bad` of a part, and gives `rows` without them.
  Selection remove(std::size_t part, const Selection& rows, const Selection& bad,
                   const std::function<Error(Row)>& error_of);
  /// Adds the rows that the source could not read, and gives the others.
  Selection readable_rows(const TableScan::Part& part);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// As `CopyCounts::rejects`.
  [[nodiscard]] Chunk list();

 private:
  struct Entry {
    InputRow row;
    std::optional<InputRow> other;
    StringView reason;
  };

  OnError policy_;
  const TableScan& scan_;
  std::mutex mutex_;
  std::uint64_t count_ = 0;
  Array<Entry> entries_;
  StringHeap reasons_;
};

}  // namespace sheaf
