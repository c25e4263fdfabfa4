#include "lake/arrow_library.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <new>

#include "base/memory.h"
#include "sheaf/error.h"

namespace sheaf {
namespace {

thread_local std::exception_ptr kept_error;

class BudgetPool final : public arrow::MemoryPool {
 public:
  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    if (size < 0) return arrow::Status::Invalid("a negative size");
    ARROW_RETURN_NOT_OK(keep_error([&] {
      *out = static_cast<std::uint8_t*>(allocate(static_cast<std::size_t>(size), static_cast<std::size_t>(alignment)));
    }));
    statistics_.DidAllocateBytes(size);
    return arrow::Status::OK();
  }

  arrow::Status Reallocate(std::int64_t old_size, std::int64_t new_size, std::int64_t alignment,
                           std::uint8_t** memory) override {
    std::uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
    std::memcpy(moved, *memory, static_cast<std::size_t>(std::min(old_size, new_size)));
    Free(std::exchange(*memory, moved), old_size, alignment);
    return arrow::Status::OK();
  }

  void Free(std::uint8_t* memory, std::int64_t size, std::int64_t /*alignment*/) override {
    deallocate(memory);
    statistics_.DidFreeBytes(size);
  }

  [[nodiscard]] std::int64_t bytes_allocated() const override { return statistics_.bytes_allocated(); }
  [[nodiscard]] std::int64_t total_bytes_allocated() const override { return statistics_.total_bytes_allocated(); }
  [[nodiscard]] std::int64_t num_allocations() const override { return statistics_.num_allocations(); }
  [[nodiscard]] std::string backend_name() const override { return "sheaf"; }

 private:
  arrow::internal::MemoryPoolStats statistics_;
};

}  // namespace

arrow::MemoryPool* budget_pool() {
  static auto* const pool = new BudgetPool;  // Never destroyed: buffers may be freed while the process exits.
  return pool;
}

arrow::Status keep_error(const std::function<void()>& body) {
  try {
    body();
    return arrow::Status::OK();
  } catch (const Error& error) {
    kept_error = std::current_exception();
    return arrow::Status::IOError(error.message());
  }
}

void call_arrow(std::string_view gqlstatus, std::string_view context, const std::function<void()>& body) {
  kept_error = nullptr;
  try {
    body();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(status::out_of_memory, fmt::format("{}: the system is out of memory", context));
  } catch (const std::exception& failure) {
    if (kept_error) std::rethrow_exception(std::exchange(kept_error, nullptr));
    const auto* with_status = dynamic_cast<const parquet::ParquetStatusException*>(&failure);
    const std::string_view reason = with_status != nullptr ? with_status->status().message().c_str() : failure.what();
    throw Error(gqlstatus, fmt::format("{}: {}", context, reason.substr(0, reason.find('\n'))));
  }
  // Arrow ignores some failures, such as those in destructors.
  if (kept_error) std::rethrow_exception(std::exchange(kept_error, nullptr));
}

}  // namespace sheaf
