#include "session/instance.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace sheaf {
namespace {

unsigned available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores)) : 1;
}

/// The machine's memory, or the container's limit if that is lower.
std::size_t available_memory() {
  const auto machine =
      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::size_t container = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> container ? std::min(machine, container) : machine;
}

}  // namespace

std::shared_ptr<Resources> make_resources(const Options& options) {
  constexpr unsigned most_threads = 4096;
  if (options.threads > most_threads) {
    throw Error(status::numeric_out_of_range, fmt::format("threads can be at most {}", most_threads));
  }
  return std::make_shared<Resources>(options.threads != 0 ? options.threads : available_cores(),
                                     options.memory_limit != 0 ? options.memory_limit : available_memory() / 5 * 4);
}

Instance::Instance(const std::string& path, const Options& options)
    : resources(make_resources(options)),
      write_timeout(std::clamp(options.write_timeout, std::chrono::milliseconds(0), std::chrono::milliseconds(~0U))),
      store_(std::make_unique<AnyStore>(path, options, *resources)) {
  if (!path.empty() && !options.read_only) resources->spill_directory = std::filesystem::absolute(path);
}

Instance::Use::Use(Instance& instance, Cancellation& cancellation) : instance_(instance), cancellation_(cancellation) {
  const std::scoped_lock lock(instance.mutex_);
  if (instance.closed_) throw Error(status::connection_closed, "the database is closed");
  instance.running_.push_back(&cancellation);
}

Instance::Use::~Use() {
  const std::scoped_lock lock(instance_.mutex_);
  std::erase(instance_.running_, &cancellation_);
  if (instance_.closed_) instance_.idle_.notify_all();
}

void Instance::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  for (Cancellation* statement : running_) statement->request();
  idle_.wait(lock, [&] { return running_.empty(); });
  for (std::optional<AnyTransaction>* transaction : transactions_) transaction->reset();
  store_.reset();
}

void Instance::attach(std::optional<AnyTransaction>& transaction) {
  const std::scoped_lock lock(mutex_);
  transactions_.push_back(&transaction);
}

void Instance::detach(std::optional<AnyTransaction>& transaction) {
  const std::scoped_lock lock(mutex_);
  transaction.reset();
  std::erase(transactions_, &transaction);
}

void Instance::roll_back(std::optional<AnyTransaction>& transaction) {
  const std::scoped_lock lock(mutex_);
  transaction.reset();
}

bool Instance::is_open(const std::optional<AnyTransaction>& transaction) {
  const std::scoped_lock lock(mutex_);
  return transaction.has_value();
}

}  // namespace sheaf
