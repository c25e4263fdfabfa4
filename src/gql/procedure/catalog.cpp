#include "gql/procedure/catalog.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "algo/algorithms.h"
#include "function/registry.h"
#include "gql/lexer.h"
#include "gql/literal.h"
#include "gql/procedure/bind.h"
#include "gql/procedure/parse.h"
#include "gql/procedure/run.h"
#include "procedure/library/library.h"

namespace sheaf::gql {
namespace {

using Definition = std::shared_ptr<const ast::ProcedureDefinition>;
using procedure::LibraryProcedure;

constexpr std::string_view listing_name = "db.procedures";

Procedure listing_of(const ProcedureCatalog* catalog) {
  return make_listing(
      std::string(listing_name), "The procedures that CALL can name.",
      [catalog](const GraphSchema& /*schema*/, std::span<const Value> /*arguments*/) {
        return catalog != nullptr ? catalog->list() : ProcedureCatalog({}).list();
      },
      ProcedureCatalog::listed_columns());
}

const std::vector<Procedure>& native_procedures() {
  static const std::vector<Procedure> procedures = [] {
    std::vector<Procedure> all{listing_of(nullptr)};
    add_schema_procedures(all);
    add_native_algorithms(all);
    return all;
  }();
  return procedures;
}

const Procedure* find_native(std::string_view name) {
  const auto found = std::ranges::find(native_procedures(), name, &Procedure::name);
  return found == native_procedures().end() ? nullptr : &*found;
}

const LibraryProcedure* find_in_library(std::string_view name) {
  for (const LibraryProcedure& procedure : procedure::library_procedures()) {
    if (procedure.declaration.name == name) return &procedure;
  }
  return nullptr;
}

/// A built-in is parsed when it is first called.
Definition parse_built_in(const std::string& source) {
  static std::mutex mutex;
  static std::map<std::string, Definition> parsed;
  const std::scoped_lock lock(mutex);
  Definition& definition = parsed[source];
  if (!definition) definition = parse_source(source);
  return definition;
}

Procedure declaration_of(const ast::ProcedureDefinition& definition) {
  Procedure declared{.name = definition.name.text};
  for (const ast::ProcedureParameter& parameter : definition.parameters) {
    declared.parameters.push_back({.name = parameter.name.text,
                                   .type = parameter.is_options ? TypeId::Any : parameter.type,
                                   .otherwise = parameter.otherwise});
  }
  for (const Field& result : definition.results) declared.results.push_back({result.name, held_type(result.type)});
  return declared;
}

/// The names, in lower case and with their dots, that a `(` follows.
std::set<std::string> called_in(std::string_view source) {
  std::set<std::string> called;
  std::string name;
  Lexer lexer(source);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    const bool is_quoted = token.kind == TokenKind::AccentQuoted || token.kind == TokenKind::DoubleQuoted;
    if (is_quoted || token.kind == TokenKind::Word) {
      if (!name.ends_with('.')) name.clear();
      name += is_quoted ? unquote(token) : std::string(token.text);
    } else if (token.text == "." && !name.empty()) {
      name += '.';
    } else {
      if (token.text == "(") called.insert(lower_case(name));
      name.clear();
    }
  }
  return called;
}

/// Whether it, or a procedure that it may reach, draws at random. A body is bound only once its call runs, which is too
/// late for the caller's plan, so this goes by the text.
bool draws_at_random(const std::string& name, const ProcedureCatalog::Stored& stored) {
  std::set<std::string> seen{name};
  for (std::vector<std::string> waiting{name}; !waiting.empty();) {
    const std::set<std::string> called = called_in(*stored.at(waiting.back()));
    waiting.pop_back();
    for (const std::string& each : called) {
      const std::string_view function = canonical_function_name(each);
      if (function == "random" || function == "uuid") return true;
      if (stored.contains(each) && seen.insert(each).second) waiting.push_back(each);
    }
  }
  return false;
}

}  // namespace

const Procedure& find_built_in(const ast::Name& name) {
  const LibraryProcedure* written = find_in_library(lower_case(name.text));
  if (written != nullptr) return written->declaration;
  if (const Procedure* native = find_native(lower_case(name.text))) return *native;
  ProcedureCatalog({}).refuse_unknown(name);
}

const Procedure& ProcedureCatalog::find(const ast::Name& name, unsigned depth) {
  const std::string key = lower_case(name.text);
  if (const Procedure* native = find_native(key); native != nullptr && key != listing_name) return *native;
  const auto place = std::tuple(key, depth, name.span.begin, name.span.end);
  std::unique_lock lock(mutex_);
  if (const auto known = found_.find(place); known != found_.end()) return known->second;
  lock.unlock();

  Procedure made;
  Callee callee{.catalog = this, .depth = depth, .span = name.span};
  if (key == listing_name) {
    made = listing_of(this);
  } else if (const LibraryProcedure* written = find_in_library(key)) {
    callee.is_built_in = true;
    const Definition definition = parse_built_in(written->source);
    add_outline(key, definition);
    callee.instantiate = [written, definition](const std::vector<Value>& arguments,
                                               const GraphSnapshot& graph) -> Instance {
      std::optional<std::vector<Value>> prepared = written->prepare(arguments, graph.schema());
      if (!prepared) return {};
      return {definition, std::move(*prepared)};
    };
    made = make_runnable(written->declaration, std::move(callee));
  } else if (const auto stored = setting_.stored.find(key); stored != setting_.stored.end()) {
    const Definition definition = parse_source(*stored->second);
    add_outline(key, definition);
    callee.instantiate = [definition](std::vector<Value> arguments, const GraphSnapshot& /*graph*/) {
      return Instance{definition, std::move(arguments)};
    };
    made = make_runnable(declaration_of(*definition), std::move(callee));
    made.is_random = draws_at_random(key, setting_.stored);
  } else {
    refuse_unknown(name);
  }
  lock.lock();
  return found_.try_emplace(place, std::move(made)).first->second;
}

const Procedure& ProcedureCatalog::bind_block(const Definition& block, const GraphSchema& schema,
                                              std::span<const ParameterInfo> parameters,
                                              std::span<const Value> values) {
  const std::string name = "block";
  add_outline(name, block);
  const auto program = std::make_shared<const procedure::Program>(
      bind_program(*block, {.catalog = *this, .schema = schema, .parameters = parameters, .values = values}));
  const std::scoped_lock lock(mutex_);
  return blocks_.emplace_back(
      make_runnable({.name = name, .results = program->results}, {.catalog = this, .block = program}));
}

std::vector<Field> ProcedureCatalog::listed_columns() {
  const Type text = TypeId::String;
  return {{"name", text}, {"signature", text}, {"description", text}, {"kind", text}};
}

std::vector<std::vector<Value>> ProcedureCatalog::list() const {
  std::vector<std::vector<Value>> rows;
  const auto add = [&](const Procedure& procedure, const char* kind) {
    rows.push_back(
        {procedure.name, procedure.signature(), procedure.description.empty() ? Value() : procedure.description, kind});
  };
  for (const Procedure& procedure : native_procedures()) add(procedure, "native");
  for (const LibraryProcedure& written : procedure::library_procedures()) add(written.declaration, "library");
  for (const auto& entry : setting_.stored) add(declaration_of(*parse_source(*entry.second)), "stored");
  std::ranges::sort(rows, {}, [](const std::vector<Value>& row) { return row[0].as<std::string>(); });
  return rows;
}

Value ProcedureCatalog::source_of(const ast::Name& name) const {
  if (const auto stored = setting_.stored.find(name.text); stored != setting_.stored.end()) return *stored->second;
  if (const LibraryProcedure* written = find_in_library(name.text)) return written->source;
  if (find_native(name.text) == nullptr) refuse_unknown(name);
  return {};
}

void ProcedureCatalog::refuse_unknown(const ast::Name& name) const {
  std::vector<std::string> names;
  for (const std::vector<Value>& row : list()) names.push_back(row[0].as<std::string>());
  const std::string nearest = suggest_nearest(name.text, names);
  throw Error(status::invalid_reference, fmt::format("unknown procedure '{}'", name.text), name.span,
              nearest.empty() ? "SHOW PROCEDURES lists them" : nearest)
      .about("procedure", name.text);
}

}  // namespace sheaf::gql
