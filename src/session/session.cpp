#include "session/session.h"

#include <algorithm>
#include <bit>
#include <boost/scope/scope_exit.hpp>

#include "function/interruption.h"
#include "session/connection_limits.h"
#include "session/describe.h"
#include "session/sparql_runner.h"
#include "session/statement_runner.h"
#include "session/virtual_graphs.h"

namespace sheaf {
namespace {

/// Nothing can spill in the middle of a batch, so under a tight limit every thread takes smaller ones.
Row affordable_batch(const Resources& resources, Row usual) {
  constexpr std::size_t bytes_per_row = 4096;
  constexpr Row smallest = 256;
  const std::size_t rows = resources.budget->limit() / resources.scheduler.threads() / bytes_per_row;
  return static_cast<Row>(std::bit_ceil(std::clamp<std::size_t>(rows, smallest, usual)));
}

}  // namespace

Session::Session(std::shared_ptr<Instance> instance, const ConnectionOptions& limits) : instance_(std::move(instance)) {
  state_.settings.threads = instance_->resources->scheduler.threads();
  state_.settings.batch_size = affordable_batch(*instance_->resources, state_.settings.batch_size);
  state_.settings.write_timeout = instance_->write_timeout;
  state_.workspace = &instance_->workspace;
  apply_options(state_, limits);
  instance_->attach(state_.transaction);
}

Session::~Session() { instance_->detach(state_.transaction); }

void Session::configure(const ConnectionOptions& options) {
  const Turn turn(*this);
  apply_options(state_, options);
}

bool Session::in_transaction() {
  const Turn turn(*this);
  return instance_->is_open(state_.transaction);
}

void Session::roll_back() {
  const Turn turn(*this);
  instance_->roll_back(state_.transaction);
}

void Session::close() {
  closed_ = true;
  interrupt();
  // From within a statement, the rollback is left to that statement's end.
  if (!has_turn()) roll_back();
}

Result Session::execute(Language language, std::string_view text, const Parameters& parameters) {
  return run(text, parameters, nullptr, language == Language::Gql ? run_statements : run_sparql);
}

void Session::stream(Language language, std::string_view text, const Parameters& parameters, const ResultSink& take) {
  bool has_taken = false;
  const ResultSink sink = [&](const Result& part) {
    has_taken = true;
    take(part);
  };
  const Result rest = run(text, parameters, &sink, language == Language::Gql ? run_statements : run_sparql);
  if (!has_taken || rest.row_count() != 0 || rest.changes()) take(rest);
}

void Session::write_document(std::string_view query, SparqlFormat format, const TextSink& write) {
  run(query, {}, nullptr, [&](const Request& request) {
    write_sparql(request, format, write);
    return no_table();
  });
}

Description Session::describe(std::string_view text, const Parameters& parameters) {
  Description description;
  run(text, parameters, nullptr, [&](const Request& request) {
    description = describe_statements(request);
    return no_table();
  });
  return description;
}

Result Session::run(std::string_view text, const Parameters& parameters, const ResultSink* sink,
                    const std::function<Result(const Request&)>& body) {
  const Turn turn(*this);
  const boost::scope::scope_exit idle([&] {
    if (closed_) instance_->roll_back(state_.transaction);
  });
  cancellation_.start(&monitor(), &log(), state_.settings.timeout);
  if (closed_ || state_.closed) throw Error(status::connection_closed, "the connection is closed");
  const Instance::Use use(*instance_, cancellation_);
  const BudgetScope scope(instance_->resources->budget.get());
  const Interruption interruption(cancellation_);
  try {
    state_.changes.reset();
    Result result = body({.session = state_,
                          .store = use.store(),
                          .resources = instance_->resources,
                          .cancellation = cancellation_,
                          .text = text,
                          .parameters = parameters,
                          .sink = sink});
    if (!state_.changes) return result;
    auto counted = std::make_shared<ResultData>(result.data());
    counted->changes = state_.changes;
    return Result(std::move(counted));
  } catch (Error& error) {
    error.set_schema('/' + state_.schema);
    if (!may_hold_secret(text)) error.quote(text);
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(status::out_of_memory, "the machine is out of memory");
  }
}

}  // namespace sheaf
