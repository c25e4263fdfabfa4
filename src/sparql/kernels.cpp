#include "sparql/kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <random>

#include "function/interruption.h"
#include "function/list_rows.h"
#include "sparql/literal.h"
#include "vector/decimal.h"

namespace sheaf::sparql {
namespace {

class QuietKernel final : public Kernel {
 public:
  explicit QuietKernel(KernelPtr inner) : inner_(std::move(inner)) {}

  [[nodiscard]] KernelTraits traits() const override {
    KernelTraits traits = inner_->traits();
    traits.fallible = false;
    return traits;
  }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    RowErrors ignored(0);
    return inner_->apply({call.arguments, call.rows, call.size, ignored, call.graph, call.now});
  }
  [[nodiscard]] KernelPtr specialize(std::span<const VectorPtr> constants) const override {
    KernelPtr faster = inner_->specialize(constants);
    return faster ? std::make_shared<QuietKernel>(std::move(faster)) : nullptr;
  }

 private:
  KernelPtr inner_;
};

template <class Operation>
VectorPtr apply_real(const KernelCall& call) {
  const Selection rows = rows_without_null(call);
  const MutableVectorPtr result = start_result(TypeId::Float64, call, rows);
  if (rows.empty()) return result;
  const Decoded left = decode(call.arguments[0], rows);
  const Decoded right = decode(call.arguments[1], rows);
  rows.for_each([&, out = result->data<double>()](std::size_t row) {
    out[row] = Operation()(left.at<double>(row), right.at<double>(row));
  });
  return result;
}

VectorPtr apply_uuid(const KernelCall& call) {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  const MutableVectorPtr result = make_flat(TypeId::String, call.size);
  StringHeap heap;
  call.rows.for_each([&](std::size_t row) {
    const std::uint64_t high = generator();
    const std::uint64_t low = generator();
    result->data<StringView>()[row] =
        heap.add(fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, (high >> 16U) & 0xFFFFU,
                             high & 0xFFFU, ((low >> 48U) & 0x3FFFU) | 0x8000U, low & 0xFFFF'FFFF'FFFFU));
  });
  result->heap = heap.blocks();
  return result;
}

using Terms = std::span<const StringView>;

std::optional<std::string> sum_of(Terms terms, bool average) {
  std::optional<Number> total = Number();
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (i % 4096 == 4095) Interruption::check();
    const std::optional<Number> number = number_of(rdf::TermView(terms[i].view()));
    if (!number) return std::nullopt;
    total = calculate('+', *total, *number);
  }
  if (average && !terms.empty()) total = calculate('/', *total, {.exact = to_decimal(std::ssize(terms))});
  return total->term();
}

std::optional<std::string_view> join_texts(Terms terms, std::string_view separator, StringHeap& heap) {
  std::size_t size = terms.empty() ? 0 : separator.size() * (terms.size() - 1);
  for (const StringView& term : terms) {
    if (rdf::TermView(term.view()).is_blank()) return std::nullopt;
    size += rdf::TermView(term.view()).text().size();
  }
  require_text_room(size);
  char* const start = heap.allocate(size + 1);
  char* end = start;
  for (const StringView& term : terms) {
    if (&term != terms.data()) end = std::ranges::copy(separator, end).out;
    end = std::ranges::copy(rdf::TermView(term.view()).text(), end).out;
  }
  return std::string_view(start, size);
}

/// A STRING for each list of terms. `fold` puts a long one in the heap.
ExprPtr make_fold(std::string name, std::vector<ExprPtr> arguments,
                  std::function<std::optional<StringView>(Terms, StringHeap&)> fold) {
  const auto apply = [fold = std::move(fold)](const KernelCall& call) -> VectorPtr {
    const ListRows lists(call.arguments[0], call.rows);
    const MutableVectorPtr result = start_result(TypeId::String, call, lists.rows());
    if (lists.rows().empty()) return result;
    const VectorPtr elements = lists.elements();
    StringHeap heap;
    lists.rows().for_each([&](std::size_t row) {
      const auto text = fold({elements->data<StringView>() + lists[row].offset, lists[row].size}, heap);
      if (!text) return result->set_null(row);
      result->data<StringView>()[row] = *text;
    });
    result->heap = heap.blocks();
    return result;
  };
  return make_kernel_call(ExprKind::Call, std::move(name), TypeId::String, make_kernel({}, apply),
                          std::move(arguments));
}

}  // namespace

ExprPtr make_row_call(std::string name, const Type& type, std::vector<ExprPtr> arguments, RowBody body, Fails fails) {
  return make_kernel_call(ExprKind::Call, std::move(name), type, make_row_kernel(type, fails, std::move(body)),
                          std::move(arguments));
}

ExprPtr make_quiet_call(std::string_view name, std::vector<ExprPtr> arguments) {
  ExprPtr call = make_call(name, std::move(arguments));
  if (!call->kernel || !call->kernel->traits().fallible) return call;
  return make_kernel_call(ExprKind::Call, call->name, call->type, std::make_shared<QuietKernel>(call->kernel),
                          call->arguments);
}

ExprPtr make_real_arithmetic(char symbol, ExprPtr left, ExprPtr right) {
  auto* apply = symbol == '+' ? apply_real<std::plus<>> : apply_real<std::minus<>>;
  if (symbol == '*') apply = apply_real<std::multiplies<>>;
  if (symbol == '/') apply = apply_real<std::divides<>>;
  return make_kernel_call(ExprKind::Call, std::string(1, symbol), TypeId::Float64, make_kernel({}, apply),
                          {std::move(left), std::move(right)});
}

ExprPtr make_uuid() {
  return make_kernel_call(ExprKind::Call, "uuid", TypeId::String, make_kernel({.deterministic = false}, apply_uuid),
                          {});
}

ExprPtr make_term_sum(ExprPtr terms, bool average) {
  return make_fold(average ? "term_avg" : "term_sum", {std::move(terms)}, [average](Terms list, StringHeap& heap) {
    return sum_of(list, average).transform([&](const std::string& total) { return heap.add(total); });
  });
}

ExprPtr make_term_join(ExprPtr terms, const std::string& separator) {
  return make_fold("term_join", {std::move(terms), make_literal(separator)}, [separator](Terms list, StringHeap& heap) {
    return join_texts(list, separator, heap).transform([](std::string_view text) { return StringView(text); });
  });
}

ExprPtr make_sort_key(std::vector<ExprPtr> terms, std::vector<bool> descending) {
  std::string name = "sort_key";
  for (const bool down : descending) name += down ? "_desc" : "_asc";
  for (ExprPtr& term : terms) term = make_form(ExprKind::Coalesce, {term, make_literal("")});
  auto body = [descending, all = std::string(), own = std::string()](RowCall& row) mutable {
    all.clear();
    for (std::size_t i = 0; i < row.count(); ++i) {
      own.clear();
      if (!row.text(i).empty()) append_order_key(own, rdf::TermView(row.text(i)));
      // No key may be the start of another: each ends in two zeros, and a zero within it is followed by 0xFF.
      const char flip = descending[i] ? '\xFF' : '\0';
      for (const char byte : own) {
        all += static_cast<char>(byte ^ flip);
        if (byte == '\0') all += static_cast<char>(~flip);
      }
      all.append(2, flip);
    }
    row.give_text(all);
  };
  return make_row_call(std::move(name), TypeId::Bytes, std::move(terms), std::move(body));
}

}  // namespace sheaf::sparql
