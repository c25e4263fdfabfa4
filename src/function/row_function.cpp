#include "function/row_function.h"

#include <fmt/format.h>

#include <limits>
#include <utility>

#include "function/interruption.h"
#include "function/list_rows.h"

namespace sheaf {

class RowKernel final : public Kernel {
 public:
  RowKernel(Type type, Fails fails, RowBody body, bool shared)
      : type_(std::move(type)), fails_(fails), body_(std::move(body)), shared_(shared) {}

  [[nodiscard]] KernelTraits traits() const override { return {.fallible = fails_ == Fails::Sometimes}; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const Selection rows = rows_without_null(call);
    if (rows.empty()) return make_constant(type_, {}, call.size);
    const RowBody copy = shared_ ? body_ : nullptr;
    const RowBody& body = shared_ ? copy : body_;
    RowCall row(call, rows, type_);
    auto* lists = type_.id() == TypeId::List ? row.result_->data<ListRef>() : nullptr;
    for (Row i = 0; i < rows.size(); ++i) {
      if (i % 256 == 255) Interruption::check();
      row.row_ = rows[i];
      if (lists != nullptr) lists[row.row_] = {.offset = static_cast<Row>(row.elements_.size()), .size = 0};
      try {
        body(row);
      } catch (const Error& error) {
        if (error.ends_statement()) throw;
        call.errors.add(row.row_, error);
        row.give_null();
      }
    }
    return row.finish();
  }

  [[nodiscard]] KernelPtr specialize(std::span<const VectorPtr> /*constants*/) const override {
    return std::make_shared<RowKernel>(type_, fails_, body_, false);
  }

 private:
  Type type_;
  Fails fails_;
  RowBody body_;
  bool shared_;  // Between threads, so `body_` itself must never be called.
};

RowCall::RowCall(const KernelCall& call, const Selection& rows, const Type& type)
    : call_(call), result_(start_result(type, call, rows)) {
  for (const VectorPtr& argument : call.arguments) arguments_.push_back(decode(argument, rows));
}

VectorPtr RowCall::finish() {
  Vector* texts = result_.get();
  if (result_type() == TypeId::List) {
    const auto size = static_cast<Row>(elements_.size());
    const MutableVectorPtr elements = make_flat(TypeId::String, size, Buffer::adopt(std::move(elements_)));
    result_->children.push_back(elements);
    texts = elements.get();
  }
  texts->heap = heap_.blocks();
  return result_;
}

std::int32_t RowCall::session_offset() const {
  if (!call_.now) throw Error(status::invalid_datetime_value, "this needs a time zone, and none is known here");
  return call_.now->offset;
}

void RowCall::give_integer(std::int64_t value, std::int32_t zone_offset) {
  if (result_type() == TypeId::Date) {
    result_->data<std::int32_t>()[row_] = static_cast<std::int32_t>(value);
    return;
  }
  result_->data<std::int64_t>()[row_] = value;
  if (is_zoned(result_type())) result_->set_zone_offset(row_, zone_offset);
}

void RowCall::give_text(std::string_view text) {
  require_text_room(text.size());
  const StringView kept = text.data() == reserved_ ? StringView(text) : heap_.add(text);
  if (result_type() != TypeId::List) {
    result_->data<StringView>()[row_] = kept;
    return;
  }
  require_list_room(elements_.size() + 1);
  elements_.push_back(kept);
  ++result_->data<ListRef>()[row_].size;
}

char* RowCall::reserve_text(std::size_t size) {
  require_text_room(size);
  char* room = heap_.allocate(size + 1);
  reserved_ = room;
  return room;
}

KernelPtr make_row_kernel(Type result, Fails fails, RowBody body) {
  return std::make_shared<RowKernel>(std::move(result), fails, std::move(body), true);
}

void add_row_function(Library& library, std::string_view name, std::string_view description,
                      std::initializer_list<std::initializer_list<TypeId>> forms, const Type& result, Fails fails,
                      const RowBody& body) {
  const KernelPtr kernel = make_row_kernel(result, fails, body);
  for (const auto& parameters : forms) {
    library.add(name, description, {{.parameters = parameters, .result = result, .kernel = kernel}});
  }
}

void require_text_room(std::size_t bytes) {
  constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
  if (bytes > most) throw Error(status::string_truncation, fmt::format("a string may have at most {} bytes", most));
}

}  // namespace sheaf
