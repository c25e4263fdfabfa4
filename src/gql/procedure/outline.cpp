// What a procedure tells of itself while it runs: its outline for EXPLAIN and PROFILE, and its log.

#include <fmt/format.h>

#include <utility>

#include "gql/procedure/ast.h"
#include "gql/procedure/catalog.h"
#include "gql/procedure/run.h"

namespace sheaf::gql {
namespace {

/// Empty for a statement that is too small to show.
std::string_view operator_of(const ast::BodyStatement& statement) {
  if (std::holds_alternative<ast::MatchCompute>(statement)) return "Step";
  if (std::holds_alternative<ast::BodyQuery>(statement)) return "Query";
  if (std::holds_alternative<ast::While>(statement)) return "While";
  return std::holds_alternative<ast::If>(statement) ? "If" : "";
}

}  // namespace

void ProcedureCatalog::add_outline(const std::string& name,
                                   const std::shared_ptr<const ast::ProcedureDefinition>& definition) {
  if (setting_.mode == ast::QueryMode::Run) return;
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = outlines_.try_emplace(name, Outline{.definition = definition});
  if (is_new) add_lines(entry->second, definition->body, 1);
}

void ProcedureCatalog::add_lines(Outline& outline, const ast::Body& body, unsigned depth) {
  for (const ast::BodyStatement& statement : body.statements) {
    if (operator_of(statement).empty()) continue;
    lines_[&statement] = &outline.lines.emplace_back(
        PlanLine{.depth = depth,
                 .name = std::string(operator_of(statement)),
                 .detail = describe_place(*outline.definition, statement.span),
                 .counters = setting_.mode == ast::QueryMode::Profile ? std::make_shared<Counters>() : nullptr});
    if (const auto* loop = std::get_if<ast::While>(&statement)) add_lines(outline, loop->body, depth + 1);
    if (const auto* choice = std::get_if<ast::If>(&statement)) {
      for (const ast::Body& branch : choice->bodies) add_lines(outline, branch, depth + 1);
    }
  }
}

Counters* ProcedureCatalog::counters_of(const ast::BodyStatement& statement, bool is_planned_step) {
  if (setting_.mode == ast::QueryMode::Run) return nullptr;
  const std::scoped_lock lock(mutex_);
  const auto found = lines_.find(&statement);
  if (found == lines_.end()) return nullptr;
  if (is_planned_step) found->second->name = "PlannedStep";
  return found->second->counters.get();
}

std::vector<PlanLine> ProcedureCatalog::outline(const PlanLine& call) {
  const std::scoped_lock lock(mutex_);
  const auto found = outlines_.find(call.detail.substr(0, call.detail.find('(')));
  if (found == outlines_.end()) return {};
  std::vector<PlanLine> lines(found->second.lines.begin(), found->second.lines.end());
  for (PlanLine& line : lines) {
    line.pipeline = call.pipeline;
    line.depth += call.depth;
  }
  return lines;
}

void ProcedureCatalog::log(Cancellation& cancellation, std::string_view level, std::string_view message) {
  constexpr std::size_t most_waiting_bytes = std::size_t{16} << 20U;
  if (cancellation.is_on_own_thread()) {
    deliver_log(cancellation);
    return cancellation.log(level, message);
  }
  const std::scoped_lock lock(mutex_);
  waiting_bytes_ += sizeof(waiting_[0]) + message.size();
  if (waiting_bytes_ > most_waiting_bytes) {
    ++dropped_;
  } else {
    waiting_.emplace_back(level, message);
  }
}

void ProcedureCatalog::deliver_log(Cancellation& cancellation) {
  std::unique_lock lock(mutex_);
  const auto messages = std::exchange(waiting_, {});
  const std::size_t dropped = std::exchange(dropped_, 0);
  waiting_bytes_ = 0;
  lock.unlock();
  for (const auto& [level, message] : messages) cancellation.log(level, message);
  if (dropped != 0) cancellation.log("warning", fmt::format("{} messages came too fast, and were dropped", dropped));
}

LogDelivery::~LogDelivery() {
  try {
    if (catalog_ != nullptr) catalog_->deliver_log(cancellation_);
  } catch (...) {
    // The plan has ended, so a log that fails has nothing left to stop.
    return;
  }
}

}  // namespace sheaf::gql
