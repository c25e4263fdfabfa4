#include "session/session.h"

#include <boost/scope/scope_exit.hpp>

#include "session/statement_runner.h"
#include "session/virtual_graphs.h"

namespace sheaf {

Session::Session(std::shared_ptr<Instance> instance) : instance_(std::move(instance)) {
  state_.settings.threads = instance_->resources->scheduler.threads();
  state_.settings.write_timeout = instance_->write_timeout;
  state_.workspace = &instance_->workspace;
  instance_->attach(state_.transaction);
}

Session::~Session() { instance_->detach(state_.transaction); }

std::unique_lock<std::mutex> Session::take_turn() {
  if (running_on_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
    throw Error(status::locked, "this connection is in the middle of a statement", std::nullopt,
                "use another connection from within a monitor, a signal handler or a stream");
  }
  return std::unique_lock(mutex_);
}

void Session::set_monitor(Monitor monitor) {
  const auto turn = take_turn();
  monitor_ = std::move(monitor);
}

bool Session::in_transaction() {
  const auto turn = take_turn();
  return instance_->is_open(state_.transaction);
}

void Session::roll_back() {
  const auto turn = take_turn();
  instance_->roll_back(state_.transaction);
}

void Session::close() {
  closed_ = true;
  interrupt();
  // From within a statement, the rollback is left to that statement's end.
  if (running_on_.load(std::memory_order_relaxed) != std::this_thread::get_id()) roll_back();
}

Result Session::execute(std::string_view text, const Parameters& parameters) {
  return execute(text, parameters, run_statements);
}

Result Session::execute(std::string_view text, const Parameters& parameters,
                        const std::function<Result(const Request&)>& run) {
  const auto turn = take_turn();
  running_on_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  const boost::scope::scope_exit idle([&] {
    running_on_.store({}, std::memory_order_relaxed);
    if (closed_) instance_->roll_back(state_.transaction);
  });
  cancellation_.start(&monitor_, nullptr, state_.settings.timeout);
  if (closed_ || state_.closed) throw Error(status::connection_closed, "the connection is closed");
  const Instance::Use use(*instance_, cancellation_);
  const BudgetScope scope(instance_->resources->budget.get());
  try {
    return run({.session = state_,
                .store = use.store(),
                .resources = instance_->resources,
                .cancellation = cancellation_,
                .text = text,
                .parameters = parameters});
  } catch (Error& error) {
    error.set_schema('/' + state_.schema);
    if (!may_hold_secret(text)) error.quote(text);
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(status::out_of_memory, "the machine is out of memory");
  }
}

}  // namespace sheaf
