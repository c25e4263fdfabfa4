#include "base/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/reclaim.h"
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
constexpr std::size_t credit_step = std::size_t{256} << 10U;

constexpr std::size_t cache_line = 64;

#ifdef MI_MALLOC_VERSION
constexpr std::size_t spares_per_size = 8;
void* system_allocate(std::size_t bytes, std::size_t alignment) {
  return alignment <= sizeof(Header) ? mi_malloc(bytes) : mi_malloc_aligned(bytes, alignment);
}
void system_free(void* memory) { mi_free(memory); }
#else
constexpr std::size_t spares_per_size = 0;  // The sanitizers must see every free.
void* system_allocate(std::size_t bytes, std::size_t alignment) {
  return std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}
void system_free(void* memory) { std::free(memory); }
#endif

/// Freed blocks of the sizes that a batch's vectors have. The last one freed is used first, while it is still in the
/// processor's cache; the allocator would go through all its free blocks in turn.
class SpareBlocks {
 public:
  /// Blocks have room for a power of two, the header and the padding.
  static constexpr std::size_t overhead = cache_line + Buffer::padding;
  static constexpr std::size_t smallest = 2048;
  static constexpr std::size_t largest = 32768;

  /// The size of the block for a request, if spares serve it.
  static std::size_t round_up(std::size_t bytes) {
    const bool served = spares_per_size != 0 && bytes > (smallest / 2) + overhead && bytes <= largest + overhead;
    return served ? std::bit_ceil(bytes - overhead) + overhead : bytes;
  }

  void* take(std::size_t bytes) {
    Stack* stack = stack_for(bytes);
    return stack != nullptr && stack->count != 0 ? stack->blocks[--stack->count] : nullptr;
  }

  bool keep(void* block, std::size_t bytes) {
    Stack* stack = stack_for(bytes);
    if (stack == nullptr || stack->count == spares_per_size) return false;
    stack->blocks[stack->count++] = block;
    return true;
  }

  void free_all() {
    for (Stack& stack : stacks_) {
      while (stack.count != 0) system_free(stack.blocks[--stack.count]);
    }
  }

 private:
  struct Stack {
    std::size_t count;
    std::array<void*, spares_per_size> blocks;
  };

  Stack* stack_for(std::size_t bytes) {
    const std::size_t room = bytes - overhead;
    if (room < smallest || room > largest || !std::has_single_bit(room)) return nullptr;
    return &stacks_[std::countr_zero(room / smallest)];
  }

  std::array<Stack, std::bit_width(largest / smallest)> stacks_;
};

struct ThreadAccount {
  MemoryBudget* budget;
  std::size_t credit;  // Charged to `budget` but not in use.
  SpareBlocks spares;  // Empty while there is no budget, so a thread that ends leaves none.
};
constinit thread_local ThreadAccount account{};

void switch_budget(MemoryBudget* budget) {
  if (account.credit != 0) account.budget->refund(account.credit);
  account.spares.free_all();
  account.budget = budget;
  account.credit = 0;
}

/// Hash tables and arrays by node are read at random, where the page table costs more than the data.
void prefer_huge_pages(char* start, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (bytes < 2 * huge_page) return;
  const std::size_t skipped = -std::bit_cast<std::uintptr_t>(start) % huge_page;
  ::madvise(start + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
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
  std::size_t before = 0;
  // One try follows even when the caches are empty, since another thread may have just emptied them.
  for (bool may_retry = true;;) {
    before = held_.fetch_add(bytes, std::memory_order_relaxed) - 1;
    if (before + bytes <= limit_) return;
    held_.fetch_sub(bytes, std::memory_order_relaxed);
    if (!may_retry || bytes > limit_) break;
    may_retry = reclaim(*this, before + bytes - limit_) != 0;
  }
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
  const bool for_vector = alignment == cache_line;
  const std::size_t total = for_vector ? SpareBlocks::round_up(bytes + alignment) : bytes + alignment;
  MemoryBudget* budget = account.budget;
  if (budget != nullptr) {
    if (total <= account.credit) {
      account.credit -= total;
    } else {
      const std::size_t extra = std::min(credit_step, budget->limit() / 1024);
      const std::size_t bought = total - account.credit + extra;
      budget->charge(bought);  // Caches that give way meanwhile add to the credit.
      account.credit = account.credit + bought - total;
    }
  }
  char* start = for_vector ? static_cast<char*>(account.spares.take(total)) : nullptr;
  if (start == nullptr) start = static_cast<char*>(system_allocate(total, alignment));
  if (start == nullptr) {
    give_back(budget, total);
    throw Error(status::out_of_memory, fmt::format("the system refused {} bytes of memory", bytes));
  }
  prefer_huge_pages(start, total);
  reinterpret_cast<Header*>(start + alignment)[-1] = {.budget = budget, .bytes = total, .offset = alignment};
  return start + alignment;
}

void deallocate(void* memory) noexcept {
  if (memory == nullptr) return;
  const Header header = static_cast<Header*>(memory)[-1];
  char* start = static_cast<char*>(memory) - header.offset;
  if (header.offset != cache_line || account.budget == nullptr || !account.spares.keep(start, header.bytes)) {
    system_free(start);
  }
  give_back(header.budget, header.bytes);
}

Buffer Buffer::of_bytes(std::size_t bytes) {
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
