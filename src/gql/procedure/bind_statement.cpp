// The statements of a procedure that stand outside PER blocks.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "gql/assignment.h"
#include "gql/cursor.h"
#include "gql/procedure/catalog.h"
#include "gql/procedure/program_binder.h"
#include "plan/context.h"
#include "procedure/step_pattern.h"
#include "vector/conform.h"

namespace sheaf::gql {
namespace {

using procedure::Statement;
using procedure::Work;
using Change = ast::Assignment::Kind;

/// Those that may name labels and properties, or choose among forms of an algorithm.
bool is_worth_writing_in(const ast::ProcedureParameter& parameter) {
  const Type& type = parameter.type.id() == TypeId::List ? parameter.type.element() : parameter.type;
  return parameter.is_options || type.id() == TypeId::String || type.id() == TypeId::Bool || type.id() == TypeId::Any;
}

/// The sign keeps the planner from taking the variable for a function of its name.
ExprPtr read_scalar(procedure::ScalarId id, const Type& type, const std::string& name) {
  return procedure::make_scalar_read(id, type, "$" + name);
}

bool is_plain_integer(const ExprPtr& expr) {
  const procedure::Read* read = procedure::as_read(*expr);
  return expr->type.id() == TypeId::Int64 &&
         (expr->kind == ExprKind::Constant || (read != nullptr && read->kind == procedure::ReadKind::Scalar));
}

/// A conjunct such as `i < n`, or null.
const Expr* bound_in(const ExprPtr& condition) {
  for (const ExprPtr& test : condition->kind == ExprKind::And ? condition->arguments : std::vector{condition}) {
    if ((planner::is_call(*test, "<") || planner::is_call(*test, "<=")) &&
        test->arguments[0]->kind != ExprKind::Constant && std::ranges::all_of(test->arguments, is_plain_integer)) {
      return test.get();
    }
  }
  return nullptr;
}

}  // namespace

ExprPtr make_fitted(ExprPtr value, const Type& type, Span span) {
  const Type& given = value->type;
  if (type.limits().not_null || given == type) return make_assignment(std::move(value), type, span);
  if (type.id() == TypeId::Int64 && given.id() == TypeId::Float64) {
    throw Error(status::invalid_value_type, fmt::format("expected {}, found {}", type.to_string(), given.to_string()),
                span, "convert it with CAST, or declare a DOUBLE");
  }
  // These work on whole vectors.
  if (given == TypeId::Null || type == Type(TypeId::Any)) return make_widened(std::move(value), held_type(type));
  if ((given.is_numeric() && type.id() == TypeId::Float64) || (!type.is_element() && always_conforms(given, type))) {
    return make_cast(std::move(value), type, span);
  }
  return make_assignment(std::move(value), type, span);
}

procedure::Program bind_program(const ast::ProcedureDefinition& definition, const CallSite& site) {
  return ProgramBinder(definition, site).bind_all();
}

ProgramBinder::Open::Open(ProgramBinder& binder)
    : binder_(binder),
      fragment_(binder, binder.site_.parameters, {}, binder),
      outer_(std::exchange(binder.fragment_, &fragment_)),
      lists_(std::exchange(binder.lists_, {})),
      block_(std::exchange(binder.block_, {})) {
  for (const Symbol& symbol : binder.symbols_) {
    if (symbol.value) fragment_.scope().push_back({.name = symbol.name, .value = symbol.value, .is_fixed = true});
  }
}

ProgramBinder::Open::~Open() {
  binder_.fragment_ = outer_;
  binder_.lists_ = std::move(lists_);
  binder_.block_ = std::move(block_);
}

ProgramBinder::ProgramBinder(const ast::ProcedureDefinition& definition, const CallSite& site)
    : definition_(definition), site_(site) {
  for (const Field& result : definition.results) program_.results.push_back({result.name, held_type(result.type)});
}

procedure::Program ProgramBinder::bind_all() {
  bind_parameters();
  procedure::Statements body = bind_body(definition_.body);
  program_.statements = std::move(prologue_);
  std::ranges::move(body, std::back_inserter(program_.statements));
  return std::move(program_);
}

void ProgramBinder::bind_parameters() {
  for (const ast::ProcedureParameter& parameter : definition_.parameters) {
    const procedure::ScalarId id = scalars_++;
    const Type type = held_type(parameter.type);
    program_.is_written_in.push_back(is_worth_writing_in(parameter));
    symbols_.push_back({.name = parameter.name.text,
                        .id = id,
                        .type = type,
                        .value = program_.is_written_in.back()
                                     ? std::make_shared<Expr>(Expr{.type = type, .value = site_.arguments[id]})
                                     : read_scalar(id, type, parameter.name.text)});
  }
}

procedure::Statements ProgramBinder::bind_body(const ast::Body& body) {
  const std::size_t outside = symbols_.size();
  procedure::Statements out;
  for (const ast::Declaration& declared : body.declarations) {
    out.emplace_back(bind_declaration(declared)).span = declared.name.span;
  }
  for (const ast::BodyStatement& written : body.statements) {
    Statement bound = std::visit([&](const auto& held) { return bind_statement(held, written.span); }, written);
    const auto* compute = std::get_if<procedure::Compute>(&bound);
    bound.span = written.span;
    bound.counters = site_.catalog.counters_of(written, compute != nullptr && compute->work.query);
    out.push_back(std::move(bound));
  }
  symbols_.resize(outside);
  return out;
}

Statement ProgramBinder::bind_declaration(const ast::Declaration& declared) {
  require_new(declared.name);
  Symbol symbol{.name = declared.name.text, .kind = declared.kind, .aggregator = declared.aggregator};
  const Span span = declared.value ? declared.value->span : declared.name.span;
  Statement statement;
  if (declared.kind == Kind::Scalar) {
    symbol.id = scalars_++;
    statement = procedure::SetScalar{symbol.id, formula(span, [&] {
                                       ExprPtr value = bind_start(declared);
                                       symbol.type = declared.type.value_or(value->type);
                                       return value;
                                     })};
    symbol.value = read_scalar(symbol.id, held_type(symbol.type), symbol.name);
  } else if (declared.kind == Kind::Set) {
    symbol.id = sets_++;
    statement = procedure::ChangeSet{.set = symbol.id};
  } else if (declared.kind == Kind::Table) {
    symbol.id = static_cast<procedure::TableNumber>(program_.tables.size());
    symbol.type = *declared.type;
    std::vector<Field> columns;
    for (const Field& column : symbol.type.fields()) columns.push_back({column.name, held_type(column.type)});
    program_.tables.push_back({.row = Type::record(std::move(columns)), .size = scalars_++});
    statement = procedure::ClearTable{symbol.id};
  } else {
    symbol.id = aggregators_++;
    procedure::Declare declare{symbol.id, declared.aggregator, declared.kind == Kind::PerNode};
    if (declared.value) {
      declare.start = formula(
          span, [&] { return procedure::make_operand(declared.aggregator, fragment_->value(*declared.value), span); });
    }
    statement = std::move(declare);
  }
  symbols_.push_back(std::move(symbol));
  return statement;
}

ExprPtr ProgramBinder::bind_start(const ast::Declaration& declared) {
  const ExprPtr value = declared.value ? fragment_->value(*declared.value) : make_literal({});
  const Span span = declared.value ? declared.value->span : declared.name.span;
  if (declared.type) return make_fitted(value, *declared.type, span);
  if (value->type == TypeId::Null || (value->type.id() == TypeId::List && value->type.element() == TypeId::Null)) {
    throw Error(status::invalid_value_type, fmt::format("this does not tell the type of '{}'", declared.name.text),
                span, "write the type after the name");
  }
  // A number may grow past the limits of the property or the literal that it starts from.
  const TypeId family = value->type.id();
  const bool widens = family == TypeId::Int64 || family == TypeId::Float64 || family == TypeId::String;
  return widens ? make_fitted(value, family, span) : value;
}

Statement ProgramBinder::bind_statement(const ast::Assignment& assignment, Span span) {
  if (assignment.target->kind != ast::ExprKind::Variable) return bind_update(assignment, span);
  const ast::Name& name = assignment.target->name;
  const Symbol* symbol = find(name.text);
  if (symbol != nullptr && symbol->kind == Kind::Set) return bind_set_change(assignment, *symbol, span);
  if (symbol != nullptr && symbol->kind == Kind::Table) {
    if (assignment.kind == Change::Clear) return procedure::ClearTable{symbol->id};
    throw Error(status::semantic_error, "a table cannot be assigned", span, "change it with EXPORT and clear()");
  }
  if (symbol == nullptr || symbol->kind != Kind::Scalar) {
    const Open open(*this);
    fragment_->value(*assignment.target);
    fail_internally("a name that is no variable was bound");
  }
  if (symbol->id < definition_.parameters.size()) {
    throw Error(status::semantic_error, fmt::format("the parameter '{}' is read-only", name.text), name.span,
                "copy it into a VALUE");
  }
  require_plain_assignment(assignment, span);
  const ast::Expr& value = *assignment.value;
  return procedure::SetScalar{
      symbol->id, formula(value.span, [&] { return make_fitted(fragment_->value(value), symbol->type, value.span); })};
}

void ProgramBinder::require_plain_assignment(const ast::Assignment& assignment, Span span) {
  if (assignment.kind == Change::Assign) return;
  const std::string& name = assignment.target->name.text;
  throw Error(status::semantic_error, fmt::format("'{}' is a plain value, and takes only '='", name), span,
              fmt::format("write SET {0} = {0} + ..., or declare it as an aggregator", name));
}

procedure::Action ProgramBinder::action_of(const ast::Assignment& assignment, Span span) {
  if (assignment.kind == Change::Add) throw Error(status::semantic_error, "only an active set takes '|='", span);
  if (assignment.kind == Change::Clear) return procedure::Action::Clear;
  return assignment.kind == Change::Assign ? procedure::Action::Assign : procedure::Action::Combine;
}

Statement ProgramBinder::bind_update(const ast::Assignment& assignment, Span span) {
  const Symbol& symbol = aggregator_of(*assignment.target);
  procedure::Update update{.action = action_of(assignment, span), .aggregator = symbol.id};
  if (symbol.kind == Kind::PerNode) {
    update.node = formula(span, [&] { return bind_node(*assignment.target->arguments[0]); });
  }
  if (const ast::ExprPtr& value = assignment.value) {
    update.operand = formula(
        value->span, [&] { return procedure::make_operand(symbol.aggregator, fragment_->value(*value), value->span); });
  }
  return update;
}

Statement ProgramBinder::bind_set_change(const ast::Assignment& assignment, const Symbol& set, Span span) {
  if (assignment.kind == Change::Combine) throw Error(status::semantic_error, "add to an active set with '|='", span);
  procedure::ChangeSet change{.set = set.id, .adds = assignment.kind == Change::Add};
  if (!assignment.value) return change;
  const ast::Expr& value = *assignment.value;
  if (const Symbol* other = named(value, Kind::Set)) {
    change.other = other->id;
    return change;
  }
  change.nodes = formula(value.span, [&] {
    const ExprPtr nodes = fragment_->value(value);
    return make_fitted(nodes, nodes->type.id() == TypeId::List ? Type::list(TypeId::Node) : TypeId::Node, value.span);
  });
  return change;
}

Statement ProgramBinder::bind_statement(const ast::If& choice, Span /*span*/) {
  procedure::Choice bound;
  for (const ast::Body& body : choice.bodies) {
    if (bound.conditions.size() < choice.conditions.size()) {
      const ast::Expr& condition = *choice.conditions[bound.conditions.size()];
      bound.conditions.push_back(formula(condition.span, [&] { return fragment_->condition(condition); }));
    }
    bound.bodies.push_back(bind_body(body));
  }
  return bound;
}

Statement ProgramBinder::bind_statement(const ast::While& loop, Span span) {
  procedure::Loop bound{.condition = formula(span, [&] { return fragment_->condition(*loop.condition); })};
  if (const Expr* test = bound_in(bound.condition.value); test != nullptr && loops_ == 0 && site_.depth == 0) {
    for (const ExprPtr& side : test->arguments) bound.progress.push_back(formula(span, [&] { return side; }));
  }
  ++loops_;
  bound.body = bind_body(loop.body);
  --loops_;
  return bound;
}

Statement ProgramBinder::bind_statement(const ast::Jump& jump, Span /*span*/) {
  return procedure::Jump{jump.breaks, jump.returns};
}

Statement ProgramBinder::bind_statement(const ast::Export& row, Span span) {
  const Symbol& table = table_for(row, span);
  procedure::ExportRow bound{.table = table.id};
  for (std::size_t i = 0; i < row.values.size(); ++i) {
    const ast::Expr& value = *row.values[i];
    const Type& type = table.type.fields()[i].type;
    bound.values.push_back(formula(value.span, [&] { return make_fitted(fragment_->value(value), type, value.span); }));
  }
  return bound;
}

Statement ProgramBinder::bind_statement(const ast::Log& line, Span /*span*/) {
  procedure::LogLine bound{.level = line.level};
  for (const ast::ExprPtr& value : line.values) {
    bound.values.push_back(formula(value->span, [&] { return fragment_->value(*value); }));
  }
  return bound;
}

Statement ProgramBinder::bind_statement(const ast::BodyQuery& query, Span span) {
  const Open open(*this);
  const std::optional<Scope> columns = fragment_->add_clauses(query.clauses);
  if (columns) add_results(*columns, query.clauses.back().span);
  return procedure::RunQuery{.work = finish(true, span), .returns = query.returns};
}

void ProgramBinder::add_results(const Scope& columns, Span span) {
  const bool is_block = definition_.name.text.empty();
  if (is_block && program_.results.empty()) {
    for (const Variable& column : columns) {
      program_.results.push_back({column.name, column.value->type == TypeId::Null ? TypeId::Any : column.value->type});
    }
  }
  const std::vector<Field>& results = is_block ? program_.results : definition_.results;
  if (columns.size() != results.size()) {
    throw Error(status::semantic_error,
                fmt::format("this returns {} columns, and the procedure has {}", columns.size(), results.size()), span,
                is_block ? "its first RETURN gives them" : "declare them as in RETURNS (id INT64, score DOUBLE)");
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    fragment_->query().outputs.push_back({results[i].name, make_fitted(columns[i].value, results[i].type, span)});
  }
}

Work ProgramBinder::formula(Span span, const std::function<ExprPtr()>& make) {
  const Open open(*this);
  const ExprPtr value = make();
  fragment_->query().outputs.push_back({"value", value});
  Work work = finish(!fragment_->query().subqueries.empty(), span);
  work.value = value;
  return work;
}

Work ProgramBinder::finish(bool as_query, Span span) {
  logical::Query& query = fragment_->query();
  const auto check_clauses = [&](const logical::Clauses& clauses) {
    for (const logical::Clause& clause : clauses) {
      planner::for_each_expression(clause, [&](const ExprPtr& expr) { check_lambdas(*expr, span); });
    }
  };
  check_clauses(fragment_->clauses);
  std::ranges::for_each(query.subqueries, check_clauses);
  for (const logical::Output& output : query.outputs) check_lambdas(*output.value, span);

  Work work{.number = program_.work_count++};
  if (as_query) {
    procedure::start_from_set(fragment_->clauses, [&](procedure::SetId set) {
      const auto is_it = [&](const Symbol& symbol) { return symbol.kind == Kind::Set && symbol.id == set; };
      return procedure::make_list_read(true, set, TypeId::Node, std::ranges::find_if(symbols_, is_it)->name, lists_);
    });
    query.clauses = std::move(fragment_->clauses);
    work.query = std::move(query);
  }
  work.lists = std::move(lists_);
  if (as_query) procedure::start_from_list(work, site_.schema);
  return work;
}

void ProgramBinder::require_new(const ast::Name& name) const {
  if (find(name.text) == nullptr && (fragment_ == nullptr || fragment_->find(name.text) == nullptr)) return;
  throw Error(status::semantic_error, fmt::format("'{}' is already defined", name.text), name.span,
              "choose another name")
      .about("variable", name.text);
}

const ProgramBinder::Symbol* ProgramBinder::find(std::string_view name) const {
  const auto found = std::ranges::find(symbols_, name, &Symbol::name);
  return found == symbols_.end() ? nullptr : &*found;
}

const ProgramBinder::Symbol& ProgramBinder::table_for(const ast::Export& row, Span span) const {
  const Symbol* table = find(row.table.text);
  if (table == nullptr || table->kind != Kind::Table) {
    throw Error(status::invalid_reference, fmt::format("there is no table '{}'", row.table.text), row.table.span,
                "declare it as in TABLE t TYPED TABLE {id INT64}");
  }
  if (table->type.fields().size() == row.values.size()) return *table;
  throw Error(status::semantic_error,
              fmt::format("this exports {} values, and '{}' has {} columns", row.values.size(), table->name,
                          table->type.fields().size()),
              span);
}

std::string ProgramBinder::resolve(const ast::GraphExpr& graph) {
  throw_unsupported("USE in a procedure", graph.span, "it runs on its caller's graph");
}

const Procedure& ProgramBinder::callee(const ast::NamedCall& call) {
  return site_.catalog.find(call.procedure, site_.depth + 1);
}

}  // namespace sheaf::gql
