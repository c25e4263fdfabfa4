#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <fstream>

#include "session/instance.h"
#include "session/session.h"
#include "session/sparql_runner.h"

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

std::shared_ptr<Resources> make_resources(const Options& options) {
  constexpr unsigned most_threads = 4096;
  if (options.threads > most_threads) {
    throw Error(status::numeric_out_of_range, fmt::format("threads can be at most {}", most_threads));
  }
  return std::make_shared<Resources>(options.threads != 0 ? options.threads : available_cores(),
                                     options.memory_limit != 0 ? options.memory_limit : available_memory() / 5 * 4);
}

}  // namespace

std::size_t parse_byte_size(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  constexpr std::array units{Unit{"", 1},         Unit{"b", 1},       Unit{"kb", 1e3},     Unit{"mb", 1e6},
                             Unit{"gb", 1e9},     Unit{"tb", 1e12},   Unit{"kib", 0x1p10}, Unit{"mib", 0x1p20},
                             Unit{"gib", 0x1p30}, Unit{"tib", 0x1p40}};
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  std::string unit(rest, text.end());
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto* found = std::ranges::find(units, unit, &Unit::first);
  const double bytes = error == std::errc() && found != units.end() ? number * found->second : 0;
  if (!(bytes >= 1 && bytes < 0x1p63)) {
    throw Error(status::invalid_cast, fmt::format("'{}' is not a size", text), std::nullopt,
                "write a number and a unit, such as 512MB or 1.5GiB");
  }
  return static_cast<std::size_t>(bytes);
}

std::string_view version() { return SHEAF_VERSION; }

Instance::Instance(const std::string& path, const Options& options)
    : resources(make_resources(options)),
      write_timeout(std::clamp(options.write_timeout, std::chrono::milliseconds(0), std::chrono::milliseconds(~0U))),
      store_(std::make_unique<Store>(path, StoreOptions{.read_only = options.read_only,
                                                        .scheduler = &resources->scheduler,
                                                        .budget = resources->budget.get()})) {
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
  for (std::optional<Transaction>* transaction : transactions_) transaction->reset();
  store_.reset();
}

void Instance::attach(std::optional<Transaction>& transaction) {
  const std::scoped_lock lock(mutex_);
  transactions_.push_back(&transaction);
}

void Instance::detach(std::optional<Transaction>& transaction) {
  const std::scoped_lock lock(mutex_);
  transaction.reset();
  std::erase(transactions_, &transaction);
}

void Instance::roll_back(std::optional<Transaction>& transaction) {
  const std::scoped_lock lock(mutex_);
  transaction.reset();
}

bool Instance::is_open(const std::optional<Transaction>& transaction) {
  const std::scoped_lock lock(mutex_);
  return transaction.has_value();
}

Database::Database(const std::string& path, const Options& options)
    : instance_(std::make_shared<Instance>(path, options)) {}

Connection Database::connect() const { return Connection(std::make_shared<Session>(instance_)); }
void Database::close() { instance_->close(); }

Result Connection::execute(std::string_view text, const Parameters& parameters) {
  return session_->execute(text, parameters);
}
Result Connection::sparql(std::string_view query) { return session_->execute(query, {}, run_sparql); }

void Connection::sparql(std::string_view query, SparqlFormat format, const TextSink& write) {
  session_->execute(query, {}, [&](const Request& request) {
    write_sparql(request, format, write);
    return no_table();
  });
}

void Connection::interrupt() noexcept { session_->interrupt(); }
void Connection::set_monitor(Monitor monitor) { session_->set_monitor(std::move(monitor)); }
bool Connection::in_transaction() const { return session_->in_transaction(); }
void Connection::close() { session_->close(); }

TransactionScope::TransactionScope(Connection& connection, Mode mode) : session_(connection.session_) {
  session_->execute(mode == Mode::ReadOnly ? "START TRANSACTION READ ONLY" : "START TRANSACTION READ WRITE", {});
}

TransactionScope::~TransactionScope() {
  try {
    if (session_) session_->roll_back();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // It ended inside a statement of its own connection. The transaction stays open, and uncommitted.
  }
}

void TransactionScope::commit() {
  if (!session_) throw Error(status::no_transaction, "this transaction has ended");
  session_->execute("COMMIT", {});
  session_.reset();
}

}  // namespace sheaf
