#include "session/statement_context.h"

#include <algorithm>

#include "expr/evaluator.h"
#include "function/time_zone.h"
#include "session/connection_limits.h"
#include "session/virtual_graphs.h"
#include "virtual/virtual_graph.h"

namespace sheaf {

StatementContext::StatementContext(SessionState& session_state, AnyStore& open_store,
                                   const std::shared_ptr<Resources>& shared, Cancellation& cancellation,
                                   const Parameters& given)
    : session(session_state),
      store(open_store),
      resources(shared),
      work{.scheduler = shared->scheduler, .cancellation = cancellation},
      parameters(given) {
  read_parameters();
}

void StatementContext::read_parameters() {
  values_.clear();
  for (const Parameter& parameter : parameters) {
    const auto* value = std::get_if<Value>(&parameter.value);
    values_.push_back(value != nullptr ? *value : Value());
  }
}

AnyTransaction* StatementContext::current() {
  if (session.transaction) return &*session.transaction;
  return own_ ? &*own_ : nullptr;
}

AnyTransaction& StatementContext::start_writing() {
  require_writable(session);
  session.changes = session.changes.value_or(0);
  if (current() == nullptr) own_ = store.begin(Access::ReadWrite, session.settings.write_timeout);
  AnyTransaction& joined = *current();
  joined.start_writing(work);
  if (!own_ && !has_savepoint_) {
    joined.set_savepoint();
    has_savepoint_ = true;
  }
  return joined;
}

std::shared_ptr<const Catalog> StatementContext::catalog() {
  if (AnyTransaction* joined = current()) return joined->catalog();
  if (!catalog_) catalog_ = store.catalog();
  return catalog_;
}

std::shared_ptr<const GraphSnapshot> StatementContext::graph(std::string_view name) {
  if (std::shared_ptr<const VirtualDefinition> definition = virtual_definition(name)) {
    const auto known = std::ranges::find(opened_, definition, &OpenedGraph::definition);
    if (known != opened_.end()) return known->snapshot;
    return opened_.emplace_back(definition, open_virtual_graph(*definition, workspace(), work)).snapshot;
  }
  AnyTransaction* joined = current();
  return joined != nullptr ? joined->graph(name) : catalog_->graph(name);
}

std::shared_ptr<const VirtualDefinition> StatementContext::virtual_definition(std::string_view name) {
  if (AnyTransaction* joined = current()) return joined->find_virtual(name);
  if (!catalog_) catalog_ = store.catalog();
  return catalog_->find_virtual(name);
}

ZonedDateTime StatementContext::now() const {
  if (now_) return *now_;
  now_ = current_time();
  if (!session.time_zone.empty()) now_->offset = zone_offset(session.time_zone, now_->micros);
  return *now_;
}

void StatementContext::succeed() {
  has_savepoint_ = false;
  if (own_) own_->commit(work);
}

void StatementContext::abandon() noexcept {
  if (std::exchange(has_savepoint_, false) && session.transaction) session.transaction->rollback_to_savepoint();
  for (const OpenedGraph& opened : opened_) static_cast<const virt::VirtualGraph&>(*opened.snapshot).release_indexes();
  opened_.clear();
  now_.reset();
  own_.reset();
  catalog_.reset();
}

Record StatementContext::options_of(const ExprPtr& options) const {
  const Value record = options ? evaluate_constant(*options, values()) : Value();
  return record.is_null() ? Record() : record.as<Record>();
}

std::string StatementContext::path_of(const Expr& path) const {
  return sheaf::path_of(evaluate_constant(path, values()));
}

Error placed_at(const Error& error, Span span) {
  return Error(error.gqlstatus(), error.message(), span, error.hint()).about(error.subject_kind(), error.subject());
}

Result no_table() {
  static const Result none = make_table({}, {});
  return none;
}

std::string path_of(const Value& value) {
  if (value.is_null()) throw Error(status::null_not_allowed, "a path cannot be null");
  return value.as<std::string>();
}

}  // namespace sheaf
