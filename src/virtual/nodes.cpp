#include "virtual/nodes.h"

#include <fmt/ranges.h>

namespace sheaf::virt {

Nodes::Nodes(const NodeModel& model, IndexCache& cache, const WorkContext& work) : model_(model) {
  if (model.key.empty()) return;
  KeySpec spec{.rows = model.rows, .order = model.keep_min};
  Keys::Constraint constraint{.owner = fmt::to_string(fmt::join(model.labels, "&"))};
  for (const ColumnId column : model.key) {
    spec.key.push_back(model.properties[column].value);
    constraint.names.push_back(model.properties[column].name);
  }
  keys_.emplace(std::move(spec), std::move(constraint), cache, work);
}

std::string Nodes::name() const { return keeps_min() ? keys()->name() : fingerprint(model_.rows); }

Selection Nodes::without_holes(const ElementRows& rows) const {
  Selection live = live_rows(model_.rows, rows);
  if (!keeps_min() || live.empty()) return live;
  const ElementRows own{.ids = rows.ids, .selected = live, .size = rows.size};
  std::vector<VectorPtr> key;
  for (const ExprPtr& part : keys()->spec().key) key.push_back(read(table(), *part, own));
  Array<Row> kept(rows.size);
  keys()->find(key, live, kept.data());
  return live.filter([&](std::size_t at) { return kept[at] == row_of(rows.ids[at]); });
}

void Nodes::check_if_small() const {
  constexpr Row small = Row{1} << 16U;
  if (!keys_ || table().rows() > small || is_checked_.load(std::memory_order_relaxed)) return;
  keys_->enforce();
  is_checked_.store(true, std::memory_order_relaxed);
}

}  // namespace sheaf::virt
