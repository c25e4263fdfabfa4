#include "lake/arrow_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "lake/bad_rows.h"
#include "lake/convert.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

std::string_view name_of(const ArrowSchema& field) { return field.name == nullptr ? "" : field.name; }

bool holds_text(const Type& type) {
  return type.id() == TypeId::List ? holds_text(type.element()) : type.id() == TypeId::String;
}

/// Dataframe libraries write an integer column as floats once it has a null, so the two make one numeric column.
Type type_for_both(const Type& left, const Type& right) {
  const auto is = [&](TypeId one, TypeId other) { return left.id() == one && right.id() == other; };
  return is(TypeId::Int64, TypeId::Float64) || is(TypeId::Float64, TypeId::Int64) ? TypeId::Float64
                                                                                  : common_type(left, right);
}

}  // namespace

ArrowColumnReader::ArrowColumnReader(const ArrowSchema& field, std::optional<Type> declared,
                                     std::optional<Type> requested, std::string input)
    : input_(std::move(input)), column_(name_of(field)) {
  const std::optional<Type>& wanted = requested && *requested != Type(TypeId::Any) ? requested : declared;
  try {
    importer_ = ArrowImporter::create(field, wanted && holds_text(*wanted));
  } catch (const Error& error) {
    throw Error(error.gqlstatus(), fmt::format("{}, column '{}': {}", input_, column_, error.message()), std::nullopt,
                error.hint());
  }
  read_as_ = wanted.value_or(importer_->type());
  type_ = requested.value_or(read_as_);
}

VectorPtr ArrowColumnReader::read(const ArrowRows& rows, std::uint64_t first_row, std::vector<BadRow>* bad_rows) const {
  const auto read = [&](Row first, Row count) -> std::expected<VectorPtr, std::string> {
    try {
      const ArrowRows range{rows.array, rows.begin + first, count, rows.owner};
      return convert_exactly(convert_exactly(importer_->read(range), read_as_), type_);
    } catch (const BadValue& bad) {
      std::string reason = fmt::format("column '{}': {}", column_, bad.problem);
      if (bad_rows != nullptr) return std::unexpected(std::move(reason));
      throw Error(bad.gqlstatus, fmt::format("{} row {}, {}", input_, first_row + bad.row + 1, reason), std::nullopt,
                  bad.hint);
    }
  };
  if (auto all = read(0, rows.size)) return *std::move(all);
  return read_around_bad_rows(rows.size, read, type_, *bad_rows);
}

ArrowColumns::ArrowColumns(std::vector<Input> inputs, const ReadOptions& options, std::string_view source)
    : inputs_(std::move(inputs)) {
  std::unordered_map<std::string, std::size_t> by_name;
  for (const auto& [input, schema] : inputs_) {
    auto& fields = fields_.emplace_back();
    for (std::size_t field = 0; std::cmp_less(field, schema->n_children); ++field) {
      HeaderCell cell = parse_header_cell(name_of(*schema->children[field]));
      const std::size_t column = by_name.try_emplace(cell.column.name, cells_.size()).first->second;
      if (column == cells_.size()) cells_.push_back(cell);
      fields.resize(cells_.size());
      if (fields[column] && cell.column.role != ColumnRole::Ignored) {
        throw Error(status::data_exception, fmt::format("{} has two columns named '{}'", input, cell.column.name));
      }
      const HeaderCell& known = cells_[column];
      if (known.type != cell.type || known.column.role != cell.column.role ||
          known.column.id_space != cell.column.id_space) {
        throw Error(status::data_exception,
                    fmt::format("{} declares column '{}' differently from an earlier file", input, cell.column.name));
      }
      fields[column] = field;
    }
  }
  apply_types_option(options, cells_, source);
  for (const HeaderCell& cell : cells_) columns_.push_back(cell.column);
}

std::optional<std::size_t> ArrowColumns::field(std::size_t input, std::size_t column) const {
  return column < fields_[input].size() ? fields_[input][column] : std::nullopt;
}

std::vector<Type> ArrowColumns::types(std::span<const ColumnRequest> requests) const {
  std::vector<Type> types;
  for (const ColumnRequest& request : requests) {
    Type& type = types.emplace_back();
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      if (const auto column = reader(input, request)) type = type_for_both(type, column->type());
    }
  }
  return types;
}

std::optional<ArrowColumnReader> ArrowColumns::reader(std::size_t input, const ColumnRequest& request) const {
  return field(input, request.column).transform([&](std::size_t index) {
    return ArrowColumnReader(*inputs_[input].schema->children[index], declared_type(request.column), request.type,
                             inputs_[input].name);
  });
}

}  // namespace sheaf
