#include "function/logic.h"

#include "function/library.h"

namespace sheaf {
namespace {

struct Not {
  static constexpr ScalarTraits traits{.vectorizes = true};
  static bool call(bool value) { return !value; }
};

struct Xor {
  static bool call(bool left, bool right) { return left != right; }
};

template <bool Wanted>
struct Is {
  static bool call(std::optional<bool> value) { return value == Wanted; }
};

class IsNull final : public Kernel {
 public:
  [[nodiscard]] KernelTraits traits() const override { return {.propagates_null = false}; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const Decoded value = decode(call.arguments[0], call.rows);
    if (!value.may_have_nulls()) return make_constant(TypeId::Bool, false, call.size);
    return tabulate_truth(call, [&](std::size_t row) { return value.is_null(row); });
  }

  [[nodiscard]] Selection select(const KernelCall& call, bool wanted) const override {
    const VectorPtr& value = call.arguments[0];
    Selection present =
        value->encoding == Encoding::Flat ? valid_rows(value->valid_bits(), call.rows) : not_null(value, call.rows);
    if (!wanted) return present;
    return present.size() == call.rows.size() ? Selection() : call.rows.without(present);
  }
};

}  // namespace

KernelPtr not_kernel() { return scalar_kernel<Not>(); }

KernelPtr is_null_kernel() {
  static const KernelPtr kernel = std::make_shared<IsNull>();
  return kernel;
}

void add_logic(Library& library) {
  library.add<Not>("not");
  library.add<Xor>("xor");
  library.add<Is<true>>("is_true");
  library.add<Is<false>>("is_false");
  library.add("is_null", {}, {{.parameters = {TypeId::Any}, .result = TypeId::Bool, .kernel = is_null_kernel()}});
}

}  // namespace sheaf
