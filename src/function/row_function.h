#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "function/library.h"

// Functions that do too much for each row to gain from a loop of their own share one loop, which calls their bodies
// through a pointer.

namespace sheaf {

/// The arguments of one row, none of them null, and the place for its result.
class RowCall {
 public:
  [[nodiscard]] std::size_t count() const { return arguments_.size(); }
  [[nodiscard]] TypeId type(std::size_t i) const { return arguments_[i].base->type.id(); }
  [[nodiscard]] TypeId result_type() const { return result_->type.id(); }
  /// Of a STRING or BYTES.
  [[nodiscard]] std::string_view text(std::size_t i) const { return arguments_[i].at<StringView>(row_).view(); }
  /// Of an INT64, or a temporal value as its vector holds it.
  [[nodiscard]] std::int64_t integer(std::size_t i) const {
    return type(i) == TypeId::Date ? arguments_[i].at<std::int32_t>(row_) : arguments_[i].at<std::int64_t>(row_);
  }
  [[nodiscard]] double real(std::size_t i) const { return arguments_[i].at<double>(row_); }
  [[nodiscard]] std::int32_t zone_offset(std::size_t i) const {
    return arguments_[i].base->zone_offset(arguments_[i].index(row_));
  }
  [[nodiscard]] Value value(std::size_t i) const { return value_at(*arguments_[i].base, arguments_[i].index(row_)); }
  /// Throws while constants are folded, so that no plan keeps one session's zone.
  [[nodiscard]] std::int32_t session_offset() const;

  void give_null() { result_->set_null(row_); }
  void give_bool(bool value) { result_->data<std::uint8_t>()[row_] = static_cast<std::uint8_t>(value); }
  void give_real(double value) { result_->data<double>()[row_] = value; }
  void give_integer(std::int64_t value, std::int32_t zone_offset = 0);
  /// Copies the text. For a LIST<STRING>, each call adds an element.
  void give_text(std::string_view text);
  /// Memory within the budget for a text that is then passed to `give_text`, which does not copy it again.
  char* reserve_text(std::size_t size);

 private:
  friend class RowKernel;
  RowCall(const KernelCall& call, const Selection& rows, const Type& type);
  VectorPtr finish();

  const KernelCall& call_;
  std::vector<Decoded> arguments_;
  MutableVectorPtr result_;
  StringHeap heap_;
  const char* reserved_ = nullptr;
  Array<StringView> elements_;
  std::size_t row_ = 0;
};

/// Throws an Error to fail its row. Each evaluator calls a copy of its own, so a mutable lambda can keep a cache.
using RowBody = std::function<void(RowCall&)>;

enum class Fails : bool { Never, Sometimes };

KernelPtr make_row_kernel(Type result, Fails fails, RowBody body);
/// Adds an overload for each list of parameters.
void add_row_function(Library& library, std::string_view name, std::string_view description,
                      std::initializer_list<std::initializer_list<TypeId>> forms, const Type& result, Fails fails,
                      const RowBody& body);

/// Throws if a string cannot be that long.
void require_text_room(std::size_t bytes);

}  // namespace sheaf
