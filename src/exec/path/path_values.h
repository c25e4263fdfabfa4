#pragma once

#include "exec/path/search.h"

namespace sheaf::paths {

/// Builds the columns of outputs, a path at a time.
class PathValues {
 public:
  PathValues(const Program& program, std::span<const Output> outputs);

  void add(std::span<const Leg> legs);
  /// How many nodes the paths so far have.
  [[nodiscard]] std::size_t nodes() const { return nodes_; }
  /// A vector for each output. It leaves the builder empty.
  std::vector<VectorPtr> finish();

 private:
  struct Lists {
    Array<ElementId> elements;  ///< Has room past `size`.
    Row size = 0;
    Array<Row> ends;

    /// Where to write `count` more.
    ElementId* grow(std::size_t count);
    VectorPtr take_elements(TypeId kind);
    void end_list(bool reversed);
    VectorPtr finish(TypeId kind);
  };

  struct Column {
    const Output* output = nullptr;
    /// For each step, its actions that concern the output.
    std::vector<boost::container::small_vector<Action, 1>> actions;
    Lists nodes;  ///< Or the elements of a variable, whatever their kind.
    Lists edges;
    Array<Row> path_ends;  ///< How many sub-paths there were after each path.
  };

  void add_nodes(Column& column, std::span<const Leg> legs) const;
  void add_path(Column& column, std::span<const Leg> legs) const;
  void add_elements(Column& column, std::span<const Leg> legs) const;
  void add_sub_paths(Column& column, std::span<const Leg> legs) const;
  static VectorPtr finish(Column& column);

  const Program& program_;
  std::vector<Column> columns_;
  std::size_t nodes_ = 0;
};

}  // namespace sheaf::paths
