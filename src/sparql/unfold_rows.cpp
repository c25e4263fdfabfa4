#include "sparql/unfold_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "graph/element_functions.h"
#include "lake/memory_table.h"
#include "plan/plan.h"
#include "rdf/mint.h"
#include "vector/scalar_text.h"

namespace sheaf::sparql {
namespace {

std::size_t place_among(std::vector<ExprPtr>& known, const ExprPtr& value) {
  const auto found = std::ranges::find_if(known, [&](const ExprPtr& other) { return same_expr(*other, *value); });
  const auto place = static_cast<std::size_t>(found - known.begin());
  if (place == known.size()) known.push_back(value);
  return place;
}

class FirstRows final : public lake::Table {
 public:
  FirstRows(lake::TablePtr whole, Row count)
      : Table(whole->name(), {whole->columns().begin(), whole->columns().end()}, count), whole_(std::move(whole)) {}

  [[nodiscard]] bool may_have_holes() const override { return whole_->may_have_holes(); }
  [[nodiscard]] Row holes() const override { return rows() - live_rows({0, rows()}).size(); }
  [[nodiscard]] Selection without_holes(const ElementRows& rows) const override { return whole_->without_holes(rows); }
  [[nodiscard]] VectorPtr read(ColumnId column, const ElementRows& rows) const override {
    return whole_->read(column, rows);
  }
  [[nodiscard]] VectorPtr read_once(ColumnId column, lake::RowRange range) const override {
    return whole_->read_once(column, range);
  }
  [[nodiscard]] std::vector<lake::RowRange> parts() const override {
    std::vector<lake::RowRange> parts = whole_->parts();
    std::erase_if(parts, [&](const lake::RowRange& part) { return part.begin >= rows(); });
    parts.back().end = rows();
    return parts;
  }
  [[nodiscard]] std::vector<lake::Block> blocks(ColumnId column, lake::Grain grain,
                                                lake::RowRange within) const override {
    std::vector<lake::Block> blocks = whole_->blocks(column, grain, within);
    std::erase_if(blocks, [&](const lake::Block& block) { return block.rows.begin >= rows(); });
    if (!blocks.empty() && blocks.back().rows.end > rows()) {
      blocks.back().rows.end = rows();
      if (blocks.back().bounds.nulls != 0) blocks.back().bounds.nulls.reset();
    }
    return blocks;
  }
  [[nodiscard]] ColumnStatistics statistics(ColumnId column) const override {
    ColumnStatistics statistics = whole_->statistics(column);
    statistics.nulls = statistics.nulls * rows() / whole_->rows();
    statistics.distinct = std::min<std::uint64_t>(statistics.distinct, rows());
    return statistics;
  }
  [[nodiscard]] lake::ReadCounters counters() const override { return whole_->counters(); }
  [[nodiscard]] Place place(Row row) const override { return whole_->place(row); }

 private:
  lake::TablePtr whole_;
};

}  // namespace

bool same_relation(const Relation& left, const Relation& right) {
  if (left.table != right.table) return false;
  return left.filter == right.filter || (left.filter && right.filter && same_expr(*left.filter, *right.filter));
}

Relation where(Relation rows, std::span<const ExprPtr> conditions) {
  std::vector<ExprPtr> all;
  if (rows.filter) all.push_back(rows.filter);
  for (const ExprPtr& condition : conditions) place_among(all, condition);
  if (!all.empty()) rows.filter = make_form(ExprKind::And, std::move(all));
  return rows;
}

void require_value(const Relation& rows, const ExprPtr& value, std::vector<ExprPtr>& conditions) {
  std::vector<ExprPtr> sources;
  rdf::add_null_sources(value, sources);
  for (const ExprPtr& source : sources) {
    if (source->kind == ExprKind::Column && rows.table->bounds(source->index).nulls == 0) continue;
    place_among(conditions, make_call("not", {make_call("is_null", {source})}));
  }
}

void TableKey::add(std::string_view text) { fmt::format_to(std::back_inserter(text_), "{}:{}", text.size(), text); }

void TableKey::add(const ExprPtr& expr) {
  if (!expr) return add(std::string_view("none"));
  std::string head =
      fmt::format("{} {} {} {} ", static_cast<int>(expr->kind), expr->index, expr->type.to_string(), expr->name);
  if (expr->kind == ExprKind::Constant) append_literal(head, expr->value);
  add(head);
  add(expr->arguments);
}

void TableKey::add(std::span<const ExprPtr> exprs) {
  text_ += '(';
  for (const ExprPtr& expr : exprs) add(expr);
  text_ += ')';
}

void TableKey::add(const Relation& rows) {
  add(std::to_string(rows.table->version()));
  add(rows.filter);
  if (!std::ranges::contains(sources_, rows.table)) sources_.push_back(rows.table);
}

void TableKey::add(const rdf::Shape& shape) {
  add(shape.header);
  for (const std::string& piece : shape.pieces) add(piece);
  text_ += shape.escapes ? '%' : ' ';
  add(shape.values);
}

bool Lake::is_unique(const Relation& rows, std::span<const ExprPtr> key) const {
  if (rows.table->rows() <= 1) return true;
  std::vector<ExprPtr> parts;
  for (const ExprPtr& value : key) place_among(parts, value);
  return workspace.is_unique(rows, parts, work);
}

Relation Lake::distinct(const Relation& rows, std::span<ExprPtr* const> values) const {
  std::vector<ExprPtr> columns;
  for (const ExprPtr* value : values) place_among(columns, *value);
  if (is_unique(rows, columns)) return rows;
  TableKey key("distinct");
  key.add(rows);
  key.add(columns);
  const lake::TablePtr table = derive(*this, key, [&](RowGraph& graph, logical::Query& query) {
    const Place place = graph.add_place(rows, "row");
    logical::Match match{.nodes = {{place.slot, {place.table}}}};
    std::vector<ExprPtr> read;
    for (const ExprPtr& column : columns) {
      require_value(rows, column, match.predicates);
      read.push_back(graph.read(place, column));
    }
    for (ExprPtr& predicate : match.predicates) predicate = graph.read(place, predicate);
    query.clauses.emplace_back(std::move(match));
    output_distinct(graph, query, read);
  });
  for (ExprPtr* value : values) *value = virt::column_of(*table, static_cast<ColumnId>(place_among(columns, *value)));
  return {.table = table};
}

lake::TablePtr Lake::first_rows(const lake::TablePtr& table, Row count) const {
  return workspace.derived(fmt::format("first {} of {}", count, table->version()),
                           [&] { return std::make_shared<FirstRows>(table, count); });
}

Slot RowGraph::add_slot(std::string name, Type type) {
  query_.slots.push_back({.name = std::move(name), .type = std::move(type)});
  return static_cast<Slot>(query_.slots.size() - 1);
}

ExprPtr RowGraph::column(Slot slot) const {
  return make_column(slot, query_.slots[slot].type, query_.slots[slot].name);
}

TableId RowGraph::add_table(virt::NodeModel nodes) {
  const auto id = static_cast<TableId>(model_.nodes.size());
  // A table's name is a location in quotes. EXPLAIN shows the last part of it.
  const std::string& name = nodes.rows.table->name();
  std::string label = name.substr(name.rfind('/') + 1);
  std::erase(label, '\'');
  nodes.labels = {std::move(label)};
  NodeTable& table = schema_.nodes.emplace_back();
  table.labels = nodes.labels;
  table.rows = nodes.rows.table->rows();
  table.key = nodes.key;
  std::vector<virt::Property> properties = std::exchange(nodes.properties, {});
  model_.nodes.push_back(std::move(nodes));
  for (virt::Property& property : properties) add_property(id, std::move(property.name), std::move(property.value));
  return id;
}

TableId RowGraph::add_table(virt::EdgeModel edges) {
  edges.labels = {"join"};
  EdgeTable& table = schema_.edges.emplace_back();
  table.labels = edges.labels;
  table.rows = edges.rows.table->rows();
  table.source = edges.source.nodes;
  table.destination = edges.destination.nodes;
  model_.edges.push_back(std::move(edges));
  return static_cast<TableId>(model_.edges.size() - 1);
}

void RowGraph::add_property(TableId table, std::string name, ExprPtr value) {
  schema_.nodes[table].columns.push_back({.name = name, .type = value->type});
  model_.nodes[table].properties.push_back({.name = std::move(name), .value = std::move(value)});
}

ExprPtr RowGraph::property(Slot node, const TableSet& tables, const std::string& name) const {
  return make_property(column(node), name, tables, schema_);
}

Place RowGraph::add_place(const Relation& rows, std::string name) {
  auto found = std::ranges::find_if(shared_, [&](TableId id) { return same_relation(model_.nodes[id].rows, rows); });
  if (found == shared_.end()) found = shared_.insert(found, add_table(virt::NodeModel{.rows = rows}));
  return {.slot = add_slot(std::move(name), TypeId::Node), .table = *found, .rows = rows};
}

ExprPtr RowGraph::read(const Place& place, const ExprPtr& value) {
  return rewrite(value, [&](const ExprPtr& part) -> ExprPtr {
    if (part->kind != ExprKind::Column) return nullptr;
    const std::string& name = place.rows.table->columns()[part->index].name;
    if (!schema_.nodes[place.table].find_column(name)) add_property(place.table, name, part);
    return property(place.slot, {place.table}, name);
  });
}

rdf::Shape RowGraph::read(const Place& place, const rdf::Shape& shape) {
  std::vector<ExprPtr> values;
  for (const ExprPtr& value : shape.values) values.push_back(read(place, value));
  return shape.over(std::move(values));
}

void RowGraph::offer_key(const Place& place, std::span<const ExprPtr> values) {
  const auto qualifies = [&](const ExprPtr& value) {
    return value->kind == ExprKind::Column && place.rows.table->bounds(value->index).nulls == 0;
  };
  std::vector<ColumnId>& key = model_.nodes[place.table].key;
  if (!key.empty() || values.empty() || !std::ranges::all_of(values, qualifies) ||
      !lake_.is_unique(place.rows, values)) {
    return;
  }
  for (const ExprPtr& value : values) {
    const std::string name = read(place, value)->name;
    const std::vector<PropertyColumn>& columns = schema_.nodes[place.table].columns;
    const auto column =
        static_cast<ColumnId>(std::ranges::find(columns, name, &PropertyColumn::name) - columns.begin());
    if (!std::ranges::contains(key, column)) key.push_back(column);
  }
}

void RowGraph::add_edge(logical::Match& match, const Place& child, std::vector<ExprPtr> child_keys, const Place& parent,
                        std::vector<ExprPtr> parent_keys, const ExprPtr& order) {
  using How = virt::EndModel::Match;
  virt::EndModel end{.match = order ? How::Least : How::Every,
                     .nodes = parent.table,
                     .child = std::move(child_keys),
                     .parent = std::move(parent_keys)};
  if (order) end.order = {order};
  const TableId table =
      add_table(virt::EdgeModel{.rows = child.rows, .source = {.nodes = child.table}, .destination = std::move(end)});
  match.edges.push_back(
      {.slot = add_slot("", TypeId::Edge), .source = child.slot, .destination = parent.slot, .tables = {table}});
}

void RowGraph::join(logical::Match& match, const Place& child, std::span<const ExprPtr> child_keys, const Place& parent,
                    std::span<const ExprPtr> parent_keys) {
  const auto listed = [](std::span<const ExprPtr> keys) { return std::vector(keys.begin(), keys.end()); };
  if (child.slot != parent.slot && lake_.is_unique(parent.rows, parent_keys)) {
    add_edge(match, child, listed(child_keys), parent, listed(parent_keys));
  } else if (child.slot != parent.slot && lake_.is_unique(child.rows, child_keys)) {
    add_edge(match, parent, listed(parent_keys), child, listed(child_keys));
  } else {
    for (std::size_t i = 0; i < child_keys.size(); ++i) {
      match.predicates.push_back(make_call("=", {read(child, child_keys[i]), read(parent, parent_keys[i])}));
    }
  }
}

std::shared_ptr<const GraphSnapshot> RowGraph::finish() {
  return lake_.workspace.snapshot(std::move(model_), lake_.work);
}

std::vector<Chunk> RowGraph::run(Settings settings, bool has_effects) {
  const std::shared_ptr<const GraphSnapshot> graph = finish();
  const Plan plan = plan_query(query_, graph->schema(), settings, {.cautious = has_effects});
  try {
    return run_plan(plan, *graph, {}, lake_.work);
  } catch (const Error& error) {
    if (!plan.speculative || !error.gqlstatus().starts_with("22")) throw;
  }
  return run_plan(plan_query(query_, graph->schema(), settings, {.cautious = true}), *graph, {}, lake_.work);
}

lake::TablePtr derive(const Lake& lake, const TableKey& key,
                      const std::function<void(RowGraph&, logical::Query&)>& build) {
  const auto make = [&] {
    logical::Query query;
    RowGraph graph(lake, query);
    build(graph, query);
    std::vector<Field> fields;
    for (const logical::Output& output : query.outputs) {
      const bool is_taken = output.name.empty() || std::ranges::contains(fields, output.name, &Field::name);
      fields.push_back({is_taken ? fmt::format("#{}", fields.size()) : output.name, output.value->type});
    }
    return lake::make_memory_table("'derived'", std::move(fields), graph.run({.threads = lake.work.threads()}));
  };
  return lake.workspace.derived(key.text(), make, key.sources());
}

void output_distinct(RowGraph& graph, logical::Query& query, std::span<const ExprPtr> values) {
  logical::Aggregate aggregate;
  const auto add = [&](const ExprPtr& value) {
    const std::string name = value->kind == ExprKind::Call ? "" : value->name;
    const Slot slot = graph.add_slot(name, value->type);
    aggregate.keys.push_back({slot, value});
    query.outputs.push_back({name, graph.column(slot)});
  };
  std::ranges::for_each(values, add);
  // Without a key there would be a row even for no input.
  if (values.empty()) add(make_literal(true));
  query.clauses.emplace_back(std::move(aggregate));
}

std::vector<ExprPtr> append_union(RowGraph& graph, logical::Clauses& out,
                                  std::vector<logical::SetOperation::Arm> arms) {
  if (arms.size() == 1) {
    std::ranges::move(arms[0].body, std::back_inserter(out));
    return arms[0].values;
  }
  logical::SetOperation operation{.all = true, .arms = std::move(arms)};
  std::vector<ExprPtr> columns;
  for (const ExprPtr& value : operation.arms[0].values) {
    columns.push_back(graph.column(operation.columns.emplace_back(graph.add_slot("", value->type))));
  }
  out.emplace_back(std::move(operation));
  return columns;
}

}  // namespace sheaf::sparql
