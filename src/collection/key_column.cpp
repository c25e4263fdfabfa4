#include "collection/key_column.h"

#include <deque>

#include "collection/id_table.h"
#include "vector/builder.h"
#include "vector/dense.h"
#include "vector/typed_order.h"

namespace sheaf {
namespace {

/// Keeps values as they came, and works out their codes again when asked.
class CopiedColumn : public KeyColumn {
 public:
  explicit CopiedColumn(const Type& type) : kept_(type) {}

  void keep(const VectorPtr& vector, std::span<const Row> rows, KeyCodes /*codes*/,
            std::span<const Row> /*positions*/) final {
    kept_.append(vector, rows);
  }
  KeyCodes kept_codes(const Selection& groups, KeyScratch& scratch) const final {
    return look_up(kept_.peek(), groups, scratch);
  }
  VectorPtr release() final { return kept_.finish(); }

 private:
  VectorBuilder kept_;
};

/// Values of a fixed width are their own codes.
template <class T>
class NumberColumn final : public CopiedColumn {
 public:
  explicit NumberColumn(const KeyShape& shape) : CopiedColumn(shape.type), table_starts_(shape.table_starts) {}

  KeyCodes look_up(const VectorPtr& vector, const Selection& rows, KeyScratch& scratch) const override {
    const Decoded decoded = decode(vector, rows);
    const std::uint8_t* nulls = find_nulls(decoded, rows, scratch);
    if constexpr (std::is_same_v<T, std::int64_t>) {
      if (decoded.is_flat() && rows.is_dense() && table_starts_.empty()) {
        scratch.lender = decoded.base;
        return {.values = decoded.base->data<T>() + rows.begin_row(), .nulls = nulls};
      }
    }
    const std::size_t count = rows.size();
    scratch.values.resize(count);
    std::int64_t* __restrict codes = scratch.values.data();
    const Dense<T> dense(decoded, rows);
    const T* values = dense.data();
    if (table_starts_.empty()) {
      for (std::size_t i = 0; i < count; ++i) codes[i] = ordinal(values[i]);
    } else {
      for (std::size_t i = 0; i < count; ++i) {
        const auto id = static_cast<ElementId>(nulls != nullptr && nulls[i] != 0 ? 0 : ordinal(values[i]));
        codes[i] = table_starts_[table_of(id)] + row_of(id);
      }
    }
    return {.values = codes, .nulls = nulls};
  }

 private:
  static const std::uint8_t* find_nulls(const Decoded& decoded, const Selection& rows, KeyScratch& scratch) {
    const std::uint64_t* valid = decoded.base->valid_bits();
    if (valid == nullptr) return nullptr;
    scratch.nulls.resize(rows.size());
    std::uint8_t* __restrict out = scratch.nulls.data();
    std::uint8_t any = 0;
    rows.for_each([&](std::size_t row) { any |= * out++ = !test_bit(valid, decoded.index(row)); });
    return any != 0 ? scratch.nulls.data() : nullptr;
  }

  std::vector<std::int64_t> table_starts_;
};

/// Lists, records and ANY are numbered one Value at a time. Groups keep their own copy, as 1 and 1.0 share a number.
class NestedColumn final : public CopiedColumn {
 public:
  using CopiedColumn::CopiedColumn;

  KeyCodes encode(const VectorPtr& vector, const Selection& rows, KeyScratch& scratch) override {
    return number(vector, rows, scratch, [&](const Array<Value>& values, auto key_at, Row* ids) {
      ids_.insert(values.size(), key_at, ids, [&](std::size_t i) { return Key{&distinct_.emplace_back(values[i])}; });
    });
  }
  KeyCodes look_up(const VectorPtr& vector, const Selection& rows, KeyScratch& scratch) const override {
    return number(vector, rows, scratch,
                  [&](const Array<Value>& values, auto key_at, Row* ids) { ids_.find(values.size(), key_at, ids); });
  }

 private:
  struct Key {
    const Value* value;
    bool operator==(const Key& other) const { return compare_values(*value, *other.value) == 0; }
    [[nodiscard]] std::uint64_t hash() const { return hash_integer(hash_value(*value)); }
  };

  template <class Resolve>
  static KeyCodes number(const VectorPtr& vector, const Selection& rows, KeyScratch& scratch, Resolve resolve) {
    const Decoded decoded = decode(vector, rows);
    // Rows that share an entry of a small dictionary share its value.
    Array<Row> place_of_entry(decoded.is_flat() || decoded.base->size > rows.size() ? 0 : decoded.base->size, absent);
    Array<Value> values;
    scratch.values.clear();
    rows.for_each([&](std::size_t row) {
      Row unshared = absent;
      Row& place = place_of_entry.empty() ? unshared : place_of_entry[decoded.index(row)];
      if (place == absent) {
        place = static_cast<Row>(values.size());
        values.push_back(value_at(*decoded.base, decoded.index(row)));
      }
      scratch.values.push_back(place);
    });
    Array<Row> ids(values.size());
    resolve(values, [&](std::size_t i) { return Key{&values[i]}; }, ids.data());
    for (std::int64_t& code : scratch.values) code = ids[code];
    return {.values = scratch.values.data()};
  }

  IdTable<Key> ids_;
  std::deque<Value, BudgetAllocator<Value>> distinct_;
};

/// Strings are numbered from 1 as they arrive. Null is 0.
class StringColumn final : public KeyColumn {
 public:
  explicit StringColumn(Type type) : type_(std::move(type)) {}

  KeyCodes encode(const VectorPtr& vector, const Selection& rows, KeyScratch& scratch) override {
    return number(vector, rows, scratch, [&](std::size_t count, const StringView* texts, Row* ids) {
      ids_.insert(count, key_at(texts), ids, [&](std::size_t i) {
        return Key{distinct_.emplace_back(texts[i].is_inline() ? texts[i] : heap_.add(texts[i].view()))};
      });
    });
  }
  KeyCodes look_up(const VectorPtr& vector, const Selection& rows, KeyScratch& scratch) const override {
    return number(vector, rows, scratch,
                  [&](std::size_t count, const StringView* texts, Row* ids) { ids_.find(count, key_at(texts), ids); });
  }

  void keep(const VectorPtr& /*vector*/, std::span<const Row> /*rows*/, KeyCodes codes,
            std::span<const Row> positions) override {
    for (const Row position : positions) kept_.push_back(static_cast<Row>(codes.values[position]));
  }
  KeyCodes kept_codes(const Selection& groups, KeyScratch& scratch) const override {
    scratch.values.assign(kept_.begin() + groups.begin_row(), kept_.begin() + groups.end_row());
    return {.values = scratch.values.data()};
  }
  VectorPtr release() override {
    MutableVectorPtr result = make_flat(type_, static_cast<Row>(kept_.size()));
    auto* out = result->data<StringView>();
    for (std::size_t group = 0; group < kept_.size(); ++group) {
      if (kept_[group] == null_code) result->set_null(group);
      out[group] = kept_[group] == null_code ? StringView{} : distinct_[kept_[group] - 1];
    }
    result->heap = heap_.blocks();
    kept_ = Array<Row>();
    distinct_ = Array<StringView>();
    return result;
  }

 private:
  static constexpr std::int32_t null_code = 0;
  static constexpr std::int32_t unknown_code = std::numeric_limits<std::int32_t>::max();  // A string with no code.
  static constexpr std::int32_t not_memoized = -1;

  struct Key {
    StringView text;
    bool operator==(const Key&) const = default;
    [[nodiscard]] std::uint64_t hash() const {
      if (!text.is_inline()) return hash_bytes(text.view());
      return hash_integer(combine_hashes(hash_integer(text.head()), text.tail()));
    }
  };
  struct KeyAt {
    const StringView* texts;
    Key operator()(std::size_t i) const { return {texts[i]}; }
  };
  static KeyAt key_at(const StringView* texts) { return {texts}; }
  static std::int32_t code_of(Row id) { return id == absent ? unknown_code : static_cast<std::int32_t>(id + 1); }

  /// The memo of a dictionary's base, once enough rows have used it to pay for clearing one.
  static std::int32_t* memo_for(const Decoded& decoded, Row rows, KeyScratch& scratch) {
    constexpr std::size_t most_memos = 64;
    constexpr std::size_t entries_per_row = 32;
    if (!decoded.indices || !decoded.base->recurring) return nullptr;
    auto memo = std::ranges::find(scratch.memos, decoded.base, &KeyScratch::Memo::base);
    if (memo == scratch.memos.end()) {
      if (scratch.memos.size() == most_memos) scratch.memos.clear();
      memo = scratch.memos.insert(scratch.memos.end(), {.base = decoded.base, .rows = 0, .codes = {}});
    }
    memo->rows += rows;
    if (memo->rows * entries_per_row < decoded.base->size) return nullptr;
    memo->codes.resize(decoded.base->size, not_memoized);
    return memo->codes.data();
  }

  template <class Resolve>
  static KeyCodes number(const VectorPtr& vector, const Selection& rows, KeyScratch& scratch, Resolve resolve) {
    const Decoded decoded = decode(vector, rows);
    const std::size_t count = rows.size();
    scratch.values.resize(count);
    std::int64_t* __restrict codes = scratch.values.data();
    if (decoded.constant) {
      number_each(decoded, rows.slice(0, 1), codes, resolve);
      std::fill_n(codes + 1, count - 1, codes[0]);
    } else if (std::int32_t* memo = memo_for(decoded, rows.size(), scratch)) {
      const Row* indices = decoded.indices.as<Row>();
      const auto recall = [&] {
        std::int32_t all = 0;
        std::size_t i = 0;
        rows.for_each([&](std::size_t row) {
          all |= memo[indices[row]];
          codes[i++] = memo[indices[row]];
        });
        return all >= 0;
      };
      if (!recall()) {
        const Selection missed = rows.filter([&](std::size_t row) { return memo[indices[row]] == not_memoized; });
        number_each(decoded, missed, codes, resolve);
        for (Row i = 0; i < missed.size(); ++i) memo[indices[missed[i]]] = static_cast<std::int32_t>(codes[i]);
        recall();
      }
    } else {
      number_each(decoded, rows, codes, resolve);
    }
    return {.values = codes};
  }

  template <class Resolve>
  static void number_each(const Decoded& decoded, const Selection& rows, std::int64_t* codes, Resolve resolve) {
    const Selection valid =
        decoded.may_have_nulls() ? rows.filter([&](std::size_t row) { return !decoded.is_null(row); }) : rows;
    Array<Row> ids(valid.size());
    resolve(valid.size(), Dense<StringView>(decoded, valid).data(), ids.data());
    if (valid.size() == rows.size()) {
      std::ranges::transform(ids, codes, code_of);
    } else {
      const Row* id = ids.data();
      rows.for_each([&](std::size_t row) { *codes++ = decoded.is_null(row) ? null_code : code_of(*id++); });
    }
  }

  Type type_;
  IdTable<Key> ids_;
  Array<StringView> distinct_;
  StringHeap heap_;
  Array<Row> kept_;  // The code of each group.
};

}  // namespace

std::unique_ptr<KeyColumn> KeyColumn::make(const KeyShape& shape) {
  return dispatch_ordered(shape.type, [&]<class T>(const T&) -> std::unique_ptr<KeyColumn> {
    if constexpr (std::is_same_v<T, Value>) {
      return std::make_unique<NestedColumn>(shape.type);
    } else if constexpr (std::is_same_v<T, StringView>) {
      return std::make_unique<StringColumn>(shape.type);
    } else {
      return std::make_unique<NumberColumn<T>>(shape);
    }
  });
}

}  // namespace sheaf
