#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gql/procedure/bind.h"
#include "gql/procedure/fragment.h"

namespace sheaf::gql {

/// `value` as a variable or a column of `type` holds it.
ExprPtr make_fitted(ExprPtr value, const Type& type, Span span);

/// Binds one body for one call.
class ProgramBinder final : private Dialect, private GraphSource {
 public:
  ProgramBinder(const ast::ProcedureDefinition& definition, const CallSite& site);
  procedure::Program bind_all();

 private:
  using Kind = ast::Declaration::Kind;

  /// A parameter, or what is declared outside PER blocks.
  struct Symbol {
    std::string name;
    Kind kind = Kind::Scalar;
    std::uint32_t id = 0;
    Type type;  ///< Of a scalar, or of a table's rows.
    procedure::AggregatorType aggregator;
    ExprPtr value;  ///< Of a scalar.
  };

  /// `@g`, `v.@a` or `NODE(x).@a`.
  struct Target {
    Symbol symbol;
    ExprPtr node;  ///< Null for a global aggregator.
  };

  /// The PER block in hand.
  struct BlockScope {
    std::optional<Slot> node;  ///< Of a PER NODE.
    Scope unseen;              ///< The variables of the pattern that it cannot read.
    std::map<Slot, Type> locals;
  };

  /// The fragment in hand, for as long as it lives.
  class Open;

  // bind_statement.cpp: what stands outside PER blocks.
  void bind_parameters();
  procedure::Statements bind_body(const ast::Body& body);
  procedure::Statement bind_declaration(const ast::Declaration& declared);
  /// The first value of a plain VALUE.
  ExprPtr bind_start(const ast::Declaration& declared);
  procedure::Statement bind_statement(const ast::Assignment& assignment, Span span);
  procedure::Statement bind_statement(const ast::If& choice, Span span);
  procedure::Statement bind_statement(const ast::While& loop, Span span);
  static procedure::Statement bind_statement(const ast::Jump& jump, Span span);
  procedure::Statement bind_statement(const ast::Export& row, Span span);
  procedure::Statement bind_statement(const ast::Log& line, Span span);
  procedure::Statement bind_statement(const ast::BodyQuery& query, Span span);
  procedure::Statement bind_update(const ast::Assignment& assignment, Span span);
  procedure::Statement bind_set_change(const ast::Assignment& assignment, const Symbol& set, Span span);
  static void require_plain_assignment(const ast::Assignment& assignment, Span span);
  static procedure::Action action_of(const ast::Assignment& assignment, Span span);
  void add_results(const Scope& columns, Span span);
  /// One value, which `make` binds in a fragment of its own.
  procedure::Work formula(Span span, const std::function<ExprPtr()>& make);
  /// Ends the fragment in hand.
  procedure::Work finish(bool as_query, Span span);
  void require_new(const ast::Name& name) const;
  [[nodiscard]] const Symbol* find(std::string_view name) const;
  [[nodiscard]] const Symbol& table_for(const ast::Export& row, Span span) const;

  // bind_step.cpp: match and compute.
  procedure::Statement bind_statement(const ast::MatchCompute& written, Span span);
  procedure::Statement finish_step(procedure::MatchStep step, Slot pattern_slots, Span span);
  procedure::Block bind_per_block(const ast::Body& body, BlockScope scope);
  void bind_block(const ast::Body& body, procedure::Block& out);
  procedure::BlockStatement bind_local(const ast::Declaration& declared);
  void bind_in_block(const ast::BodyStatement& statement, procedure::Block& out);
  procedure::BlockStatement bind_block_assignment(const ast::Assignment& assignment, Span span);
  void bind_block_choice(const ast::If& choice, Span span, procedure::Block& out);
  void check_finally(const ast::Assignment& assignment, Span span);
  ExprPtr bind_degree(const ast::Expr& call);

  // bind_reads.cpp: what procedures add to expressions.
  ExprPtr bind(const ast::Expr& expr) override;
  Value fixed_value(const ExprPtr& expr, Span span) override;
  ExprPtr bind_name(const ast::Name& name);
  ExprPtr bind_function(const ast::Expr& call);
  ExprPtr bind_method(const ast::Expr& call);
  [[nodiscard]] const Symbol& aggregator_of(const ast::Expr& written) const;
  Target bind_target(const ast::Expr& aggregator);
  static ExprPtr read(const Target& target, Span span);
  ExprPtr bind_node(const ast::Expr& expr);
  /// Null unless `expr` is the name of a variable of that kind.
  const Symbol* named(const ast::Expr& expr, Kind kind);
  /// Throws if a lambda in it reads what it cannot.
  static void check_lambdas(const Expr& expr, Span span);

  std::string resolve(const ast::GraphExpr& graph) override;
  const GraphSchema& schema_of(const std::string& /*graph*/) override { return site_.schema; }
  const Procedure& callee(const ast::NamedCall& call) override;

  const ast::ProcedureDefinition& definition_;
  const CallSite& site_;
  procedure::Program program_;
  std::vector<Symbol> symbols_;  // Those in scope.
  procedure::ScalarId scalars_ = 0;
  procedure::AggregatorId aggregators_ = 0;
  procedure::SetId sets_ = 0;
  unsigned loops_ = 0;  // Around the statement in hand.
  /// The aggregator of each kind of degree, and the steps that count them before all else.
  std::vector<std::pair<List, Symbol>> degrees_;
  procedure::Statements prologue_;

  // Of the statement in hand.
  Fragment* fragment_ = nullptr;
  std::vector<procedure::ListRead> lists_;
  std::optional<BlockScope> block_;
};

class ProgramBinder::Open {
 public:
  explicit Open(ProgramBinder& binder);
  ~Open();
  Open(const Open&) = delete;
  Open& operator=(const Open&) = delete;

 private:
  ProgramBinder& binder_;
  Fragment fragment_;
  // Those of the statement that it interrupts.
  Fragment* outer_;
  std::vector<procedure::ListRead> lists_;
  std::optional<BlockScope> block_;
};

}  // namespace sheaf::gql
