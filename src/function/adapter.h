#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/simd.h"
#include "function/kernel.h"

namespace sheaf {

// A scalar function is a struct with a body for one row. The adapter makes it a Kernel, and picks a loop per batch.
//
//   static R call(A...)        The types are bool, std::int64_t, double, the temporal structs, BytesView, and
//                              std::string_view or StringView.
//                              A null argument gives null without a call, unless its parameter is a
//                              std::optional. R may be a std::optional, to give null, or Checked, to fail.
//                              A std::string_view result is part of an argument. To make new text, take a StringHeap&
//                              first and return a StringView, or for bytes a BytesView of one.
//   static Error explain(A...) Why a Checked call failed.
//   static R call_ascii(A...)  Optional: used when all text arguments are known to be ASCII.
//   static Checked<R> call_fast(A...)
//                              Optional: a branch-free form for the vectorized loop, which may fail on any arguments
//                              that it cannot handle. The batch then goes through `call`.
//   static constexpr ScalarTraits traits

struct ScalarTraits {
  /// The body is cheap, free of branches and safe on arbitrary bits, so it may run on null and unselected rows.
  bool vectorizes = false;
  /// If all text arguments are ASCII, so is the result.
  bool keeps_ascii = true;
  bool deterministic = true;
};

/// A byte string in a function's signature.
struct BytesView : StringView {};

template <class T>
struct Checked {
  T value{};
  bool failed = false;
};

namespace adapter {

/// How a C++ type of a function's signature lies in a flat vector.
template <TypeId Id, class T, class StoredAs = T>
struct Mapping {
  static constexpr TypeId id = Id;
  using Stored = StoredAs;
  static T load(const Stored& stored) { return T(stored); }
  static Stored store(T value) {
    if constexpr (std::is_constructible_v<Stored, T>) {
      return Stored(value);
    } else {
      return std::bit_cast<Stored>(value);
    }
  }
};
template <class T>
struct Layout;
template <>
struct Layout<bool> : Mapping<TypeId::Bool, bool, std::uint8_t> {};
template <>
struct Layout<std::int64_t> : Mapping<TypeId::Int64, std::int64_t> {};
template <>
struct Layout<double> : Mapping<TypeId::Float64, double> {};
template <>
struct Layout<Date> : Mapping<TypeId::Date, Date, std::int32_t> {};
template <>
struct Layout<LocalDateTime> : Mapping<TypeId::LocalDateTime, LocalDateTime, std::int64_t> {};
template <>
struct Layout<LocalTime> : Mapping<TypeId::LocalTime, LocalTime, std::int64_t> {};
template <>
struct Layout<Duration> : Mapping<TypeId::Duration, Duration, std::int64_t> {};
template <>
struct Layout<MonthDuration> : Mapping<TypeId::MonthDuration, MonthDuration, std::int64_t> {};
/// The offsets lie apart, so the loops read and write them themselves.
template <class Local>
struct Layout<Zoned<Local>> {
  static constexpr TypeId id = std::same_as<Local, LocalTime> ? TypeId::ZonedTime : TypeId::ZonedDateTime;
  using Stored = std::int64_t;
  static Zoned<Local> load(Stored micros, std::int32_t offset = 0) { return {micros, offset}; }
  static Stored store(Zoned<Local> value) { return value.micros; }
};
template <>
struct Layout<BytesView> : Mapping<TypeId::Bytes, BytesView> {
  static const BytesView& load(const BytesView& stored) { return stored; }
};
template <>
struct Layout<StringView> : Mapping<TypeId::String, StringView> {
  static const StringView& load(const StringView& stored) { return stored; }
};
template <>
struct Layout<std::string_view> : Mapping<TypeId::String, std::string_view, StringView> {
  static std::string_view load(const StringView& stored) { return stored.view(); }
};
template <class T>
struct Layout<std::optional<T>> : Layout<T> {};
template <class T>
struct Layout<Checked<T>> : Layout<T> {};

template <class T>
constexpr bool is_optional = false;
template <class T>
constexpr bool is_optional<std::optional<T>> = true;
template <class T>
constexpr bool is_checked = false;
template <class T>
constexpr bool is_checked<Checked<T>> = true;
template <class T>
constexpr bool is_borrowed_text = std::same_as<T, std::string_view> || std::same_as<T, Checked<std::string_view>> ||
                                  std::same_as<T, std::optional<std::string_view>> || Layout<T>::id == TypeId::Bytes;

/// The part of a call that does not depend on the function's types: decoding, nulls and the choice of a loop.
class Frame {
 public:
  static constexpr std::size_t most_arguments = 3;

  /// Bit i of `sees_null` is set if a null argument i reaches the body.
  Frame(const KernelCall& call, bool vectorizes, unsigned sees_null);
  ~Frame();
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  /// Whether the rows are close enough together to run the body on all that lie between them too.
  static bool is_dense_enough(const Selection& rows) {
    return std::size_t{rows.size()} * 4 >= rows.end_row() - rows.begin_row();
  }

  [[nodiscard]] const Decoded& argument(std::size_t index) const { return arguments_[index]; }
  [[nodiscard]] bool all_null() const { return all_null_; }
  /// The vectorized loop applies: the rows are dense enough, and each argument is flat or constant, but not all
  /// constant.
  [[nodiscard]] bool is_regular() const { return regular_; }
  [[nodiscard]] bool is_ascii() const { return ascii_; }
  /// Whether some zoned argument has offsets.
  [[nodiscard]] bool has_zone_offsets() const {
    for (const Decoded& argument : arguments_) {
      if (argument.base && is_zoned(argument.base->type.id()) && !argument.base->children.empty()) return true;
    }
    return false;
  }
  /// The rows that reach the body.
  [[nodiscard]] Selection present() const { return valid_rows(validity_.as<std::uint64_t>(), call_.rows); }

  /// The result, null where an argument makes it so.
  [[nodiscard]] MutableVectorPtr start_result(TypeId id, bool keeps_ascii) const;
  /// Lets `result` point into the text of the arguments.
  void lend_text(Vector& result) const;

 private:
  void add_nulls(const Decoded& argument);

  const KernelCall& call_;
  std::array<Decoded, most_arguments> arguments_;
  Buffer validity_;
  bool all_null_ = false;
  bool regular_ = false;
  bool ascii_ = true;
};

/// Reads an argument of any encoding.
template <class T>
class Operand {
 public:
  explicit Operand(const Decoded& decoded)
      : values_(decoded.base->data<typename Layout<T>::Stored>()),
        validity_(decoded.base->valid_bits()),
        offsets_(is_zoned(Layout<T>::id) ? decoded.base->zone_offsets() : nullptr),
        indices_(decoded.indices.as<Row>()),
        row_mask_(decoded.constant ? 0 : ~std::size_t{0}) {}

  SHEAF_INLINE decltype(auto) operator[](std::size_t row) const {
    const std::size_t index = indices_ != nullptr ? indices_[row] : row & row_mask_;
    if constexpr (is_optional<T>) {
      return validity_ == nullptr || test_bit(validity_, index) ? T(load(index)) : T();
    } else {
      return load(index);
    }
  }

 private:
  SHEAF_INLINE decltype(auto) load(std::size_t index) const {
    if constexpr (is_zoned(Layout<T>::id)) {
      return Layout<T>::load(values_[index], offsets_ != nullptr ? static_cast<std::int32_t>(offsets_[index]) : 0);
    } else {
      return Layout<T>::load(values_[index]);
    }
  }

  const typename Layout<T>::Stored* values_;
  const std::uint64_t* validity_;
  const std::int64_t* offsets_;
  const Row* indices_;
  std::size_t row_mask_;
};

template <class T>
struct FlatOperand {
  explicit FlatOperand(const Decoded& decoded) : values(decoded.base->data<typename Layout<T>::Stored>()) {}
  SHEAF_INLINE T operator[](std::size_t row) const { return Layout<T>::load(values[row]); }
  const typename Layout<T>::Stored* values;
};

template <class T>
struct ConstantOperand {
  explicit ConstantOperand(const Decoded& decoded) : value(FlatOperand<T>(decoded)[0]) {}
  SHEAF_INLINE T operator[](std::size_t /*row*/) const { return value; }
  T value;
};

/// Runs the body on every row of a range, and tells whether it succeeded on all.
/// GCC keeps a `const` struct in memory and then does not vectorize, so neither this nor a body may declare one.
template <class Function, class Result, class... Operands>
SHEAF_VECTORIZED bool run_regular(typename Layout<Result>::Stored* __restrict out, std::size_t begin, std::size_t end,
                                  Operands... operands) {
  std::uint64_t failed = 0;
  for (std::size_t row = begin; row < end; ++row) {
    if constexpr (requires { &Function::call_fast; }) {
      auto outcome = Function::call_fast(operands[row]...);
      out[row] = Layout<Result>::store(outcome.value);
      failed |= static_cast<std::uint64_t>(outcome.failed);
    } else if constexpr (is_checked<Result>) {
      auto outcome = Function::call(operands[row]...);
      out[row] = Layout<Result>::store(outcome.value);
      failed |= static_cast<std::uint64_t>(outcome.failed);
    } else {
      out[row] = Layout<Result>::store(Function::call(operands[row]...));
    }
  }
  return failed == 0;
}

template <class Function, class Result, class... Arguments>
class ScalarKernel final : public Kernel {
 public:
  static constexpr std::array<TypeId, sizeof...(Arguments)> parameters{Layout<Arguments>::id...};
  static constexpr TypeId result_type = Layout<Result>::id;
  static_assert(sizeof...(Arguments) <= Frame::most_arguments);

  [[nodiscard]] KernelTraits traits() const override {
    return {.deterministic = stated.deterministic, .fallible = is_checked<Result>, .propagates_null = sees_null == 0};
  }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const Frame frame(call, stated.vectorizes, sees_null);
    if (frame.all_null()) return make_constant(result_type, {}, call.size);
    const MutableVectorPtr result = frame.start_result(result_type, stated.keeps_ascii);
    if constexpr (stated.vectorizes && !is_zoned(result_type)) {
      const bool regular =
          frame.is_regular() && !((is_zoned(Layout<Arguments>::id) || ...) && frame.has_zone_offsets());
      if (regular && try_regular<Arguments...>(frame, call.rows, result->data<Stored>())) return result;
    }
    if constexpr (is_borrowed_text<Result>) frame.lend_text(*result);
    if constexpr (has_ascii_form) {
      if (frame.is_ascii()) {
        fill<true>(frame, call, *result, Positions());
        return result;
      }
    }
    fill<false>(frame, call, *result, Positions());
    return result;
  }

  [[nodiscard]] Selection select(const KernelCall& call, bool wanted) const override {
    if constexpr (std::same_as<Result, bool>) {
      if (!stated.vectorizes || !Frame::is_dense_enough(call.rows)) return filter(call, wanted, Positions());
    }
    return Kernel::select(call, wanted);
  }

 private:
  using Stored = Layout<Result>::Stored;
  using Positions = std::index_sequence_for<Arguments...>;

  static constexpr ScalarTraits stated = [] {
    if constexpr (requires { Function::traits; }) return Function::traits;
    return ScalarTraits{};
  }();
  static constexpr unsigned sees_null = [] {
    unsigned bits = 0;
    [[maybe_unused]] unsigned position = 0;
    ((bits |= static_cast<unsigned>(is_optional<Arguments>) << position++), ...);
    return bits;
  }();
  static constexpr bool has_ascii_form = requires { &Function::call_ascii; };
  static constexpr bool makes_text = std::invocable<decltype(&Function::call), StringHeap&, Arguments...>;

  template <class Only>
  static bool try_regular(const Frame& frame, const Selection& rows, Stored* out) {
    return run_regular<Function, Result>(out, rows.begin_row(), rows.end_row(), FlatOperand<Only>(frame.argument(0)));
  }

  template <class Left, class Right>
  static bool try_regular(const Frame& frame, const Selection& rows, Stored* out) {
    const auto run = [&](auto... operands) {
      return run_regular<Function, Result>(out, rows.begin_row(), rows.end_row(), operands...);
    };
    const Decoded& left = frame.argument(0);
    const Decoded& right = frame.argument(1);
    if (left.constant) return run(ConstantOperand<Left>(left), FlatOperand<Right>(right));
    if (right.constant) return run(FlatOperand<Left>(left), ConstantOperand<Right>(right));
    return run(FlatOperand<Left>(left), FlatOperand<Right>(right));
  }

  template <bool Ascii>
  SHEAF_INLINE static Result invoke([[maybe_unused]] StringHeap& heap, const auto&... values) {
    if constexpr (Ascii && makes_text) {
      return Function::call_ascii(heap, values...);
    } else if constexpr (Ascii) {
      return Function::call_ascii(values...);
    } else if constexpr (makes_text) {
      return Function::call(heap, values...);
    } else {
      return Function::call(values...);
    }
  }

  [[gnu::cold, gnu::noinline]] static void fail(const KernelCall& call, Vector& result, std::size_t row,
                                                Arguments... values) {
    if constexpr (is_checked<Result>) call.errors.add(row, Function::explain(values...));
    result.set_null(row);
  }

  template <bool Ascii, std::size_t... Position>
  static void fill(const Frame& frame, const KernelCall& call, Vector& result, std::index_sequence<Position...>) {
    StringHeap heap;
    Stored* out = result.data<Stored>();
    const auto put = [&](std::size_t row, const auto& value) {
      out[row] = Layout<Result>::store(value);
      if constexpr (is_zoned(result_type)) result.set_zone_offset(row, value.offset);
    };
    const Selection rows = frame.present();
    const Row* list = rows.rows();
    const std::size_t first = rows.begin_row();
    [&](auto... operands) {
      for (std::size_t i = 0, count = rows.size(); i < count; ++i) {
        const std::size_t row = list != nullptr ? list[i] : first + i;
        Result outcome = invoke<Ascii>(heap, operands[row]...);
        if constexpr (is_checked<Result>) {
          put(row, outcome.value);
          if (outcome.failed) fail(call, result, row, operands[row]...);
        } else if constexpr (is_optional<Result>) {
          if (outcome) put(row, *outcome);
          if (!outcome) result.set_null(row);
        } else {
          put(row, outcome);
        }
      }
    }(Operand<Arguments>(frame.argument(Position))...);
    if constexpr (makes_text) result.heap.insert(result.heap.end(), heap.blocks().begin(), heap.blocks().end());
  }

  template <std::size_t... Position>
  static Selection filter(const KernelCall& call, bool wanted, std::index_sequence<Position...>) {
    const Frame frame(call, false, sees_null);
    if (frame.all_null()) return {};
    return frame.present().filter([wanted, ... operands = Operand<Arguments>(frame.argument(Position))](
                                      std::size_t row) { return Function::call(operands[row]...) == wanted; });
  }
};

template <class Function, class Result, class... Arguments>
ScalarKernel<Function, Result, std::remove_cvref_t<Arguments>...> deduce(Result (*)(Arguments...));
template <class Function, class Result, class... Arguments>
ScalarKernel<Function, Result, std::remove_cvref_t<Arguments>...> deduce(Result (*)(StringHeap&, Arguments...));

}  // namespace adapter

template <class Function>
using ScalarKernel = decltype(adapter::deduce<Function>(&Function::call));

template <class Function>
KernelPtr scalar_kernel() {
  // Kernels have no state, so one serves everybody and nobody counts references to it.
  static constinit ScalarKernel<Function> kernel;
  return {KernelPtr(), &kernel};
}

}  // namespace sheaf
