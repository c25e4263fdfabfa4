#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "function/adapter.h"
#include "function/registry.h"

namespace sheaf {

struct Overload {
  /// ANY takes every type as it is, and LIST every list.
  std::vector<TypeId> parameters;
  /// The widest type that the result can have.
  Type result;
  /// Either the kernel is the same for all arguments, or `bind` makes it, and may refuse by throwing.
  KernelPtr kernel;
  BoundFunction (*bind)(std::span<const Type> arguments) = nullptr;
  /// The last parameter stands for any number of arguments.
  bool variadic = false;
};

template <class Function>
Overload overload_of() {
  using Adapted = ScalarKernel<Function>;
  return {.parameters = {Adapted::parameters.begin(), Adapted::parameters.end()},
          .result = Adapted::result_type,
          .kernel = scalar_kernel<Function>()};
}

/// The built-in scalar functions. The first overload that fits is taken, so INT64 comes before FLOAT64.
class Library {
 public:
  struct Entry {
    /// Empty for an operator, which has syntax of its own and is not listed.
    std::string_view description;
    std::string_view topic;
    std::vector<Overload> overloads;
    /// Of the forms that the binder provides, in place of overloads or beside them.
    std::vector<std::string_view> signatures;
  };

  /// The heading under which the functions that are described from now on are listed.
  void set_topic(std::string_view topic) { topic_ = topic; }
  /// Adds to the overloads that `name` has already.
  void add(std::string_view name, std::string_view description, std::initializer_list<Overload> overloads);
  template <class... Functions>
  void add(std::string_view name, std::string_view description = {}) {
    add(name, description, {overload_of<Functions>()...});
  }
  /// Lists a form that the binder provides, such as an aggregate or one that takes a lambda.
  void describe(std::string_view name, std::string_view signature, std::string_view description);
  void add_alias(std::string_view alias, std::string_view name) { aliases_[alias] = name; }

  [[nodiscard]] const std::map<std::string_view, Entry>& entries() const { return entries_; }
  [[nodiscard]] const std::map<std::string_view, std::string_view>& aliases() const { return aliases_; }

 private:
  std::map<std::string_view, Entry> entries_;
  std::map<std::string_view, std::string_view> aliases_;
  std::string_view topic_;
};

void add_arithmetic(Library& library);
void add_comparisons(Library& library);
void add_list_functions(Library& library);
void add_logic(Library& library);
void add_math_functions(Library& library);
void add_membership(Library& library);
void add_string_functions(Library& library);
void add_temporal_functions(Library& library);

}  // namespace sheaf
