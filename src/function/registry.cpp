#include "function/registry.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "function/cast.h"
#include "function/dynamic.h"
#include "function/library.h"
#include "function/topics.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

const Library& built_in() {
  static const Library library = [] {
    const std::pair<std::string_view, std::vector<void (*)(Library&)>> topics[] = {
        {"Numbers",
         {add_arithmetic, add_comparisons, add_logic, add_math_functions, add_membership, add_number_functions}},
        {"Lists", {add_list_functions, add_list_order, add_list_aggregates}},
        {"Strings and bytes", {add_string_functions, add_text_functions, add_byte_functions}},
        {"Regular expressions", {add_pattern_functions}},
        {"Records and maps", {add_record_functions}},
        {"Dates, times and durations",
         {add_temporal_functions, add_temporal_fields, add_temporal_constructors, add_temporal_arithmetic,
          add_temporal_formats}},
        {"Nodes, edges and paths", {add_path_functions}},
        {"Conversions and choices", {add_conversions}},
        {"Aggregates", {add_aggregates}},
    };
    Library all;
    for (const auto& [topic, parts] : topics) {
      all.set_topic(topic);
      for (const auto add : parts) add(all);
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

/// With `last_resort`, a wide integer may stand for an INT64, and a date for its midnight.
Fit fit_of(const Overload& overload, std::span<const Type> arguments, bool last_resort) {
  if (!takes_count(overload, arguments.size())) return Fit::Never;
  Fit fit = Fit::Always;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const TypeId given = arguments[i].id();
    const TypeId wanted = parameter_at(overload, i);
    if (given == wanted || wanted == TypeId::Any || given == TypeId::Null) continue;
    if (arguments[i].is_numeric() && wanted == TypeId::Float64) continue;
    if (last_resort && arguments[i].is_integer() && wanted == TypeId::Int64) continue;
    if (last_resort && given == TypeId::Date && wanted == TypeId::LocalDateTime) continue;
    if (given != TypeId::Any) return Fit::Never;
    fit = Fit::DependsOnValues;
  }
  return fit;
}

/// Converts some arguments for another kernel.
class ConvertingKernel final : public Kernel {
 public:
  ConvertingKernel(KernelPtr inner, std::vector<KernelPtr> conversions)
      : inner_(std::move(inner)), conversions_(std::move(conversions)) {}

  [[nodiscard]] KernelTraits traits() const override {
    KernelTraits traits = inner_->traits();
    for (const KernelPtr& conversion : conversions_) traits.fallible |= conversion && conversion->traits().fallible;
    return traits;
  }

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
    if (wanted > TypeId::List) {
      // A bare NULL, for which no record or map type can stand.
      return {make_constant_kernel(overload.result, {}), overload.result};
    }
    types[i] = wanted == TypeId::List ? Type::list(TypeId::Null) : wanted;
    conversions.resize(types.size());
    conversions[i] = bind_cast(arguments[i], types[i]);
  }
  BoundFunction bound = overload.kernel ? BoundFunction{overload.kernel, overload.result} : overload.bind(types);
  if (!conversions.empty()) bound.kernel = std::make_shared<ConvertingKernel>(bound.kernel, std::move(conversions));
  return bound;
}

/// Whether a bare NULL leaves it open what the function gives, as in `NULL || NULL`. Any one choice could be the wrong
/// type for the function that takes the result.
bool is_left_open(const Library::Entry& entry, const Overload& first, std::span<const Type> arguments) {
  if (!std::ranges::contains(arguments, TypeId::Null, &Type::id)) return false;
  return std::ranges::any_of(entry.overloads, [&](const Overload& other) {
    const bool alike =
        other.result.id() == first.result.id() || (other.result.is_numeric() && first.result.is_numeric());
    return !alike && other.result.id() != TypeId::Null && fit_of(other, arguments, false) == Fit::Always;
  });
}

std::string parameter_list(const Overload& overload) {
  const auto name = [](TypeId id) -> std::string {
    if (id == TypeId::List || id == TypeId::Map) return id == TypeId::List ? "LIST" : "MAP";
    return id == TypeId::Record ? "RECORD" : Type(id).to_string();
  };
  return fmt::format("({}{})", fmt::join(overload.parameters | std::views::transform(name), ", "),
                     overload.variadic ? "..." : "");
}

[[noreturn]] void refuse_unknown(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& [known, entry] : built_in().entries()) {
    if (!entry.description.empty()) names.emplace_back(known);
  }
  const std::string nearest = suggest_nearest(name, names);
  throw Error(status::invalid_reference, fmt::format("unknown function '{}'", name), std::nullopt,
              nearest.empty() ? "SHOW FUNCTIONS lists them all" : nearest)
      .about("function", name);
}

[[noreturn]] void refuse_arguments(std::string_view name, const Library::Entry& entry,
                                   std::span<const Type> arguments) {
  const auto has_count = [&](const Overload& overload) { return takes_count(overload, arguments.size()); };
  constexpr std::size_t most_shown = 6;
  std::vector<std::string> forms(entry.signatures.begin(), entry.signatures.end());
  for (const Overload& overload : entry.overloads) forms.push_back(parameter_list(overload));
  if (forms.size() > most_shown) {
    forms.resize(most_shown);
    forms.emplace_back("others");
  }
  std::string hint = fmt::format("it takes {}", fmt::join(forms, " or "));
  if (name == "+" && std::ranges::contains(arguments, TypeId::String, &Type::id)) {
    hint = "join strings with ||, and convert with CAST";
  } else if (name == "+" && std::ranges::contains(arguments, TypeId::List, &Type::id)) {
    hint = "join lists with ||";
  }
  throw Error(
      std::ranges::any_of(entry.overloads, has_count) ? status::invalid_value_type : status::semantic_error,
      fmt::format("'{}' cannot take ({})", name, fmt::join(arguments | std::views::transform(&Type::to_string), ", ")),
      std::nullopt, hint);
}

}  // namespace

void Library::add(std::string_view name, std::string_view description, std::initializer_list<Overload> overloads) {
  Entry& entry = entries_[name];
  if (!description.empty()) {
    entry.description = description;
    entry.topic = topic_;
  }
  entry.overloads.insert(entry.overloads.end(), overloads);
}

void Library::describe(std::string_view name, std::string_view signature, std::string_view description) {
  add(name, description, {});
  entries_[name].signatures.push_back(signature);
}

BoundFunction bind_function(std::string_view name, std::span<const Type> arguments) {
  const auto found = built_in().entries().find(canonical_function_name(name));
  if (found == built_in().entries().end()) refuse_unknown(name);
  std::optional<Type> result;
  for (const bool last_resort : {false, true}) {
    for (const Overload& overload : found->second.overloads) {
      const Fit fit = fit_of(overload, arguments, last_resort);
      if (fit == Fit::Always && !result) {
        if (is_left_open(found->second, overload, arguments)) return {make_constant_kernel(TypeId::Null, {}), Type()};
        return bind_overload(overload, arguments);
      }
      if (fit != Fit::Never) result = common_type(result.value_or(Type()), overload.result);
    }
    if (result) break;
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
  if (found == built_in().entries().end()) return false;
  const Library::Entry& entry = found->second;
  if (entry.overloads.empty()) {
    // A form of the binder's takes its list first, or else as `x IN LIST`, which is rewritten to that.
    return position == 0 && std::ranges::any_of(entry.signatures, [](std::string_view signature) {
             return signature.contains("(LIST") || signature.contains("IN LIST");
           });
  }
  return std::ranges::any_of(entry.overloads, [&](const Overload& overload) {
    return position < overload.parameters.size() && overload.parameters[position] == TypeId::List;
  });
}

std::vector<FunctionInfo> list_functions() {
  // More than these are better told by one signature in words.
  constexpr std::size_t most_overloads = 12;
  std::vector<FunctionInfo> functions;
  for (const auto& [name, entry] : built_in().entries()) {
    if (entry.description.empty()) continue;
    FunctionInfo info{
        .name = std::string(name), .description = std::string(entry.description), .topic = std::string(entry.topic)};
    for (const auto& [alias, target] : built_in().aliases()) {
      if (target == name) info.aliases.emplace_back(alias);
    }
    if (entry.signatures.empty() || entry.overloads.size() <= most_overloads) {
      for (const Overload& overload : entry.overloads) {
        info.signature = fmt::format("{}{} -> {}", name, parameter_list(overload), overload.result.to_string());
        functions.push_back(info);
      }
    }
    for (const std::string_view signature : entry.signatures) {
      info.signature = signature;
      functions.push_back(info);
    }
  }
  return functions;
}

}  // namespace sheaf
