#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "exec/procedure.h"
#include "gql/ast.h"
#include "gql/binder.h"
#include "plan/plan.h"

namespace sheaf::gql {

namespace ast {
struct Body;
struct BodyStatement;
}  // namespace ast

/// The declaration of a built-in procedure, which only a native one is fit to run by. Throws if there is none.
const Procedure& find_built_in(const ast::Name& name);

/// The procedures that the plans of one stage call, at any depth. It must outlive those plans. Any thread may call it.
class ProcedureCatalog {
 public:
  using Stored = std::map<std::string, std::shared_ptr<const std::string>, std::less<>>;
  struct Setting {
    Stored stored;
    Settings settings;
    std::string spill_directory;
    ast::QueryMode mode = ast::QueryMode::Run;
  };

  explicit ProcedureCatalog(Setting setting) : setting_(std::move(setting)) {}

  [[nodiscard]] const Setting& setting() const { return setting_; }
  /// Whether plans that were made with it hold for a database with these procedures.
  [[nodiscard]] bool has_stored(const Stored& stored) const { return stored == setting_.stored; }

  /// For a call that is within `depth` procedures. Throws if there is none of that name.
  const Procedure& find(const ast::Name& name, unsigned depth = 0);
  /// It is fit for one execution, with these values.
  const Procedure& bind_block(const std::shared_ptr<const ast::ProcedureDefinition>& block, const GraphSchema& schema,
                              std::span<const ParameterInfo> parameters, std::span<const Value> values);

  static std::vector<Field> listed_columns();
  /// A row for each procedure, by name.
  [[nodiscard]] std::vector<std::vector<Value>> list() const;
  /// Null for a native procedure.
  [[nodiscard]] Value source_of(const ast::Name& name) const;
  [[noreturn]] void refuse_unknown(const ast::Name& name) const;

  // outline.cpp: EXPLAIN and PROFILE.

  /// Does nothing unless the statement is explained or profiled, or if `name` has an outline.
  void add_outline(const std::string& name, const std::shared_ptr<const ast::ProcedureDefinition>& definition);
  /// Null unless the statement is profiled.
  Counters* counters_of(const ast::BodyStatement& statement, bool is_planned_step);
  /// The lines that go below that of a call.
  std::vector<PlanLine> outline(const PlanLine& call);

  /// Only the statement's own thread may call the connection's log, so the messages of others wait for it.
  void log(Cancellation& cancellation, std::string_view level, std::string_view message);
  void deliver_log(Cancellation& cancellation);

 private:
  struct Outline {
    std::shared_ptr<const ast::ProcedureDefinition> definition;
    std::deque<PlanLine> lines;
  };

  void add_lines(Outline& outline, const ast::Body& body, unsigned depth);

  const Setting setting_;
  std::mutex mutex_;
  /// By name, depth and the place of the call.
  std::map<std::tuple<std::string, unsigned, std::size_t, std::size_t>, Procedure> found_;
  std::deque<Procedure> blocks_;
  std::map<std::string, Outline> outlines_;
  std::map<const ast::BodyStatement*, PlanLine*> lines_;
  std::vector<std::pair<std::string, std::string>> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::size_t dropped_ = 0;
};

/// Delivers the messages that still wait when a plan has run or failed. The catalog may be null.
class LogDelivery {
 public:
  LogDelivery(ProcedureCatalog* catalog, Cancellation& cancellation) : catalog_(catalog), cancellation_(cancellation) {}
  ~LogDelivery();
  LogDelivery(const LogDelivery&) = delete;
  LogDelivery& operator=(const LogDelivery&) = delete;

 private:
  ProcedureCatalog* catalog_;
  Cancellation& cancellation_;
};

}  // namespace sheaf::gql
