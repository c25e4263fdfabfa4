#include "store/assignments.h"

#include <fmt/format.h>

#include "vector/builder.h"
#include "vector/conform.h"
#include "vector/conversion.h"
#include "vector/exact_value.h"

namespace sheaf {
namespace {

/// As a column of `type` gives it back, with every field of a record and in their order, so that it compares by bytes.
Value as_read(const Value& value, const Type& type) {
  VectorBuilder builder(type);
  builder.append(value);
  return value_at(*builder.finish(), 0);
}

}  // namespace

void BadRows::add(std::size_t row, Error error) const {
  if (result_ == nullptr) throw std::move(error);
  if (std::exchange(result_->outcomes[row], RowOutcome::Rejected) == RowOutcome::Rejected) return;
  result_->rejected.push_back({.row = static_cast<Row>(row), .error = std::move(error)});
}

Error not_null_error(const PropertyColumn& column, std::string_view elements) {
  return {status::graph_type_violation, fmt::format("the property '{}' of {} is NOT NULL", column.name, elements)};
}

std::uint64_t set_label(LayerEditor& editor, TableRef table, std::span<const ElementId> elements,
                        const std::string& label, bool present) {
  const bool is_usual = editor.definition(table).has_label(label) == present;
  std::optional<ColumnId> column = editor.definition(table).find_label_column(label);
  if (elements.empty() || (is_usual && !column)) return 0;
  if (!column) {
    if (editor.state().definitions().closed) {
      throw Error(status::graph_type_violation,
                  fmt::format("the graph's type does not let {} {} the label {}",
                              describe_elements(table.kind, editor.definition(table).labels), present ? "gain" : "lose",
                              label));
    }
    TableChange change = TableChange::of(editor.state().definitions(), table.kind, table.id);
    column = change.columns.size();
    change.columns.push_back(
        {.definition = {.name = label, .type = TypeId::Bool, .is_label = true}, .from = std::nullopt});
    editor.define(change);
  }
  const Cell cell = is_usual ? Cell{} : Cell{.type = TypeId::Bool, .size = 0, .bits = present ? 1U : 0U};
  const Cells old = editor.state().read_cells(table.kind, table.id, *column, elements);
  Array<Row> rows;
  for (std::size_t at = 0; at < elements.size(); ++at) {
    if (old[at] != cell) rows.push_back(row_of(elements[at]));
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  for (const Row row : rows) editor.set(table, *column, row, cell);
  return rows.size();
}

Array<Row> find_stored_cells(const VersionState& state, TableId table, Row count,
                             const std::function<Cell(std::size_t, Row)>& cell_of) {
  Array<Row> found(count, no_row);
  if (state.stored->data().nodes[table].index.rows == 0) return found;
  const NodeTable& nodes = state.definitions().nodes[table];
  boost::container::small_vector<VectorPtr, 2> key;
  Array<Cell> cells(count);
  Selection present = Selection::all(count);
  for (const ColumnId column : nodes.key) {
    for (Row index = 0; index < count; ++index) cells[index] = cell_of(key.size(), index);
    key.push_back(vector_of_cells(nodes.columns[column].type, cells));
    present = not_null(key.back(), present);
  }
  state.find_stored_keys(table, {key.data(), key.size()}, present, found.data());
  return found;
}

Assignments::Assignments(LayerEditor& editor, TableRef table, std::span<const PropertyValues> properties,
                         const Selection& rows, BadRows bad)
    : editor_(editor), table_(table), bad_(bad) {
  given_.reserve(properties.size());
  for (const auto& [name, values] : properties) {
    given_.push_back(
        {.name = name, .column = definition().find_column(name), .type = values->type, .cells = Cells(values, rows)});
    check(given_.back(), rows);
  }
  for (ColumnId column = 0; column < definition().columns.size(); ++column) {
    const PropertyColumn& own = definition().columns[column];
    if (is_given(column)) continue;
    if (!own.default_value.is_null()) {
      defaults_.push_back({.column = column, .cell = heap_.keep(as_read(own.default_value, own.type))});
    } else if (is_required(column) && !missing_) {
      missing_ = column;
    }
  }
}

bool Assignments::is_key(ColumnId column) const {
  return table_.kind == TypeId::Node &&
         std::ranges::contains(editor_.state().definitions().nodes[table_.id].key, column);
}

bool Assignments::is_given(ColumnId column) const {
  return std::ranges::any_of(given_, [&](const Given& given) { return given.column == column; });
}

bool Assignments::is_required(ColumnId column) const { return definition().columns[column].not_null || is_key(column); }

Error Assignments::null_error(ColumnId column) const {
  const std::string& name = definition().columns[column].name;
  if (is_key(column))
    return {status::key_violation, fmt::format("the key '{}' of {} cannot be null", name, describe())};
  return not_null_error(definition().columns[column], describe());
}

void Assignments::check_declared(const Given& given, const Selection& rows) const {
  if (!editor_.state().definitions().closed) return;
  rows.for_each([&](std::size_t row) {
    if (given.cells[row].is_null()) return;
    std::vector<std::string> names;
    for (const PropertyColumn& column : definition().columns) names.push_back(column.name);
    bad_.add(row, {status::graph_type_violation,
                   fmt::format("the graph's type has no property '{}' for {}", given.name, describe()), std::nullopt,
                   suggest_nearest(given.name, names)});
  });
}

void Assignments::check(Given& given, const Selection& rows) const {
  if (!given.column) return check_declared(given, rows);
  const bool key = is_key(*given.column);
  const bool required = is_required(*given.column);
  Type type = definition().columns[*given.column].type;
  const bool closed = editor_.state().definitions().closed;
  const bool constrained = is_constrained(type);
  const bool converts = (key || closed) && (constrained || (type != given.type && type != TypeId::Any));
  if (!converts && !required) return;
  rows.for_each([&](std::size_t row) {
    const Cell cell = given.cells[row];
    if (cell.is_null() && required) bad_.add(row, null_error(*given.column));
    if (cell.is_null() || !converts) return;
    // An empty load left it open.
    if (key && type == TypeId::Null && !cell.is_nested()) type = cell.value().type();
    if (cell.type == type.id() && !cell.is_nested() && !constrained && cell.type != TypeId::Decimal) return;
    const Value value = cell.value();
    const auto converted = convert(value, type, Conversion::Assign);
    // Nobody declared the type of an open graph's key, so nobody asked for rounding.
    const bool fits = converted && (closed || *converted == value);
    given.cells.replace(row, fits ? as_read(*converted, type) : Value());
    if (fits) return;
    bad_.add(row, {closed ? status::graph_type_violation : status::key_violation,
                   fmt::format("{} does not fit {}, the type of the {} '{}' of {}", show_value(value), type.to_string(),
                               key ? "key" : "property", given.name, describe())});
  });
  if (converts) given.type = type;
}

Cell Assignments::cell(std::string_view name, std::size_t input) const {
  for (const Given& given : given_) {
    if (given.name == name) return given.cells[input];
  }
  for (const auto& [column, cell] : defaults_) {
    if (definition().columns[column].name == name) return cell;
  }
  return {};
}

Cell Assignments::cell_as_read(std::string_view name, std::size_t input) {
  const auto given = std::ranges::find(given_, name, &Given::name);
  return given != given_.end() && given->cells[input].is_nested() ? make_room(*given, input) : cell(name, input);
}

bool Assignments::is_complete(std::size_t input) const {
  if (missing_) bad_.add(input, null_error(*missing_));
  return !missing_;
}

void Assignments::grow(Given& given, const Type& type) {
  TableChange change = TableChange::of(editor_.state().definitions(), table_.kind, table_.id);
  if (!given.column) {
    given.column = change.columns.size();
    change.columns.push_back({.definition = {.name = std::string(given.name)}, .from = std::nullopt});
  }
  change.columns[*given.column].definition.type = type;
  editor_.define(change);
}

/// The cell to write, for which the column now exists, unless it is null, and has the type.
Cell Assignments::make_room(Given& given, std::size_t input) {
  const Cell& cell = given.cells[input];
  if (cell.is_null()) return cell;
  static const Type none;
  const Type& held = given.column ? definition().columns[*given.column].type : none;
  const bool is_plain = cell.type != TypeId::Decimal && !is_constrained(held);
  if (!cell.is_nested() && (held.id() == TypeId::Any || (held.id() == cell.type && is_plain))) return cell;
  if (held == given.type && held.id() != TypeId::Any && is_plain) return cell;
  const Value value = cell.value();
  if (editor_.state().definitions().closed) return cell.is_nested() ? heap_.keep(as_read(value, held)) : cell;
  // A new column takes the type of what is given, and an old one grows only as far as the value needs.
  const bool takes_given = held.id() == TypeId::Null && given.type.id() == cell.type && is_constrained(given.type);
  Type type = takes_given ? given.type.with_not_null(false) : held;
  const bool fits = conforms(value, type);
  if (!fits) type = common_type(held, value.type());
  if (type != held) grow(given, type);
  if (!cell.is_nested() && (type.id() == cell.type || type.id() == TypeId::Any)) return cell;
  // An integer may fit a type of the other exact family.
  return heap_.keep(as_read(fits ? cast_value(value, type) : value, type));
}

void Assignments::fill(std::size_t input, Row row) {
  for (Given& given : given_) {
    if (const Cell cell = make_room(given, input); !cell.is_null()) editor_.set(table_, *given.column, row, cell);
  }
  for (const auto& [column, cell] : defaults_) editor_.set(table_, column, row, cell);
}

template <class CellOf>
std::uint64_t Assignments::update_column(ColumnId column, const Updates& updates, RowOutcome* outcomes,
                                         CellOf cell_of) {
  const Cells old = editor_.state().read_cells(table_.kind, table_.id, column, updates.elements);
  const bool key = is_key(column);
  // An element may repeat, and then what was read of it may be out of date.
  const bool may_repeat = std::ranges::adjacent_find(updates.elements, std::greater_equal()) != updates.elements.end();
  const Row stored = stored_rows(*editor_.state().stored->data().table(table_.kind, table_.id).columns[column]);
  std::uint64_t changed = 0;
  for (std::size_t i = 0; i < updates.inputs.size(); ++i) {
    const Row row = row_of(updates.elements[i]);
    const Cell cell = cell_of(updates.inputs[i]);
    Cell current = old[i];
    if (may_repeat && changed > 0) {
      const Patch* patch = editor_.layer(table_).columns[column]->patches.find(row);
      if (patch != nullptr || row >= stored) current = patch != nullptr ? patch->cell : Cell{};
    }
    if (cell == current && cell.size == current.size) continue;  // The offset of a zoned value counts here.
    if (cell.is_null() && is_required(column)) throw null_error(column);
    if (key && !keyless_.contains(row)) {
      keyless_.set(row, true);
      editor_.drop_key(table_.id, row);
    }
    editor_.set(table_, column, row, cell);
    ++changed;
    if (outcomes != nullptr && outcomes[updates.inputs[i]] == RowOutcome::Unchanged) {
      outcomes[updates.inputs[i]] = RowOutcome::Updated;
    }
  }
  return changed;
}

std::uint64_t Assignments::update(const Updates& updates, Others others, RowOutcome* outcomes) {
  if (updates.inputs.empty()) return 0;
  if (!std::ranges::is_sorted(updates.elements)) {
    // In the order of the rows, patches are near each other. The updates of one element keep their order.
    Array<std::pair<ElementId, Row>> order;
    for (Row i = 0; i < updates.elements.size(); ++i) order.emplace_back(updates.elements[i], i);
    std::ranges::sort(order);
    Updates sorted;
    for (const auto& [element, i] : order) sorted.add(updates.inputs[i], element);
    return update(sorted, others, outcomes);
  }
  std::uint64_t changed = 0;
  for (Given& given : given_) {
    for (std::size_t i = 0; !given.column && i < updates.inputs.size(); ++i) make_room(given, updates.inputs[i]);
    if (!given.column) continue;
    changed += update_column(*given.column, updates, outcomes, [&](Row input) { return make_room(given, input); });
  }
  for (ColumnId column = 0; others != Others::Keep && column < definition().columns.size(); ++column) {
    if (is_given(column) || definition().columns[column].is_label) continue;
    const auto own = std::ranges::find(defaults_, column, &Default::column);
    const Cell cell = others == Others::Default && own != defaults_.end() ? own->cell : Cell{};
    changed += update_column(column, updates, outcomes, [&](Row /*input*/) { return cell; });
  }
  if (!keyless_.words().empty()) restore_keys();
  return changed;
}

void Assignments::restore_keys() {
  Array<ElementId> nodes;
  for (Row row = keyless_.next(0); row != no_row; row = keyless_.next(row + 1)) nodes.push_back(row);
  keyless_ = {};
  const VersionState& state = editor_.state();
  const NodeTable& table = state.definitions().nodes[table_.id];
  std::vector<Cells> columns;
  for (const ColumnId column : table.key) columns.push_back(state.read_cells(TypeId::Node, table_.id, column, nodes));
  const Array<Row> stored = find_stored_cells(state, table_.id, static_cast<Row>(nodes.size()),
                                              [&](std::size_t part, Row index) { return columns[part][index]; });
  std::vector<Cell> key(columns.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (std::size_t part = 0; part < key.size(); ++part) key[part] = columns[part][index];
    if (stored[index] != no_row || state.find_layer_key(table_.id, key) != no_row) {
      throw Error(status::key_violation, fmt::format("{} is already stored", describe_key(table, key)));
    }
    editor_.add_key(table_.id, row_of(nodes[index]));
  }
}

}  // namespace sheaf
