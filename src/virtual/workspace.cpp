#include "virtual/workspace.h"

#include "virtual/keys.h"
#include "virtual/virtual_graph.h"

namespace sheaf::virt {

Workspace::Workspace(const std::shared_ptr<MemoryBudget>& budget)
    : tables_(budget), indexes_(std::make_shared<IndexCache>(budget->limit())) {
  budget->add_reclaimable(indexes_);
}

Workspace::~Workspace() = default;

std::shared_ptr<const GraphSnapshot> Workspace::snapshot(GraphModel model, const WorkContext& work) {
  indexes_->drop_outdated();
  return std::make_shared<VirtualGraph>(std::move(model), indexes_, work);
}

bool Workspace::is_unique(const Relation& rows, std::span<const ExprPtr> key, const WorkContext& work) {
  KeySpec spec{.rows = rows, .key = {key.begin(), key.end()}};
  if (key.empty()) spec.key = {make_literal(std::int64_t{0})};
  return Keys(std::move(spec), std::nullopt, *indexes_, work).is_unique();
}

}  // namespace sheaf::virt
