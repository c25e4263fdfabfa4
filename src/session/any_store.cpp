#include "session/any_store.h"

#include <fmt/format.h>

#include <boost/scope/scope_exit.hpp>

#include "remote/remote_transaction.h"
#include "remote/service.h"
#include "session/result_data.h"

namespace sheaf {
namespace {

thread_local const DialerOverride::Dialer* overriding_dialer = nullptr;

remote::Dialer dialer_for(const Options& options) {
  if (overriding_dialer != nullptr) return *overriding_dialer;
  return [peer = wire::Peer{.url = options.storage, .token = options.token, .tls_roots = options.tls_roots}] {
    return wire::connect(peer, wire::Service::Storage);
  };
}

}  // namespace

DialerOverride::DialerOverride(Dialer dial) : dial_(std::move(dial)) { overriding_dialer = &dial_; }
DialerOverride::~DialerOverride() { overriding_dialer = nullptr; }

AnyStore::AnyStore(const std::string& path, const Options& options, Resources& resources) {
  if (options.storage.empty()) {
    local_ = std::make_unique<Store>(
        path, StoreOptions{
                  .read_only = options.read_only, .scheduler = &resources.scheduler, .budget = resources.budget.get()});
    service_ = std::make_shared<remote::Service>(!path.empty(), !options.read_only);
    return;
  }
  if (!path.empty()) {
    throw Error(status::semantic_error, "a database is either in a directory or at a storage service", std::nullopt,
                "leave out the path");
  }
  remote_ = std::make_unique<remote::RemoteStore>(
      remote::RemoteStore::Options{.dial = dialer_for(options),
                                   .budget = resources.budget,
                                   .cache_limit = options.cache_size.value_or(resources.budget->limit() / 2),
                                   .read_only = options.read_only});
}

AnyStore::~AnyStore() {
  if (service_) service_->peers.close();
}

Store& AnyStore::local(std::string_view what) const {
  if (local_) return *local_;
  throw Error(status::not_supported, fmt::format("a query process cannot {}", what), std::nullopt,
              "do that where the storage service has its directory");
}

std::shared_ptr<const Catalog> AnyStore::catalog() const { return local_ ? local_->catalog() : remote_->catalog(); }

AnyTransaction AnyStore::begin(Access access, std::chrono::milliseconds timeout) {
  AnyTransaction transaction(*this);
  if (local_) {
    transaction.own_ = local_->begin(access, timeout);
  } else {
    transaction.remote_ = std::make_unique<remote::RemoteTransaction>(*remote_, access, timeout);
  }
  return transaction;
}

void AnyStore::checkpoint(const WorkContext& work, std::chrono::milliseconds timeout) {
  local_ ? local_->checkpoint(work, timeout) : remote_->checkpoint(work, timeout);
}

AnyTransaction::AnyTransaction(Transaction& lent) : lent_(&lent) {}
AnyTransaction::AnyTransaction(AnyStore& store) : store_(&store) {}
AnyTransaction::AnyTransaction(AnyTransaction&& other) noexcept = default;
AnyTransaction& AnyTransaction::operator=(AnyTransaction&& other) noexcept = default;
AnyTransaction::~AnyTransaction() = default;

Transaction& AnyTransaction::local() {
  if (own_) return *own_;
  if (lent_ == nullptr) fail_internally("a statement that needs the files was not sent to the storage service");
  return *lent_;
}

std::shared_ptr<const Catalog> AnyTransaction::catalog() { return remote_ ? remote_->catalog() : local().catalog(); }

std::shared_ptr<const GraphSnapshot> AnyTransaction::graph(std::string_view name) {
  return remote_ ? remote_->catalog()->graph(name) : local().graph(name);
}

std::shared_ptr<const VirtualDefinition> AnyTransaction::find_virtual(std::string_view name) {
  return remote_ ? remote_->find_virtual(name) : local().find_virtual(name);
}

void AnyTransaction::start_writing(const WorkContext& work) {
  remote_ ? remote_->start_writing(work) : local().start_writing(work);
}

GraphWriter& AnyTransaction::writer(std::string_view graph, const WorkContext& work) {
  return remote_ ? remote_->writer(graph, work) : local().writer(graph, work);
}

void AnyTransaction::set_savepoint() {
  if (remote_) remote_->set_savepoint();
  if (own_) own_->set_savepoint();
}

void AnyTransaction::rollback_to_savepoint() noexcept {
  if (remote_) remote_->rollback_to_savepoint();
  if (own_) own_->rollback_to_savepoint();
}

void AnyTransaction::commit(const WorkContext& work) {
  if (remote_) return remote_->commit(work);
  const boost::scope::scope_exit announce([&, wrote = local().is_writing()] {
    if (wrote) store_->service()->peers.announce(store_->local("commit"));
  });
  local().commit(work);
}

void AnyTransaction::rollback() noexcept {
  remote_.reset();
  if (own_) own_->rollback();
}

}  // namespace sheaf
