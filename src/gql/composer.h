#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gql/mentions.h"
#include "gql/query_binder.h"

namespace sheaf::gql {

[[noreturn]] void refuse_returned_twice(const std::string& name, Span span);

/// Binds one stage of a statement: the order of its clauses, the bodies within them, and the graphs that they read.
///
/// All variables in scope hold elements of one graph, that of the current QueryBinder. USE only names the working
/// graph. The query turns to it when a clause needs it, and what it takes along is then made free of elements.
class Composer {
 public:
  Composer(GraphSource& graphs, std::span<const ParameterInfo> parameters, const Handover& input);

  /// May be called once.
  Stage bind(const Block& block, const Step& step);
  ExprPtr bind_subquery(const ast::Expr& subquery);

 private:
  friend class Fragment;

  /// From the clause in hand to the end of its sequence.
  using Rest = std::span<const ast::Clause>;

  /// What a body must leave as it was.
  struct Outside {
    Scope scope;
    std::vector<std::pair<Slot, TableSet>> tables;
    Grouping* grouping;
    logical::GraphIndex graph;
    std::string working_graph;
    std::vector<std::pair<Slot, TableSet>> fixed_tables;
  };

  QueryBinder& binder() { return binders_[graph_]; }
  Scope& scope() { return binder().scope_; }

  // composer.cpp: stages and sequences.
  void declare_inputs(bool with_rows);
  Scope bind_return(const ast::Return& result, Span span, logical::Clauses& out);
  logical::InputColumn declare_input(const Carried& input, bool is_fixed);
  /// Binds the first `count` clauses. Gives the result's columns, still as expressions, if they end in one.
  std::optional<Scope> bind_sequence(Rest clauses, std::size_t count, logical::Clauses& out, bool is_arm = false);
  void bind_clause(Rest rest, logical::Clauses& out, bool is_arm);
  void bind_define(const ast::Define& define, logical::Clauses& out);
  ExprPtr value_of(const ast::Define& define);
  void bind_finish(logical::Clauses& out, bool is_arm);
  /// Only the columns and the fixed variables remain.
  void start_from(Scope columns);
  void add_outputs(const Scope& columns, Span span);
  void hand_over(const Scope& variables, Stage& stage);

  // compose_bodies.cpp: what holds clauses of its own.
  Outside enter(Scope inner);
  void leave(Outside outside);
  Scope imports_of(const ast::Call& call);
  void bind_call(const ast::Call& call, Rest rest, logical::Clauses& out);
  void bind_named_call(const ast::NamedCall& call, Rest rest, logical::Clauses& out);
  void bind_composite(const ast::Composite& composite, Rest rest, logical::Clauses& out);
  ExprPtr result_of(const ast::Expr& subquery, const std::optional<Scope>& columns);

  // compose_graphs.cpp: from one graph to another.
  logical::GraphIndex index_of(const std::string& graph);
  void become(logical::GraphIndex graph);
  void bind_use(const ast::Use& use, Rest rest, logical::Clauses& out);
  void turn_to(logical::GraphIndex graph, Rest rest, logical::Clauses& out);
  /// Frees the variables in scope of the current graph's elements.
  void pack(Rest rest, logical::Clauses& out);
  /// What stands for the variable in another graph, given its uses there. Throws if nothing can.
  ExprPtr portable(const Variable& variable, const FieldUses& uses, Span span);
  static bool is_portable(const Type& type, const FieldUses& uses);

  GraphSource& graphs_;
  std::span<const ParameterInfo> parameters_;
  const Handover& input_;
  std::deque<QueryBinder> binders_;  // By graph. The current one has the state.
  std::vector<std::string> names_;
  logical::GraphIndex graph_ = 0;
  std::string working_graph_;
  Rest later_;                                           // The clauses of later stages.
  std::vector<std::pair<Slot, TableSet>> fixed_tables_;  // Of the fixed variables, before any MATCH of the body.
  std::size_t yielded_ = 0;                              // How many variables the latest named CALL has declared.
  std::size_t depth_ = 0;                                // Of the body in hand.
};

}  // namespace sheaf::gql
