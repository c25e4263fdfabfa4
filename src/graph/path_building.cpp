#include "graph/path_building.h"

#include <algorithm>

namespace sheaf {
namespace {

/// The nodes or the edges that an argument adds to a path.
class Elements {
 public:
  Elements(const VectorPtr& argument, const Selection& rows, TypeId kind)
      : values_(decode(argument, rows)), kind_(kind) {}

  [[nodiscard]] std::span<const ElementId> at(std::size_t row) const {
    const TypeId id = values_.base->type.id();
    if (id != TypeId::Path) return {&values_.at<ElementId>(row), id == kind_ ? 1U : 0U};
    const Vector& lists = *values_.base->children[kind_ == TypeId::Node ? 0 : 1];
    const ListRef list = lists.data<ListRef>()[values_.index(row)];
    return std::span(lists.children[0]->data<ElementId>() + list.offset, list.size)
        .subspan(kind_ == TypeId::Node ? 1 : 0);
  }

 private:
  Decoded values_;
  TypeId kind_;
};

VectorPtr join_lists(const KernelCall& call, TypeId kind) {
  std::vector<Elements> pieces;
  for (const VectorPtr& argument : call.arguments) pieces.emplace_back(argument, call.rows, kind);
  Array<ElementId> elements;
  Array<Row> ends(call.size, 0);
  call.rows.for_each([&](std::size_t row) {
    for (const Elements& piece : pieces) {
      for (const ElementId element : piece.at(row)) elements.push_back(element);
    }
    ends[row] = static_cast<Row>(elements.size());
  });
  for (std::size_t row = 1; row < ends.size(); ++row) ends[row] = std::max(ends[row], ends[row - 1]);
  return make_lists(make_elements(kind, std::move(elements)), ends);
}

VectorPtr share_no_edge(const KernelCall& call) {
  const Elements left(call.arguments[0], call.rows, TypeId::Edge);
  const Elements right(call.arguments[1], call.rows, TypeId::Edge);
  MutableVectorPtr result = make_flat(TypeId::Bool, call.size);
  call.rows.for_each([&, out = result->data<std::uint8_t>()](std::size_t row) {
    const std::span own = left.at(row);
    out[row] = static_cast<std::uint8_t>(std::ranges::find_first_of(own, right.at(row)) == own.end());
  });
  return result;
}

}  // namespace

VectorPtr make_elements(TypeId kind, Array<ElementId> elements) {
  const auto size = static_cast<Row>(elements.size());
  return make_flat(kind, size, Buffer::adopt(std::move(elements)));
}

VectorPtr make_lists(VectorPtr elements, std::span<const Row> ends) {
  MutableVectorPtr lists = make_flat(Type::list(elements->type), static_cast<Row>(ends.size()));
  Row begin = 0;
  for (std::size_t i = 0; i < ends.size(); begin = ends[i++]) lists->data<ListRef>()[i] = {begin, ends[i] - begin};
  lists->children.push_back(std::move(elements));
  return lists;
}

MutableVectorPtr make_paths(VectorPtr nodes, VectorPtr edges) {
  static const Type type = Type::path();
  MutableVectorPtr paths = make_flat(type, nodes->size);
  paths->children = {std::move(nodes), std::move(edges)};
  return paths;
}

ExprPtr make_joined_path(std::vector<ExprPtr> pieces) {
  const auto join = [](const KernelCall& call) -> VectorPtr {
    return make_paths(join_lists(call, TypeId::Node), join_lists(call, TypeId::Edge));
  };
  return make_kernel_call(ExprKind::Call, "joined_path", Type::path(), make_kernel({}, join), std::move(pieces));
}

ExprPtr make_share_no_edge(ExprPtr left, ExprPtr right) {
  return make_kernel_call(ExprKind::Call, "share_no_edge", TypeId::Bool, make_kernel({}, share_no_edge),
                          {std::move(left), std::move(right)});
}

}  // namespace sheaf
