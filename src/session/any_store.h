#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "sheaf/database.h"
#include "store/store.h"

// A database's store and transactions, be they in this process or at a storage service.

namespace sheaf {

namespace remote {
class RemoteStore;
class RemoteTransaction;
struct Service;
}  // namespace remote
namespace wire {
class Channel;
}  // namespace wire

class AnyStore;
struct Resources;

/// As Transaction, for what a query needs of one.
class AnyTransaction {
 public:
  /// For a statement that a query process has forwarded. That process marks the savepoints, and ends the transaction.
  explicit AnyTransaction(Transaction& lent);
  AnyTransaction(AnyTransaction&& other) noexcept;
  AnyTransaction& operator=(AnyTransaction&& other) noexcept;
  ~AnyTransaction();

  [[nodiscard]] std::shared_ptr<const Catalog> catalog();
  [[nodiscard]] std::shared_ptr<const GraphSnapshot> graph(std::string_view name);
  [[nodiscard]] std::shared_ptr<const VirtualDefinition> find_virtual(std::string_view name);
  void start_writing(const WorkContext& work);
  [[nodiscard]] GraphWriter& writer(std::string_view graph, const WorkContext& work);
  void set_savepoint();
  void rollback_to_savepoint() noexcept;
  void commit(const WorkContext& work);
  void rollback() noexcept;

  /// Only in the process that has the files.
  [[nodiscard]] Transaction& local();
  /// Null in the process that has the files.
  [[nodiscard]] remote::RemoteTransaction* remote() { return remote_.get(); }

 private:
  friend class AnyStore;
  explicit AnyTransaction(AnyStore& store);

  AnyStore* store_ = nullptr;
  std::optional<Transaction> own_;  // One of these three.
  Transaction* lent_ = nullptr;
  std::unique_ptr<remote::RemoteTransaction> remote_;
};

/// As Store.
class AnyStore {
 public:
  AnyStore(const std::string& path, const Options& options, Resources& resources);
  ~AnyStore();
  AnyStore(const AnyStore&) = delete;
  AnyStore& operator=(const AnyStore&) = delete;

  [[nodiscard]] std::shared_ptr<const Catalog> catalog() const;
  [[nodiscard]] AnyTransaction begin(Access access, std::chrono::milliseconds timeout);
  void checkpoint(const WorkContext& work, std::chrono::milliseconds timeout);
  void check(const WorkContext& work) const { local("check the files").check(work); }
  void backup(const std::string& path, const WorkContext& work) const { local("make a backup").backup(path, work); }

  [[nodiscard]] bool is_remote() const { return remote_ != nullptr; }
  /// Throws `status::not_supported` in a query process, saying that it cannot do `what`.
  [[nodiscard]] Store& local(std::string_view what) const;
  /// The query processes that this store serves. Null in one of those.
  [[nodiscard]] const std::shared_ptr<remote::Service>& service() const { return service_; }

 private:
  std::unique_ptr<Store> local_;
  std::shared_ptr<remote::Service> service_;
  std::unique_ptr<remote::RemoteStore> remote_;
};

/// While it lives, a database that this thread opens on a storage service reaches it through `dial`, whatever the URL.
class DialerOverride {
 public:
  using Dialer = std::function<std::unique_ptr<wire::Channel>()>;
  explicit DialerOverride(Dialer dial);
  ~DialerOverride();
  DialerOverride(const DialerOverride&) = delete;
  DialerOverride& operator=(const DialerOverride&) = delete;

 private:
  Dialer dial_;
};

}  // namespace sheaf
