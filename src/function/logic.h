#pragma once

#include "function/kernel.h"

namespace sheaf {

KernelPtr not_kernel();
KernelPtr is_null_kernel();

/// A BOOL vector from `truth_at(row)`, a std::optional<bool>, for each row of a call.
template <class TruthAt>
VectorPtr tabulate_truth(const KernelCall& call, TruthAt truth_at) {
  const MutableVectorPtr result = make_flat(TypeId::Bool, call.size);
  call.rows.for_each([&, out = result->data<std::uint8_t>()](std::size_t row) {
    std::optional<bool> truth;
    try {
      truth = truth_at(row);
    } catch (const Error& error) {
      if (!error.gqlstatus().starts_with("22")) throw;
      call.errors.add(row, error);
    }
    out[row] = static_cast<std::uint8_t>(truth.value_or(false));
    if (!truth) result->set_null(row);
  });
  return result;
}

}  // namespace sheaf
