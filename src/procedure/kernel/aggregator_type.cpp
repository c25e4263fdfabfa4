#include "procedure/kernel/aggregator_type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "expr/call_names.h"
#include "vector/conform.h"

namespace sheaf::procedure {
namespace {

constexpr auto kind_names = std::to_array<std::string_view>(
    {"SumAgg", "MinAgg", "MaxAgg", "AndAgg", "OrAgg", "AvgAgg", "ListAgg", "SetAgg", "MapAgg", "TopKAgg"});

/// One word of a top-k's entry tells which of its fields are null.
constexpr std::size_t most_top_fields = 63;

Error wrong_type(const Type& wanted, const Type& found, std::optional<Span> span) {
  return {status::invalid_value_type,
          fmt::format("the aggregator takes {}, not {}", wanted.to_string(), found.to_string()), span,
          "convert it with CAST"};
}

ExprPtr coerce(ExprPtr value, const Type& type, std::optional<Span> span);

ExprPtr field_at(const ExprPtr& record, std::size_t place, std::optional<Span> span) {
  if (record->kind == ExprKind::Call && record->name == call_names::record) return record->arguments[place];
  return make_field(record, record->type.fields()[place].name, span);
}

/// `convert(field, place)` gives the field of the result at that place.
template <class Convert>
ExprPtr coerce_record(const ExprPtr& value, const Type& type, std::optional<Span> span, Convert convert) {
  const std::span<const Field> given = value->type.fields();
  if (value->type.id() != TypeId::Record || given.size() != type.fields().size()) {
    throw wrong_type(type, value->type, span);
  }
  const auto place_of = [&](const Field& field) {
    return static_cast<std::size_t>(std::ranges::find(given, field.name, &Field::name) - given.begin());
  };
  const bool by_name =
      std::ranges::all_of(type.fields(), [&](const Field& field) { return place_of(field) < given.size(); });
  std::vector<std::string> names;
  std::vector<ExprPtr> fields;
  for (const Field& field : type.fields()) {
    fields.push_back(convert(field_at(value, by_name ? place_of(field) : names.size(), span), names.size()));
    names.push_back(field.name);
  }
  ExprPtr record = make_record(std::move(names), std::move(fields), span);
  if (value->kind == ExprKind::Call && value->name == call_names::record) return record;
  return make_form(ExprKind::Case, {make_call("is_null", {value}, span), make_null(record->type), record}, span);
}

ExprPtr coerce_by_value(ExprPtr value, const Type& type, std::optional<Span> span) {
  KernelPtr kernel = make_value_kernel(type, {.fallible = true}, [type](std::span<const Value> values) {
    std::optional<Value> assigned = assign_value(values[0], type);
    if (!assigned) throw wrong_type(type, values[0].type(), std::nullopt);
    return std::move(*assigned);
  });
  return make_kernel_call(ExprKind::Call, "as " + type.to_string(), type, std::move(kernel), {std::move(value)}, span);
}

ExprPtr coerce(ExprPtr value, const Type& type, std::optional<Span> span) {
  const Type given = value->type;
  if (given == type || type.id() == TypeId::Any || (given.is_element() && given.id() == type.id())) return value;
  if (given.id() == TypeId::Null) return make_null(type);
  if (!type.is_nested() && given.id() == type.id() && always_conforms(given, type)) return value;
  if (type.id() == TypeId::Record && given.id() == TypeId::Record) {
    return coerce_record(value, type, span, [&](ExprPtr field, std::size_t place) {
      return coerce(std::move(field), type.fields()[place].type, span);
    });
  }
  if (given.is_numeric() && (type.id() == TypeId::Float64 || (type.is_numeric() && given.is_integer()))) {
    return make_cast(std::move(value), type, span);
  }
  if (given.id() != type.id() && given.id() != TypeId::Any) throw wrong_type(type, given, span);
  return coerce_by_value(std::move(value), type, span);
}

bool is_list_of_entries(const Type& given, const Type& entry) {
  if (given.id() != TypeId::List || entry.id() == TypeId::Any) return false;
  return entry.id() != TypeId::List || given.element() == entry;
}

}  // namespace

std::optional<AggregatorKind> find_aggregator_kind(std::string_view name) {
  const auto same_letter = [](unsigned char left, unsigned char right) {
    return std::tolower(left) == std::tolower(right);
  };
  for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
    if (std::ranges::equal(name, kind_names[kind], same_letter)) return static_cast<AggregatorKind>(kind);
  }
  return std::nullopt;
}

Type AggregatorType::input_type() const {
  if (kind == AggregatorKind::And || kind == AggregatorKind::Or) return TypeId::Bool;
  if (kind != AggregatorKind::Map) return element.with_not_null(false);
  return Type::record({{"key", element.with_not_null(false)}, {"value", mapped->input_type()}});
}

Type AggregatorType::result_type() const {
  if (is_plain()) return input_type();
  if (kind == AggregatorKind::Avg) return TypeId::Float64;
  if (kind != AggregatorKind::Map) return Type::list(input_type());
  return Type::list(Type::record({{"key", element.with_not_null(false)}, {"value", mapped->result_type()}}));
}

std::string AggregatorType::to_string() const {
  const std::string_view name = kind_names[static_cast<std::size_t>(kind)];
  if (kind == AggregatorKind::And || kind == AggregatorKind::Or) return std::string(name);
  if (kind == AggregatorKind::Map) return fmt::format("{}<{}, {}>", name, element.to_string(), mapped->to_string());
  if (kind != AggregatorKind::TopK) return fmt::format("{}<{}>", name, element.to_string());
  std::string text = fmt::format("{}<{}", name, capacity);
  for (std::size_t i = 0; i < descending.size(); ++i) {
    const Field& field = element.fields()[i];
    text += fmt::format(", {} {} {}", field.name, field.type.to_string(), descending[i] ? "DESC" : "ASC");
  }
  return text + ">";
}

void validate(const AggregatorType& type, std::optional<Span> span) {
  using enum AggregatorKind;
  const auto refuse = [&](std::string_view why) {
    throw Error(status::semantic_error, fmt::format("{} {}", kind_names[static_cast<std::size_t>(type.kind)], why),
                span);
  };
  if (type.kind == And || type.kind == Or) return;
  if (type.kind <= Avg) {
    const Type input = type.input_type();
    if (input != Type(TypeId::Int64) && input != Type(TypeId::Float64)) {
      refuse(fmt::format("holds INT64 or DOUBLE, not {}", input.to_string()));
    }
  } else if (type.element.id() == TypeId::Null) {
    refuse("needs a type that has values");
  } else if (type.kind == Map) {
    if (!type.mapped || type.mapped->kind == Map) refuse("holds any aggregator but another MapAgg");
    validate(*type.mapped, span);
  } else if (type.kind == TopK) {
    const std::span<const Field> fields = type.element.fields();
    if (type.capacity == 0) refuse("must keep at least one record");
    if (fields.empty() || fields.size() > most_top_fields) refuse(fmt::format("has 1 to {} fields", most_top_fields));
    check(fields.size() == type.descending.size(), "each field of a top-k has an order");
    for (const Field& field : fields) {
      if (std::ranges::count(fields, field.name, &Field::name) > 1) {
        refuse(fmt::format("has two fields named '{}'", field.name));
      }
    }
  }
}

ExprPtr make_operand(const AggregatorType& type, ExprPtr value, std::optional<Span> span) {
  const Type entry = type.input_type();
  if (type.kind > AggregatorKind::Avg && is_list_of_entries(value->type, entry)) {
    const Type& given = value->type.element();
    if (given == entry || value->type == type.result_type()) return value;
    return coerce_by_value(std::move(value), Type::list(entry), span);
  }
  if (type.kind != AggregatorKind::Map || value->type.id() != TypeId::Record) {
    return coerce(std::move(value), entry, span);
  }
  return coerce_record(value, entry, span, [&](ExprPtr field, std::size_t place) {
    return place == 0 ? make_key(type, std::move(field), span) : make_operand(*type.mapped, std::move(field), span);
  });
}

ExprPtr make_key(const AggregatorType& type, ExprPtr value, std::optional<Span> span) {
  return coerce(std::move(value), type.element.with_not_null(false), span);
}

}  // namespace sheaf::procedure
