#include "store/store.h"

#include "store/backup.h"
#include "store/check.h"
#include "store/store_state.h"

namespace sheaf {

Store::Store(const std::string& path, const StoreOptions& options)
    : state_(std::make_shared<StoreState>(path, options)) {}

Store::~Store() { state_->close(); }

std::shared_ptr<const Catalog> Store::catalog() const { return state_->latest(); }

void Store::checkpoint(const WorkContext& work, std::chrono::milliseconds timeout) {
  state_->checkpoint(work, timeout);
}

void Store::check(const WorkContext& work) const {
  state_->path().empty() ? check_catalog(*catalog(), "memory", work) : check_directory(state_->path(), work);
}

void Store::backup(const std::string& path, const WorkContext& work) const {
  // Opening anew forgets which blocks were verified, perhaps long ago.
  const CatalogPtr latest =
      state_->path().empty() ? catalog() : Follower(state_->path(), MemoryBudget::current()).latest();
  write_backup(*latest, path, work);
}

void Store::create_graph(const std::string& name, const GraphType* type, IfExists if_exists, const WorkContext& work) {
  Transaction transaction = begin();
  transaction.create_graph(name, type, if_exists, work);
  transaction.commit(work);
}

void Store::drop_graph(const std::string& name, IfMissing if_missing, const WorkContext& work) {
  Transaction transaction = begin();
  transaction.drop_graph(name, if_missing, work);
  transaction.commit(work);
}

void Store::create_graph_type(const std::string& name, const GraphType& type, IfExists if_exists,
                              const WorkContext& work) {
  Transaction transaction = begin();
  transaction.create_graph_type(name, type, if_exists, work);
  transaction.commit(work);
}

void Store::drop_graph_type(const std::string& name, IfMissing if_missing, const WorkContext& work) {
  Transaction transaction = begin();
  transaction.drop_graph_type(name, if_missing, work);
  transaction.commit(work);
}

CopyCounts Store::copy(const std::string& graph, const CopySpec& spec, TableSource& source, const WorkContext& work) {
  Transaction transaction = begin();
  const CopyCounts counts = transaction.copy(graph, spec, source, work);
  transaction.commit(work);
  return counts;
}

}  // namespace sheaf
