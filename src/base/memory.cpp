#include "base/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "sheaf/error.h"

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#include <mimalloc.h>
#endif

namespace sheaf {
namespace {

/// Stands just before every allocation.
struct Header {
  MemoryBudget* budget;
  std::uint64_t bytes : 48;
  std::uint64_t offset : 16;
};
static_assert(sizeof(Header) == 16);

/// A thread buys budget in steps of this size, so that threads do not contend on the counter for every vector.
constexpr std::size_t credit_step = std::size_t{128} << 10U;

struct ThreadAccount {
  MemoryBudget* budget;
  std::size_t credit;  // Charged to `budget` but not in use.
};
constinit thread_local ThreadAccount account{};

#ifdef MI_MALLOC_VERSION
void* system_allocate(std::size_t bytes, std::size_t alignment) { return mi_malloc_aligned(bytes, alignment); }
void system_free(void* memory) { mi_free(memory); }
#else
void* system_allocate(std::size_t bytes, std::size_t alignment) {
  return std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}
void system_free(void* memory) { std::free(memory); }
#endif

void switch_budget(MemoryBudget* budget) {
  if (account.credit != 0) account.budget->refund(account.credit);
  account = {.budget = budget, .credit = 0};
}

void give_back(MemoryBudget* budget, std::size_t bytes) {
  if (budget == nullptr) return;
  if (budget == account.budget && account.credit + bytes <= 2 * credit_step) {
    account.credit += bytes;
  } else {
    budget->refund(bytes);
  }
}

}  // namespace

std::shared_ptr<MemoryBudget> MemoryBudget::create(std::size_t limit) {
  return {new MemoryBudget(limit), [](MemoryBudget* budget) { budget->refund(1); }};
}

MemoryBudget* MemoryBudget::current() { return account.budget; }

void MemoryBudget::charge(std::size_t bytes) {
  const std::size_t before = held_.fetch_add(bytes, std::memory_order_relaxed) - 1;
  if (before + bytes <= limit_) return;
  held_.fetch_sub(bytes, std::memory_order_relaxed);
  constexpr double megabyte = 1e6;
  throw Error(
      status::out_of_memory,
      fmt::format("the memory limit of {:.1f} MB is reached: {:.1f} MB are in use and {:.1f} MB more are needed",
                  static_cast<double>(limit_) / megabyte, static_cast<double>(before) / megabyte,
                  static_cast<double>(bytes) / megabyte),
      std::nullopt, "raise the memory limit, or let go of earlier results");
}

void MemoryBudget::refund(std::size_t bytes) noexcept {
  if (held_.fetch_sub(bytes, std::memory_order_acq_rel) == bytes) delete this;
}

BudgetScope::BudgetScope(MemoryBudget* budget) : previous_(account.budget) { switch_budget(budget); }

BudgetScope::~BudgetScope() { switch_budget(previous_); }

void* allocate(std::size_t bytes, std::size_t alignment) {
  alignment = std::max(alignment, sizeof(Header));
  const std::size_t total = bytes + alignment;
  MemoryBudget* budget = account.budget;
  if (budget != nullptr) {
    if (total <= account.credit) {
      account.credit -= total;
    } else {
      const std::size_t extra = std::min(credit_step, budget->limit() / 1024);
      budget->charge(total - account.credit + extra);
      account.credit = extra;
    }
  }
  char* start = static_cast<char*>(system_allocate(total, alignment));
  if (start == nullptr) {
    give_back(budget, total);
    throw Error(status::out_of_memory, fmt::format("the system refused {} bytes of memory", bytes));
  }
  reinterpret_cast<Header*>(start + alignment)[-1] = {.budget = budget, .bytes = total, .offset = alignment};
  return start + alignment;
}

void deallocate(void* memory) noexcept {
  if (memory == nullptr) return;
  const Header header = static_cast<Header*>(memory)[-1];
  system_free(static_cast<char*>(memory) - header.offset);
  give_back(header.budget, header.bytes);
}

Buffer Buffer::of_bytes(std::size_t bytes) {
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t worth_aligning = 1024;
  void* memory = allocate(bytes + padding, bytes >= worth_aligning ? cache_line : sizeof(Header));
  return Buffer(std::shared_ptr<void>(memory, deallocate, BudgetAllocator<char>()));
}

Buffer Buffer::of_zero_bytes(std::size_t bytes) {
  Buffer buffer = of_bytes(bytes);
  std::memset(buffer.as<char>(), 0, bytes + padding);
  return buffer;
}

}  // namespace sheaf
