#include "virtual/workspace.h"

#include <fmt/ranges.h>

#include "virtual/keys.h"
#include "virtual/virtual_graph.h"

namespace sheaf::virt {
namespace {

constexpr std::size_t bytes_per_cell = 24;

struct KeptTable final : Index {
  std::mutex mutex;
  lake::TablePtr table;
};

}  // namespace

Workspace::Workspace(const std::shared_ptr<MemoryBudget>& budget)
    : tables_(budget), indexes_(std::make_shared<IndexCache>(budget->limit())) {
  add_reclaimable(*budget, indexes_);
}

Workspace::~Workspace() = default;

lake::TablePtr Workspace::open(std::span<const std::string> locations, const Record& options, const WorkContext& work) {
  lake::TablePtr table = tables_.open(locations, options, work);
  const std::string key = fmt::format("open {} {}", locations, Value(options).to_string());
  const auto entry = Lease<KeptTable>(*indexes_, key, {}).get();
  const std::scoped_lock lock(entry->mutex);
  if (entry->table != table) {
    // The table cache holds on to those tables that it can take memory from by itself.
    entry->bytes = table.use_count() == 1 ? bytes_per_cell * table->rows() * table->columns().size() : 0;
    entry->table = table;
  }
  return table;
}

std::shared_ptr<const GraphSnapshot> Workspace::snapshot(GraphModel model, const WorkContext& work) {
  indexes_->drop_outdated();
  return std::make_shared<VirtualGraph>(std::move(model), indexes_, work);
}

bool Workspace::is_unique(const Relation& rows, std::span<const ExprPtr> key, const WorkContext& work) {
  KeySpec spec{.rows = rows, .key = {key.begin(), key.end()}};
  if (key.empty()) spec.key = {make_literal(std::int64_t{0})};
  return Keys(std::move(spec), std::nullopt, *indexes_, work).is_unique();
}

lake::TablePtr Workspace::derived(const std::string& key, const std::function<lake::TablePtr()>& make,
                                  std::span<const lake::TablePtr> sources) {
  const auto entry = Lease<KeptTable>(*indexes_, "table " + key, {sources.begin(), sources.end()}).get();
  std::unique_lock lock(entry->mutex);
  if (!entry->table) {
    lock.unlock();
    lake::TablePtr made = make();
    lock.lock();
    if (!entry->table) entry->table = std::move(made);
    entry->bytes = bytes_per_cell * entry->table->rows() * entry->table->columns().size();
  }
  return {entry, entry->table.get()};
}

}  // namespace sheaf::virt
