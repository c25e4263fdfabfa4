#include "session/session.h"
#include "session/storage_service.h"

namespace sheaf {
namespace {

class LocalDatabase final : public DatabaseBackend {
 public:
  LocalDatabase(const std::string& path, const Options& options)
      : instance_(std::make_shared<Instance>(path, options)) {}

  std::shared_ptr<SessionBackend> connect(const ConnectionOptions& options) override {
    return std::make_shared<Session>(instance_, options);
  }

  std::unique_ptr<wire::Handler> serve(wire::Service /*service*/, const ConnectionOptions& options) override {
    return serve_storage(instance_, options);
  }

  [[nodiscard]] MemoryUsage memory() const override {
    const MemoryBudget& budget = *instance_->resources->budget;
    return {.used = budget.used(), .limit = budget.limit()};
  }

  void check(const Monitor& monitor) override {
    maintain(monitor, [](auto& store, const WorkContext& work) { store.check(work); });
  }

  void backup(const std::string& path, const Monitor& monitor) override {
    maintain(monitor, [&](auto& store, const WorkContext& work) { store.backup(path, work); });
  }

  void close() override { instance_->close(); }

 private:
  /// Runs `task` as a statement would run: within the budget, and cancelled by its monitor or by closing.
  template <class Task>
  void maintain(const Monitor& monitor, Task task) {
    Cancellation cancellation;
    cancellation.start(&monitor);
    const Instance::Use use(*instance_, cancellation);
    const BudgetScope scope(instance_->resources->budget.get());
    try {
      task(use.store(), WorkContext{.scheduler = instance_->resources->scheduler, .cancellation = cancellation});
    } catch (const std::bad_alloc&) {
      throw Error(status::out_of_memory, "the machine is out of memory");
    }
  }

  std::shared_ptr<Instance> instance_;
};

}  // namespace

std::shared_ptr<DatabaseBackend> open_local(const std::string& path, const Options& options) {
  return std::make_shared<LocalDatabase>(path, options);
}

}  // namespace sheaf
