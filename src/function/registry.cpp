#include "function/registry.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "function/cast.h"
#include "function/dynamic.h"
#include "function/library.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

const Library& built_in() {
  static const Library library = [] {
    Library all;
    for (const auto add : {add_arithmetic, add_comparisons, add_logic, add_math_functions, add_membership,
                           add_string_functions, add_list_functions, add_temporal_functions}) {
      add(all);
    }
    return all;
  }();
  return library;
}

enum class Fit : std::uint8_t { Never, DependsOnValues, Always };

bool takes_count(const Overload& overload, std::size_t count) {
  return overload.variadic ? count + 1 >= overload.parameters.size() : count == overload.parameters.size();
}

TypeId parameter_at(const Overload& overload, std::size_t position) {
  return overload.parameters[std::min(position, overload.parameters.size() - 1)];
}

Fit fit_of(const Overload& overload, std::span<const Type> arguments) {
  if (!takes_count(overload, arguments.size())) return Fit::Never;
  Fit fit = Fit::Always;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const TypeId given = arguments[i].id();
    const TypeId wanted = parameter_at(overload, i);
    if (given == wanted || wanted == TypeId::Any || given == TypeId::Null) continue;
    if (given == TypeId::Int64 && wanted == TypeId::Float64) continue;
    if (given != TypeId::Any) return Fit::Never;
    fit = Fit::DependsOnValues;
  }
  return fit;
}

/// Converts some arguments, in ways that cannot fail, for another kernel.
class ConvertingKernel final : public Kernel {
 public:
  ConvertingKernel(KernelPtr inner, std::vector<KernelPtr> conversions)
      : inner_(std::move(inner)), conversions_(std::move(conversions)) {}

  [[nodiscard]] KernelTraits traits() const override { return inner_->traits(); }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    std::vector<VectorPtr> converted(call.arguments.begin(), call.arguments.end());
    for (std::size_t i = 0; i < converted.size(); ++i) {
      if (!conversions_[i]) continue;
      if (converted[i]->encoding != Encoding::Constant) {
        converted[i] = conversions_[i]->apply(call.with({&converted[i], 1}, call.rows));
        continue;
      }
      const VectorPtr single = make_constant(converted[i], 1);
      const Selection first = Selection::all(1);
      converted[i] = make_constant(conversions_[i]->apply({{&single, 1}, first, 1, call.errors}), call.size);
    }
    return inner_->apply(call.with(converted, call.rows));
  }

 private:
  KernelPtr inner_;
  std::vector<KernelPtr> conversions_;  // Null for an argument that stays as it is.
};

BoundFunction bind_overload(const Overload& overload, std::span<const Type> arguments) {
  std::vector<Type> types(arguments.begin(), arguments.end());
  std::vector<KernelPtr> conversions;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const TypeId wanted = parameter_at(overload, i);
    if (wanted == TypeId::Any || wanted == types[i].id()) continue;
    types[i] = wanted == TypeId::List ? Type::list(TypeId::Null) : wanted;
    conversions.resize(types.size());
    conversions[i] = bind_cast(arguments[i], types[i]);
  }
  BoundFunction bound = overload.kernel ? BoundFunction{overload.kernel, overload.result} : overload.bind(types);
  if (!conversions.empty()) bound.kernel = std::make_shared<ConvertingKernel>(bound.kernel, std::move(conversions));
  return bound;
}

std::string parameter_list(const Overload& overload) {
  const auto name = [](TypeId id) { return id == TypeId::List ? "LIST" : Type(id).to_string(); };
  return fmt::format("({}{})", fmt::join(overload.parameters | std::views::transform(name), ", "),
                     overload.variadic ? "..." : "");
}

[[noreturn]] void refuse_unknown(std::string_view name) {
  std::vector<std::string> names{"avg", "coalesce", "collect_list", "count", "labels", "max", "min", "nullif", "sum"};
  for (FunctionInfo& function : list_functions()) names.push_back(std::move(function.name));
  const std::string nearest = suggest_nearest(name, names);
  throw Error(status::invalid_reference, fmt::format("unknown function '{}'", name), std::nullopt,
              nearest.empty() ? "SHOW FUNCTIONS lists them all" : nearest);
}

[[noreturn]] void refuse_arguments(std::string_view name, const Library::Entry& entry,
                                   std::span<const Type> arguments) {
  const auto has_count = [&](const Overload& overload) { return takes_count(overload, arguments.size()); };
  const bool joins_text = name == "+" && std::ranges::contains(arguments, TypeId::String, &Type::id);
  throw Error(
      std::ranges::any_of(entry.overloads, has_count) ? status::invalid_value_type : status::semantic_error,
      fmt::format("'{}' cannot take ({})", name, fmt::join(arguments | std::views::transform(&Type::to_string), ", ")),
      std::nullopt,
      joins_text
          ? "join strings with ||, and convert with CAST"
          : fmt::format("it takes {}", fmt::join(entry.overloads | std::views::transform(parameter_list), " or ")));
}

}  // namespace

void Library::add(std::string_view name, std::string_view description, std::initializer_list<Overload> overloads) {
  Entry& entry = entries_[name];
  if (!description.empty()) entry.description = description;
  entry.overloads.insert(entry.overloads.end(), overloads);
}

BoundFunction bind_function(std::string_view name, std::span<const Type> arguments) {
  const auto found = built_in().entries().find(canonical_function_name(name));
  if (found == built_in().entries().end()) refuse_unknown(name);
  std::optional<Type> result;
  for (const Overload& overload : found->second.overloads) {
    const Fit fit = fit_of(overload, arguments);
    if (fit == Fit::Always && !result) return bind_overload(overload, arguments);
    if (fit != Fit::Never) result = common_type(result.value_or(Type()), overload.result);
  }
  if (!result) refuse_arguments(name, found->second, arguments);
  const auto resolve = [name = found->first](std::span<const Type> types) { return bind_function(name, types).kernel; };
  return {make_dynamic_kernel(*result, {.fallible = true, .propagates_null = false}, resolve), *result};
}

std::string_view canonical_function_name(std::string_view name) {
  const auto found = built_in().aliases().find(name);
  return found == built_in().aliases().end() ? name : found->second;
}

bool takes_list(std::string_view name, std::size_t position) {
  const auto found = built_in().entries().find(name);
  return found != built_in().entries().end() &&
         std::ranges::any_of(found->second.overloads, [&](const Overload& overload) {
           return position < overload.parameters.size() && overload.parameters[position] == TypeId::List;
         });
}

std::vector<FunctionInfo> list_functions() {
  std::vector<FunctionInfo> functions;
  for (const auto& [name, entry] : built_in().entries()) {
    if (entry.description.empty()) continue;
    for (const Overload& overload : entry.overloads) {
      functions.push_back(
          {.name = std::string(name),
           .signature = fmt::format("{}{} -> {}", name, parameter_list(overload), overload.result.to_string()),
           .description = std::string(entry.description)});
    }
  }
  return functions;
}

}  // namespace sheaf
