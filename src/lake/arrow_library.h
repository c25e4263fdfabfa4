#pragma once

#include <arrow/memory_pool.h>
#include <arrow/result.h>
#include <parquet/exception.h>

#include <functional>
#include <string_view>

// Calling Arrow's C++ library within the memory budget and with Sheaf's errors.

namespace sheaf {

/// Charges each allocation to the budget of the thread that makes it.
arrow::MemoryPool* budget_pool();

/// For Sheaf's code that Arrow calls back: turns an Error into a status, and keeps it for `call_arrow` to rethrow.
arrow::Status keep_error(const std::function<void()>& body);

/// Runs `body`, and turns a failure of Arrow's into an Error that starts with `context`.
void call_arrow(std::string_view gqlstatus, std::string_view context, const std::function<void()>& body);

/// For use within `call_arrow`.
inline void require(const arrow::Status& status) { PARQUET_THROW_NOT_OK(status); }
template <class T>
T require(arrow::Result<T> result) {
  require(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace sheaf
