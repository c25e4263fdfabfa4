#include "session/instance.h"

namespace sheaf {
namespace {

/// Runs `task` as a statement would run: within the budget, and cancelled by its monitor or by closing.
void maintain(Instance& instance, const Monitor& monitor, const std::function<void(Store&, const WorkContext&)>& task) {
  Cancellation cancellation;
  cancellation.start(&monitor);
  const Instance::Use use(instance, cancellation);
  const BudgetScope scope(instance.resources->budget.get());
  try {
    task(use.store(), {.scheduler = instance.resources->scheduler, .cancellation = cancellation});
  } catch (const std::bad_alloc&) {
    throw Error(status::out_of_memory, "the machine is out of memory");
  }
}

}  // namespace

void Database::check(const Monitor& monitor) const {
  maintain(*instance_, monitor, [](Store& store, const WorkContext& work) { store.check(work); });
}

void Database::backup(const std::string& path, const Monitor& monitor) const {
  maintain(*instance_, monitor, [&](Store& store, const WorkContext& work) { store.backup(path, work); });
}

}  // namespace sheaf
