#include "function/kernel.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "vector/builder.h"

namespace sheaf {

Selection Kernel::select(const KernelCall& call, bool wanted) const {
  return select_rows(apply(call), call.rows, wanted);
}

KernelPtr make_value_kernel(Type type, KernelTraits traits, std::function<Value(std::span<const Value>)> body) {
  return make_kernel(traits, [type = std::move(type), traits, body = std::move(body)](const KernelCall& call) {
    VectorBuilder results(type);
    std::vector<Value> arguments(call.arguments.size());
    call.rows.for_each([&](std::size_t row) {
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        arguments[i] = value_at(*call.arguments[i], static_cast<Row>(row));
      }
      Value result;
      try {
        if (!traits.propagates_null || std::ranges::none_of(arguments, &Value::is_null)) result = body(arguments);
      } catch (const Error& error) {
        // These are no fault of the row.
        if (error.ends_statement()) throw;
        call.errors.add(row, error);
      }
      results.append_nulls(static_cast<Row>(row) - results.size());
      results.append(result);
    });
    results.append_nulls(call.size - results.size());
    return results.finish();
  });
}

KernelPtr make_constant_kernel(Type type, Value value) {
  const KernelTraits traits{.propagates_null = value.is_null()};
  return make_kernel(traits, [type = std::move(type), value = std::move(value)](const KernelCall& call) {
    return make_constant(type, value, call.size);
  });
}

Selection select_rows(const VectorPtr& truth, const Selection& rows, bool wanted) {
  if (rows.empty()) return {};
  const Decoded decoded = decode(truth, rows);
  const auto* values = decoded.base->data<std::uint8_t>();
  const std::uint64_t* validity = decoded.base->valid_bits();
  const auto byte = static_cast<std::uint8_t>(wanted);
  if (decoded.constant) return !decoded.is_null(0) && values[0] == byte ? rows : Selection();
  if (const Row* indices = decoded.indices.as<Row>()) {
    Selection equal = rows.filter([=](std::size_t row) { return values[indices[row]] == byte; });
    if (validity == nullptr) return equal;
    return equal.filter([=](std::size_t row) { return test_bit(validity, indices[row]); });
  }
  if (wanted) return valid_rows(validity, rows.where(values));
  if (!rows.is_dense()) return valid_rows(validity, rows.filter([=](std::size_t row) { return values[row] == 0; }));
  const Buffer inverse = Buffer::of<std::uint8_t>(rows.end_row());
  std::transform(values + rows.begin_row(), values + rows.end_row(), inverse.as<std::uint8_t>() + rows.begin_row(),
                 [](std::uint8_t value) { return value == 0; });
  return valid_rows(validity, rows.where(inverse.as<std::uint8_t>()));
}

Selection valid_rows(const std::uint64_t* validity, const Selection& rows) {
  if (validity == nullptr) return rows;
  if (!rows.is_dense()) return rows.filter([validity](std::size_t row) { return test_bit(validity, row); });
  constexpr Row word_bits = 64;
  Buffer kept = Buffer::of<Row>(rows.size());
  Row* out = kept.as<Row>();
  for (std::size_t row = rows.begin_row(), end = rows.end_row(); row < end;) {
    const std::size_t count = std::min(word_bits - (row % word_bits), end - row);
    const std::uint64_t all = ~std::uint64_t{0} >> (word_bits - count);
    std::uint64_t word = (validity[row / word_bits] >> (row % word_bits)) & all;
    if (word == all) {
      std::iota(out, out + count, static_cast<Row>(row));
      out += count;
    } else {
      for (; word != 0; word &= word - 1) *out++ = static_cast<Row>(row + std::countr_zero(word));
    }
    row += count;
  }
  const auto count = static_cast<Row>(out - kept.as<Row>());
  return Selection::of(std::move(kept), count);
}

}  // namespace sheaf
