#include "function/adapter.h"

#include <algorithm>

namespace sheaf::adapter {

Frame::Frame(const KernelCall& call, bool vectorizes, unsigned sees_null) : call_(call) {
  const bool dense = vectorizes && is_dense_enough(call.rows);
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    Decoded& argument = arguments_[i] = decode(call.arguments[i], call.rows);
    // A gather and then the vectorized loop beat one loop through indices.
    if (dense && argument.indices) argument = {.base = flatten(call.arguments[i], call.rows), .indices = {}};
    regular_ = regular_ || (dense && !argument.constant);
    ascii_ = ascii_ && (argument.base->ascii || argument.base->type.id() != TypeId::String);
    if (argument.may_have_nulls() && ((sees_null >> i) & 1U) == 0) add_nulls(argument);
  }
}

Frame::~Frame() = default;

void Frame::add_nulls(const Decoded& argument) {
  if (argument.constant) {
    all_null_ = all_null_ || argument.is_null(0);
    return;
  }
  if (!validity_) {
    validity_ = Buffer::of<std::uint64_t>(bitmap_words(call_.size));
    std::fill_n(validity_.as<std::uint64_t>(), bitmap_words(call_.size), ~std::uint64_t{0});
  }
  auto* out = validity_.as<std::uint64_t>();
  const std::uint64_t* in = argument.base->valid_bits();
  if (const Row* indices = argument.indices.as<Row>()) {
    call_.rows.for_each([=](std::size_t row) {
      if (!test_bit(in, indices[row])) clear_bit(out, row);
    });
  } else {
    const std::size_t end = bitmap_words(call_.rows.end_row());
    for (std::size_t word = call_.rows.begin_row() / 64; word < end; ++word) out[word] &= in[word];
  }
}

MutableVectorPtr Frame::start_result(TypeId id, bool keeps_ascii) const {
  MutableVectorPtr result = make_flat(id, call_.size);
  result->validity = validity_;
  result->ascii = id == TypeId::String && keeps_ascii && ascii_;
  return result;
}

void Frame::lend_text(Vector& result) const {
  for (const Decoded& argument : arguments_) {
    if (argument.base && !argument.base->heap.empty()) {
      result.heap.push_back(Buffer::borrow(argument.base.get(), argument.base));
    }
  }
}

}  // namespace sheaf::adapter
