#include "function/dynamic.h"

#include <algorithm>
#include <vector>

#include "vector/builder.h"

namespace sheaf {
namespace {

class DynamicKernel final : public Kernel {
 public:
  DynamicKernel(Type type, KernelTraits traits, KernelResolver resolve)
      : type_(std::move(type)), traits_(traits), resolve_(std::move(resolve)) {}

  [[nodiscard]] KernelTraits traits() const override { return traits_; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    std::vector<Piece> pieces;
    split(call, pieces);
    if (pieces.size() == 1 && pieces[0].rows.size() == call.rows.size()) {
      return widen(pieces[0].vector, call.rows, type_);
    }
    return assemble(type_, call.size, pieces);
  }

 private:
  void split(const KernelCall& call, std::vector<Piece>& pieces) const {
    const auto untyped =
        std::ranges::find(call.arguments, TypeId::Any, [](const VectorPtr& v) { return v->type.id(); });
    if (untyped == call.arguments.end()) return run(call, pieces);

    std::vector<VectorPtr> arguments(call.arguments.begin(), call.arguments.end());
    const auto go_on = [&](VectorPtr typed, const Selection& rows) {
      arguments[untyped - call.arguments.begin()] = std::move(typed);
      split(call.with(arguments, rows), pieces);
    };
    const VectorPtr any = flatten(*untyped, call.rows);
    const Selection present = valid_rows(any->valid_bits(), call.rows);
    if (present.size() < call.rows.size())
      go_on(make_constant(TypeId::Null, {}, call.size), call.rows.without(present));

    const auto* refs = any->data<AnyRef>();
    const Buffer indices = Buffer::of<Row>(call.size);
    present.for_each([refs, out = indices.as<Row>()](std::size_t row) { out[row] = refs[row].row; });
    for (std::uint32_t child = 0; child < any->children.size(); ++child) {
      const Selection rows = present.filter([=](std::size_t row) { return refs[row].child == child; });
      if (!rows.empty()) go_on(make_dictionary(any->children[child], indices, call.size), rows);
    }
  }

  void run(const KernelCall& call, std::vector<Piece>& pieces) const {
    std::vector<Type> types;
    types.reserve(call.arguments.size());
    for (const VectorPtr& argument : call.arguments) types.push_back(argument->type);
    KernelPtr kernel;
    try {
      kernel = resolve_(types);
    } catch (const Error& error) {
      return call.rows.for_each([&](std::size_t row) { call.errors.add(row, error); });
    }
    VectorPtr result = kernel->apply(call);
    // A null may have picked an overload of any type.
    Selection present = not_null(result, call.rows);
    if (!present.empty()) pieces.push_back({.rows = std::move(present), .vector = std::move(result)});
  }

  Type type_;
  KernelTraits traits_;
  KernelResolver resolve_;
};

}  // namespace

KernelPtr make_dynamic_kernel(Type type, KernelTraits traits, KernelResolver resolve) {
  return std::make_shared<DynamicKernel>(std::move(type), traits, std::move(resolve));
}

}  // namespace sheaf
