#include "store/dictionary.h"

#include <atomic>
#include <bit>
#include <numeric>

#include "vector/order.h"

namespace sheaf {
namespace {

using Code = std::uint16_t;
/// Null's code while the dictionary is being found; also what a table answers when it is full.
constexpr Code no_code = 0xFFFF;

/// Numbers distinct strings in the order of their arrival. It borrows their bytes.
class StringTable {
 public:
  StringTable(std::size_t capacity, Scratch& scratch)
      : capacity_(capacity),
        mask_(std::bit_ceil(2 * capacity) - 1),
        slots_(scratch.allocate<Code>(mask_ + 1)),
        strings_(scratch.allocate<StringView>(capacity)) {
    std::fill_n(slots_.as<Code>(), mask_ + 1, no_code);
  }

  [[nodiscard]] std::span<const StringView> strings() const { return {strings_.as<StringView>(), size_}; }

  SHEAF_INLINE Code add(const StringView& text) {
    const std::uint64_t hash =
        text.is_inline() ? hash_integer(combine_hashes(text.head(), text.tail())) : hash_bytes(text.view());
    for (std::size_t slot = hash & mask_;; slot = (slot + 1) & mask_) {
      Code& code = slots_.as<Code>()[slot];
      if (code == no_code) {
        if (size_ == capacity_) return no_code;
        strings_.as<StringView>()[size_] = text;
        return code = static_cast<Code>(size_++);
      }
      if (strings_.as<StringView>()[code] == text) return code;
    }
  }

 private:
  std::size_t capacity_;
  std::size_t mask_;
  std::size_t size_ = 0;
  Buffer slots_;
  Buffer strings_;
};

/// Codes a run of consecutive parts with a table of its own.
struct Coder {
  StringTable table;
  bool has_nulls = false;
  VectorPtr memo_base;
  Array<Code> memo;  // For each row of `memo_base` that has been seen.

  /// False if the table has filled up.
  bool encode(const VectorPtr& part, Code* codes) {
    const Decoded decoded = decode(part, Selection::all(part->size));
    const Vector& base = *decoded.base;
    const bool use_memo = decoded.indices && (decoded.base == memo_base || base.size <= 4 * std::size_t{part->size});
    if (use_memo && decoded.base != memo_base) {
      memo_base = decoded.base;
      memo.assign(base.size, no_code);
    }
    for (Row row = 0; row < part->size; ++row) {
      const Row index = decoded.index(row);
      Code code = use_memo ? memo[index] : no_code;
      if (code == no_code) {
        if (base.is_null(index)) {
          has_nulls = true;
        } else {
          code = table.add(base.data<StringView>()[index]);
          if (code == no_code) return false;
          if (use_memo) memo[index] = code;
        }
      }
      codes[row] = code;
    }
    return true;
  }
};

}  // namespace

std::optional<DictionaryCoding> find_dictionary(const ColumnParts& strings, const LoadContext& load) {
  const std::size_t capacity = std::min<std::size_t>(no_code, strings.rows() / 2);
  if (capacity == 0) return std::nullopt;
  const std::size_t shares = std::min<std::size_t>(load.work.threads(), strings.count());
  const auto first_part = [&](std::size_t share) { return strings.count() * share / shares; };

  Buffer code_buffer = load.scratch.allocate<Code>(strings.rows());
  Code* codes = code_buffer.as<Code>();
  std::vector<Coder> coders;
  for (std::size_t share = 0; share < shares; ++share) coders.emplace_back(StringTable(capacity, load.scratch));
  std::atomic<bool> full = false;
  run_tasks(load.work, shares, strings.rows(), [&](std::size_t share) {
    for (std::size_t part = first_part(share); part < first_part(share + 1) && !full; ++part) {
      load.work.cancellation.check();
      if (!coders[share].encode(strings.vector(part), codes + strings.first_row(part))) full = true;
    }
  });
  if (full) return std::nullopt;

  StringTable merged(capacity, load.scratch);
  std::vector<Array<Code>> merged_codes(shares);
  for (std::size_t share = 0; share < shares; ++share) {
    for (const StringView& text : coders[share].table.strings()) {
      if (merged_codes[share].emplace_back(merged.add(text)) == no_code) return std::nullopt;
    }
  }

  // Sorted, so that the stored codes do not depend on the number of threads.
  const auto distinct = static_cast<Code>(merged.strings().size());
  Array<Code> order(distinct);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Code code) -> const StringView& { return merged.strings()[code]; });
  const Row size = distinct + (std::ranges::any_of(coders, &Coder::has_nulls) ? 1 : 0);
  auto entries = make_flat(TypeId::String, size, load.scratch.allocate<StringView>(size));
  if (size > distinct) entries->set_null(distinct);
  Array<Code> rank(distinct);
  for (Code place = 0; place < distinct; ++place) {
    rank[order[place]] = place;
    entries->data<StringView>()[place] = merged.strings()[order[place]];
  }

  run_tasks(load.work, shares, strings.rows(), [&](std::size_t share) {
    Array<Code>& final_code = merged_codes[share];
    for (Code& code : final_code) code = rank[code];
    const auto null_place = static_cast<Code>(final_code.size());
    final_code.push_back(distinct);
    for (Row row = strings.first_row(first_part(share)); row < strings.first_row(first_part(share + 1)); ++row) {
      codes[row] = final_code[std::min(codes[row], null_place)];
    }
  });
  return DictionaryCoding{.entries = std::move(entries), .codes = std::move(code_buffer)};
}

}  // namespace sheaf
