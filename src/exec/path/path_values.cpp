#include "exec/path/path_values.h"

#include <utility>

#include "graph/path_building.h"
#include "vector/builder.h"

namespace sheaf::paths {
namespace {

/// The one element of each list, or null.
VectorPtr only_elements(const VectorPtr& elements, std::span<const Row> ends) {
  if (elements->size == ends.size()) return elements;
  VectorBuilder values(elements->type);
  Row begin = 0;
  for (const Row end : ends) {
    if (end == begin) values.append_nulls(1);
    if (end != begin) values.append(elements, Selection::range(begin, begin + 1));
    begin = end;
  }
  return values.finish();
}

}  // namespace

inline ElementId* PathValues::Lists::grow(std::size_t count) {
  constexpr std::size_t least_room = 256;
  if (size + count > elements.size()) elements.resize(std::max(2 * (size + count), least_room));
  size += static_cast<Row>(count);
  return elements.data() + size - count;
}

inline void PathValues::Lists::end_list(bool reversed) {
  if (reversed) std::reverse(elements.data() + (ends.empty() ? 0 : ends.back()), elements.data() + size);
  ends.push_back(size);
}

VectorPtr PathValues::Lists::take_elements(TypeId kind) {
  Array<ElementId> taken = std::exchange(elements, Array<ElementId>(size + (size / 8)));
  taken.resize(std::exchange(size, 0));
  return make_elements(kind, std::move(taken));
}

VectorPtr PathValues::Lists::finish(TypeId kind) {
  VectorPtr lists = make_lists(take_elements(kind), ends);
  ends.clear();
  return lists;
}

PathValues::PathValues(const Program& program, std::span<const Output> outputs) : program_(program) {
  for (const Output& output : outputs) {
    Column& column = columns_.emplace_back(&output);
    if (output.kind != Output::Kind::Element && output.kind != Output::Kind::SubPath) continue;
    for (const ProgramStep& step : program.steps) {
      auto& own = column.actions.emplace_back();
      std::ranges::copy_if(
          program.transitions[step.transition].actions, std::back_inserter(own), [&](const Action& action) {
            const bool binds = action.kind == Action::Kind::Bind && action.place != Action::Place::Nowhere;
            const bool delimits = action.kind == Action::Kind::Open || action.kind == Action::Kind::Close;
            return action.index == output.source && (output.kind == Output::Kind::Element ? binds : delimits);
          });
    }
  }
}

void PathValues::add(std::span<const Leg> legs) {
  nodes_ += legs.size();
  for (Column& column : columns_) {
    switch (column.output->kind) {
      case Output::Kind::Path:
        add_path(column, legs);
        break;
      case Output::Kind::Nodes:
        add_nodes(column, legs);
        break;
      case Output::Kind::Element:
        add_elements(column, legs);
        break;
      case Output::Kind::SubPath:
        add_sub_paths(column, legs);
        break;
      case Output::Kind::Length:
        *column.nodes.grow(1) = legs.size() - 1;
        break;
    }
  }
}

inline void PathValues::add_nodes(Column& column, std::span<const Leg> legs) const {
  std::ranges::transform(legs, column.nodes.grow(legs.size()), &Leg::node);
  column.nodes.end_list(program_.reversed);
}

void PathValues::add_path(Column& column, std::span<const Leg> legs) const {
  add_nodes(column, legs);
  std::ranges::transform(legs.subspan(1), column.edges.grow(legs.size() - 1),
                         [&](const Leg& leg) { return edge_of(program_, leg); });
  column.edges.end_list(program_.reversed);
}

void PathValues::add_elements(Column& column, std::span<const Leg> legs) const {
  for (std::size_t i = 0; i < legs.size(); ++i) {
    for (const Action& action : column.actions[legs[i].step]) {
      const bool is_edge = action.place == Action::Place::Edge;
      *column.nodes.grow(1) = is_edge ? edge_of(program_, legs[i]) : legs[position_of(action, i)].node;
    }
  }
  column.nodes.end_list(program_.reversed);
}

void PathValues::add_sub_paths(Column& column, std::span<const Leg> legs) const {
  std::vector<std::span<const Leg>> parts;
  std::size_t first = 0;
  for (std::size_t i = 0; i < legs.size(); ++i) {
    for (const Action& action : column.actions[legs[i].step]) {
      if (action.kind == Action::Kind::Open) first = position_of(action, i);
      if (action.kind == Action::Kind::Close) parts.push_back(legs.subspan(first, position_of(action, i) + 1 - first));
    }
  }
  if (program_.reversed) std::ranges::reverse(parts);
  for (const std::span<const Leg> part : parts) add_path(column, part);
  column.path_ends.push_back(static_cast<Row>(column.nodes.ends.size()));
}

VectorPtr PathValues::finish(Column& column) {
  const Type& type = column.output->column.type;
  const bool is_list = type.id() == TypeId::List;
  if (column.output->kind == Output::Kind::Length) {
    return column.nodes.take_elements(TypeId::Int64);
  }
  if (column.output->kind == Output::Kind::Element || column.output->kind == Output::Kind::Nodes) {
    if (is_list) return column.nodes.finish(type.element().id());
    return only_elements(column.nodes.take_elements(type.id()), std::exchange(column.nodes.ends, {}));
  }
  VectorPtr paths = make_paths(column.nodes.finish(TypeId::Node), column.edges.finish(TypeId::Edge));
  if (column.output->kind == Output::Kind::Path) return paths;
  const Array<Row> ends = std::exchange(column.path_ends, {});
  return is_list ? make_lists(std::move(paths), ends) : only_elements(paths, ends);
}

std::vector<VectorPtr> PathValues::finish() {
  nodes_ = 0;
  std::vector<VectorPtr> vectors;
  for (Column& column : columns_) vectors.push_back(finish(column));
  return vectors;
}

}  // namespace sheaf::paths
