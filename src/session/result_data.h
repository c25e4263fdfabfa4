#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "collection/spill.h"
#include "sheaf/result.h"

namespace sheaf {

/// The threads and the memory of a database. Results hold on to them, since exporting is work too.
struct Resources {
  Resources(unsigned threads, std::size_t memory_limit)
      : budget(MemoryBudget::create(memory_limit)), scheduler(threads) {}

  std::shared_ptr<MemoryBudget> budget;
  Scheduler scheduler;
  std::string spill_directory;  ///< Empty for the system's temporary one.
};

struct Options;
std::shared_ptr<Resources> make_resources(const Options& options);

struct ResultData {
  /// What the chunks borrow from. It goes last.
  std::shared_ptr<const void> lender;
  std::shared_ptr<Resources> resources;  ///< May be null.
  std::shared_ptr<const std::vector<Field>> fields = std::make_shared<std::vector<Field>>();
  StoredChunks chunks;
  std::optional<std::uint64_t> changes;
};

/// A small table of values that fit their fields.
Result make_table(std::vector<Field> fields, const std::vector<std::vector<Value>>& rows);

}  // namespace sheaf
