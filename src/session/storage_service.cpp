#include "session/storage_service.h"

#include "remote/service.h"
#include "session/forwarding.h"

namespace sheaf {
namespace {

constexpr std::string_view serving = "serve as a storage service";

class InstanceHost final : public remote::Host {
 public:
  InstanceHost(std::shared_ptr<Instance> instance, bool read_only)
      : instance_(std::move(instance)), read_only_(read_only) {
    Cancellation never;
    const Instance::Use use(*instance_, never);
    std::ignore = use.store().local(serving);
    store_ = &use.store();
    service_ = store_->service();
  }

  [[nodiscard]] remote::Service& service() const override { return *service_; }
  [[nodiscard]] Scheduler& scheduler() const override { return instance_->resources->scheduler; }
  [[nodiscard]] bool is_read_only() const override { return read_only_; }

  void use(Cancellation& cancellation, const std::function<void(Store&)>& body) override {
    const Instance::Use use(*instance_, cancellation);
    const BudgetScope scope(instance_->resources->budget.get());
    body(use.store().local(serving));
  }

  Statement read_statement(remote::Exchange& exchange) override {
    return read_forwarded(*instance_, *store_, exchange);
  }

 private:
  std::shared_ptr<Instance> instance_;
  bool read_only_;
  AnyStore* store_ = nullptr;  // Valid within `use`.
  std::shared_ptr<remote::Service> service_;
};

}  // namespace

std::unique_ptr<wire::Handler> serve_storage(std::shared_ptr<Instance> instance, const ConnectionOptions& options) {
  return remote::make_handler(std::make_unique<InstanceHost>(std::move(instance), options.read_only));
}

}  // namespace sheaf
