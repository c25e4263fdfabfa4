#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <random>

#include "function/cast.h"
#include "function/dynamic.h"
#include "function/list_rows.h"
#include "function/row_function.h"
#include "function/row_order.h"
#include "function/topics.h"
#include "vector/builder.h"
#include "vector/conversion.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

template <TypeId To>
BoundFunction bind_conversion(std::span<const Type> types) {
  return {bind_cast(types[0], To), To};
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

void text_to_integer(RowCall& row) {
  const std::string_view text = trimmed(row.text(0));
  if (const auto whole = parse_integer(text)) return row.give_integer(*whole);
  const auto real = parse_float(text);
  if (!real || !(std::abs(*real) < 0x1p63)) return row.give_null();
  row.give_integer(static_cast<std::int64_t>(*real));
}

void text_to_float(RowCall& row) {
  const auto real = parse_float(trimmed(row.text(0)));
  return real ? row.give_real(*real) : row.give_null();
}

void text_to_bool(RowCall& row) {
  const auto truth = parse_bool(trimmed(row.text(0)));
  return truth ? row.give_bool(*truth) : row.give_null();
}

template <TypeId To>
void add_conversion(Library& library, std::string_view name, std::string_view description,
                    std::initializer_list<TypeId> from, const RowBody& of_text) {
  for (const TypeId id : from) library.add(name, {}, {{.parameters = {id}, .result = To, .bind = bind_conversion<To>}});
  add_row_function(library, name, description, {{TypeId::String}}, To, Fails::Never, of_text);
}

/// The conversion to `To`, with null in place of every error.
template <TypeId To>
BoundFunction bind_or_null(std::span<const Type> types) {
  const TypeId id = types[0].id();
  if (id == TypeId::Any) {
    return {make_dynamic_kernel(To, {}, [](std::span<const Type> own) { return bind_or_null<To>(own).kernel; }), To};
  }
  const bool converts = id == TypeId::String ||
                        (To == TypeId::Bool ? id == To || id == TypeId::Int64 : types[0].is_numeric()) ||
                        (id == TypeId::Bool && To != TypeId::Float64) ||
                        (To == TypeId::String && id != TypeId::Null && id < TypeId::List);
  if (!converts) return {make_constant_kernel(To, {}), To};
  constexpr std::string_view name = To == TypeId::Int64     ? "to_integer"
                                    : To == TypeId::Float64 ? "to_float"
                                    : To == TypeId::Bool    ? "to_boolean"
                                                            : "to_string";
  const auto convert = [strict = bind_function(name, types).kernel](const KernelCall& call) {
    RowErrors ignored(0);
    return strict->apply({call.arguments, call.rows, call.size, ignored, call.graph, call.now});
  };
  return {make_kernel({}, convert), To};
}

template <TypeId To>
void add_or_null(Library& library, std::string_view name, std::string_view alias) {
  library.add(name, "Null for a value that does not convert.",
              {{.parameters = {TypeId::Any}, .result = To, .bind = bind_or_null<To>}});
  library.add_alias(alias, name);
}

Value json_of(std::span<const Value> values) {
  if (holds_element(values[0])) {
    throw Error(status::invalid_value_type, "to_json takes no nodes, edges or paths", std::nullopt,
                "write to_json(properties(n))");
  }
  return values[0].to_json();
}

/// Version 4. The bits come from the system, as a generator's state would be shared with a forked process.
Value random_uuid(std::span<const Value> /*none*/) {
  thread_local std::random_device device;
  const std::array<std::uint32_t, 4> bits{device(), device(), device(), device()};
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", bits[0], bits[1] >> 16U, bits[1] & 0xFFFU,
                     (bits[2] >> 18U) | 0x8000U, bits[2] & 0xFFFFU, bits[3]);
}

BoundFunction bind_type_name(std::span<const Type> types) {
  if (types[0].id() != TypeId::Any) {
    const auto name = [text = types[0].to_string()](const KernelCall& call) {
      return make_constant(TypeId::String, text, call.size);
    };
    return {make_kernel({.propagates_null = false}, name), TypeId::String};
  }
  const auto name = [](std::span<const Value> values) { return Value(values[0].type().to_string()); };
  return {make_value_kernel(TypeId::String, {.propagates_null = false}, name), TypeId::String};
}

BoundFunction bind_is_distinct(std::span<const Type> types) {
  const auto compare = [type = common_type(types[0], types[1])](const KernelCall& call) -> VectorPtr {
    const VectorPtr left = flatten(widen(call.arguments[0], call.rows, type), call.rows);
    const VectorPtr right = flatten(widen(call.arguments[1], call.rows, type), call.rows);
    const MutableVectorPtr result = make_flat(TypeId::Bool, call.size);
    call.rows.for_each([order = RowOrder(*left, *right), out = result->data<std::uint8_t>()](std::size_t row) {
      out[row] = static_cast<std::uint8_t>(order(static_cast<Row>(row), static_cast<Row>(row)) != 0);
    });
    return result;
  };
  return {make_kernel({.propagates_null = false}, compare), TypeId::Bool};
}

/// A database has no users of its own.
BoundFunction bind_session_user(std::span<const Type> /*types*/) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  const std::string name = found != nullptr && is_utf8(found->pw_name) ? found->pw_name : std::to_string(geteuid());
  return {make_constant_kernel(TypeId::String, name), TypeId::String};
}

}  // namespace

void add_conversions(Library& library) {
  using enum TypeId;
  add_conversion<Int64>(library, "to_integer", "Truncates a number. A string that is no number gives null.",
                        {Int64, Decimal, Float64, Bool}, text_to_integer);
  library.add_alias("tointeger", "to_integer");
  add_conversion<Float64>(library, "to_float", "A string that is no number gives null.", {Float64}, text_to_float);
  library.add_alias("tofloat", "to_float");
  add_conversion<Bool>(library, "to_boolean", "Only 0 is false. A string other than `true` or `false` gives null.",
                       {Bool, Int64}, text_to_bool);
  library.add_alias("toboolean", "to_boolean");
  library.add("to_string", "The same as CAST to STRING.",
              {{.parameters = {Any}, .result = String, .bind = bind_conversion<String>}});
  library.add_alias("tostring", "to_string");
  add_or_null<Int64>(library, "to_integer_or_null", "tointegerornull");
  add_or_null<Float64>(library, "to_float_or_null", "tofloatornull");
  add_or_null<Bool>(library, "to_boolean_or_null", "tobooleanornull");
  add_or_null<String>(library, "to_string_or_null", "tostringornull");
  library.add(
      "to_json", "The value as JSON text. It must hold no node, edge or path.",
      {{.parameters = {Any}, .result = String, .kernel = make_value_kernel(String, {.fallible = true}, json_of)}});
  library.add("uuid", "A new random UUID for each row.",
              {{.result = String, .kernel = make_value_kernel(String, {.deterministic = false}, random_uuid)}});
  library.add_alias("randomuuid", "uuid");
  library.add_alias("gen_random_uuid", "uuid");
  library.add("typeof", "The name of the type; for an ANY, that of the value in it.",
              {{.parameters = {Any}, .result = String, .bind = bind_type_name}});
  library.add("is_distinct", {}, {{.parameters = {Any, Any}, .result = Bool, .bind = bind_is_distinct}});
  library.add("session_user", "The operating system's name for the user of this process. Also `SESSION_USER`.",
              {{.result = String, .bind = bind_session_user}});
  library.describe("coalesce", "coalesce(ANY...) -> ANY", "The first argument that is not null.");
  library.add_alias("ifnull", "coalesce");
  library.describe("nullif", "nullif(ANY, ANY) -> ANY", "Null if they are equal, and otherwise the first.");
  library.describe("if", "if(BOOL, ANY, ANY) -> ANY",
                   "The second argument if the first is true, and otherwise the third.");
  library.describe("greatest", "greatest(ANY...) -> ANY",
                   "The largest argument that is not null. Their types must suit `<` (22G04).");
  library.describe("least", "least(ANY...) -> ANY",
                   "The smallest argument that is not null. Their types must suit `<` (22G04).");
}

}  // namespace sheaf
