#include "procedure/kernel/state.h"

#include <algorithm>

#include "procedure/kernel/variables.h"

namespace sheaf::procedure {
namespace {

/// The value of a `make_operand` as a vector. Its type is no longer known, but follows from its shape.
Type operand_type(const AggregatorType& type, const Value& operand) {
  Type entry = type.input_type();
  if (type.kind == AggregatorKind::Map) {
    const bool is_list = operand.type_id() == TypeId::List;
    Type mapped = type.mapped->input_type();
    for (const Value& item : is_list ? operand.as<List>() : List{operand}) {
      if (item.is_null() || item.as<Record>()[1].second.is_null()) continue;
      mapped = operand_type(*type.mapped, item.as<Record>()[1].second);
    }
    entry = Type::record({entry.fields()[0], {"value", std::move(mapped)}});
    return is_list ? Type::list(std::move(entry)) : entry;
  }
  if (operand.type_id() != TypeId::List || entry.id() == TypeId::Any) return entry;
  const auto depth = [](Type nested) {
    std::size_t lists = 0;
    for (; nested.id() == TypeId::List; nested = Type(nested.element())) ++lists;
    return lists;
  };
  return depth(operand.type()) > depth(entry) ? Type::list(std::move(entry)) : entry;
}

Word plain_word(const Value& value) {
  return value.type_id() == TypeId::Float64 ? to_word(value.as<double>()) : word_of(value);
}

VectorPtr as_operand(const AggregatorType& type, const Value& operand) {
  return make_constant(operand_type(type, operand), operand, 1);
}

}  // namespace

State::State(Environment environment) : variables_(std::make_unique<Variables>(std::move(environment))) {}

State::~State() = default;

void State::set_scalar(ScalarId scalar, Value value) {
  ScalarVariable& variable = variables_->scalar(scalar);
  variable.value = std::move(value);
  variable.vector.forget();
}

const Value& State::scalar(ScalarId scalar) const { return variables_->scalar(scalar).value; }

void State::declare(AggregatorId aggregator, const AggregatorType& type, bool per_node, const Value& start,
                    std::optional<Span> span) {
  AggregatorVariable& variable = variables_->aggregator(aggregator);
  const Cell cells = per_node ? variables_->topology.size() : 1;
  if (!variable.codec) variable.codec = std::make_unique<EntryCodec>(type);
  variable.per_node = per_node;
  variable.current.reset();
  variable.thaw();
  if (type.kind > AggregatorKind::Avg) {
    variable.current = make_collection_aggregator(*variable.codec, cells);
    return;
  }
  Word word = 0;
  if (type.is_plain()) {
    if (start.is_null()) throw Error(status::null_not_allowed, type.to_string() + " cannot start as null", span);
    word = plain_word(start);
  }
  variable.current = make_plain_aggregator(type, cells, word, variables_->environment.work);
}

void State::update(Action action, AggregatorId aggregator, const Value& operand, std::optional<Span> span,
                   std::optional<ElementId> node) {
  AggregatorVariable& variable = variables_->aggregator(aggregator);
  const Selection one = Selection::all(1);
  Cell cell = 0;
  if (node) {
    try {
      variables_->topology.find_cells(make_constant(TypeId::Int64, static_cast<Word>(*node), 1), one, &cell);
    } catch (const Error& error) {
      throw located(error, span);
    }
  }
  if (variable.type().is_plain() && !operand.is_null()) {
    const Word word = plain_word(operand);
    const Updates updates{.cells = {.first = cell}, .words = &word, .count = 1};
    action == Action::Assign ? variable.current->assign(updates) : variable.current->combine(updates);
  } else {
    EntryCodec::Room room;
    variable.update(action, as_operand(variable.type(), operand), one, {.first = cell}, room, span);
  }
  variable.thaw();
}

void State::clear_set(SetId set) { variables_->set(set).clear(); }

void State::assign_set(SetId set, SetId other, bool adds) {
  if (set == other) return;
  if (!adds) clear_set(set);
  variables_->set(set).add(variables_->set(other));
}

void State::add_to_set(SetId set, const VectorPtr& nodes) {
  Array<Cell> cells(nodes->size);
  const Selection present = variables_->topology.find_cells(nodes, Selection::all(nodes->size), cells.data());
  Array<Cell> room;
  variables_->set(set).add({Cells{.list = cells.data()}.at(present, room).list, present.size()});
}

VectorPtr State::members(SetId set) const {
  const Topology& topology = variables_->topology;
  const std::span<const Cell> listed = variables_->set(set).list();
  Array<Cell> cells(listed.begin(), listed.end());
  if (!std::ranges::is_sorted(cells)) std::ranges::sort(cells);
  const MutableVectorPtr nodes = make_flat(TypeId::Node, static_cast<Row>(cells.size()));
  TableId table = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    while (cells[i] - topology.first(table) >= topology.rows(table)) ++table;
    nodes->data<ElementId>()[i] = element_id(table, cells[i] - topology.first(table));
  }
  return nodes;
}

ExprPtr State::resolve(const ExprPtr& expr) { return variables_->resolve(expr); }

}  // namespace sheaf::procedure
