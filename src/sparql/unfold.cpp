#include "sparql/unfold.h"

#include <fmt/format.h>

#include <algorithm>

#include "rdf/r2rml.h"
#include "sparql/unfold_paths.h"
#include "sparql/unfold_pattern.h"

namespace sheaf::sparql {
namespace {

using rdf::Shape;

Choice choice_of(const PatternTerm& term) {
  if (!term.variable.empty()) return {};
  return {.among = std::vector{term.constant}, .is_read = false};
}

bool shares_variable(const Quad& quad, const Scope& scope) {
  return std::ranges::any_of(quad.terms, [&](const PatternTerm& term) { return scope.contains(term.variable); });
}

/// No row goes on, so the variables may stand for anything.
void match_nothing(std::span<const Quad> quads, Scope& scope, logical::Clauses& out) {
  const Binding anything{.shape = Shape::constant(rdf::TermView(rdf::iri(rdf::rdf_nil)))};
  for (const Quad& quad : quads) {
    for (const PatternTerm& term : quad.terms) {
      if (term.variable.empty()) continue;
      scope.try_emplace(term.variable, anything).first->second.nullable = false;
    }
  }
  out.emplace_back(logical::Filter{make_literal(false)});
}

}  // namespace

struct Unfolder::State {
  State(const MappedGraph& mapped, logical::Query& query, const Settings& given, UnfoldOptions chosen)
      : lake(mapped.lake), rules(mapped.rules), settings(given), options(std::move(chosen)), graph(lake, query) {
    for (Rule& rule : rules) {
      for (Shape& term : rule.terms) term.minted = minted;
    }
  }

  [[nodiscard]] bool reads_in_place() const {
    return settings.allows(options.aggregates ? Switch::FusedAggregate : Switch::RowCorridor);
  }

  void decline(std::string_view option, std::string_view reason) {
    std::string line = fmt::format("{}: {}", option, reason);
    if (!std::ranges::contains(declined, line)) declined.push_back(std::move(line));
  }

  void decline(std::span<const std::string> reasons) {
    for (const std::string& reason : reasons) decline(options.aggregates ? "fused_aggregate" : "row_corridor", reason);
  }

  [[nodiscard]] Choice graph_choice(const ActiveGraph& active) const {
    const rdf::Term default_graph(rdf::default_graph);
    if (!active)
      return {.among = options.dataset ? options.dataset->defaults : std::vector{default_graph}, .is_read = false};
    Choice choice = choice_of(*active);
    if (!options.names_default_graph) choice.except = {default_graph};
    if (options.dataset && choice.is_read) choice.among = options.dataset->named;
    if (options.dataset && !choice.is_read && !std::ranges::contains(options.dataset->named, active->constant)) {
      choice.among->clear();
    }
    return choice;
  }

  [[nodiscard]] std::vector<Quad> quads_of(std::span<const TriplePattern> patterns, const ActiveGraph& active) const {
    std::vector<Quad> quads;
    for (const auto& [subject, predicate, object] : patterns) {
      Quad& quad = quads.emplace_back();
      quad.terms = {subject, predicate, object, active.value_or(PatternTerm{})};
      quad.choice = {choice_of(subject), choice_of(predicate), choice_of(object), graph_choice(active)};
      quad.rules = rules_for(rules, quad.choice);
    }
    return quads;
  }

  /// Cuts down the largest table that the quads read, for the rest of the query. Returns whether it did.
  bool read_part(std::span<const Quad> quads) {
    constexpr Row part_size = Row{1} << 17U;
    // Dropping a parent could make another the least.
    const auto keeps_min = [](const Rule& rule) { return rule.reference && rule.reference->keeps_min; };
    if (!options.may_read_part || is_partial || std::ranges::any_of(rules, keeps_min)) return false;
    lake::TablePtr largest;
    for (const Quad& quad : quads) {
      for (const Rule& rule : quad.rules) {
        if (!largest || rule.rows.table->rows() > largest->rows()) largest = rule.rows.table;
      }
    }
    if (!largest || largest->rows() < 4 * part_size) return false;
    const lake::TablePtr part = lake.first_rows(largest, part_size);
    for (Rule& rule : rules) {
      if (rule.rows.table == largest) rule.rows.table = part;
      if (rule.reference && rule.reference->parent.table == largest) rule.reference->parent.table = part;
    }
    is_partial = true;
    return true;
  }

  void add_quads(RowPattern& pattern, std::span<const Quad> quads, std::vector<std::string>& reasons) const {
    for (const Quad& quad : quads) pattern.add(quad, distinct_arms(lake, quad.rules, quad.choice, reasons));
    pattern.share_rows(reasons);
  }

  void match_rows(std::span<const Quad> quads, Scope& scope, logical::Clauses& out) {
    const Scope outer = scope;
    // A quad has up to two nodes of its own, and one for each variable that is bound already.
    std::size_t count = 0;
    for (std::size_t nodes = 0; count < quads.size(); ++count) {
      const auto is_bound = [&](const PatternTerm& term) { return outer.contains(term.variable); };
      nodes += 2 + static_cast<std::size_t>(std::ranges::count_if(quads[count].terms, is_bound));
      if (nodes > logical::most_pattern_nodes) break;
    }
    RowPattern pattern(lake, graph, outer);
    std::vector<std::string> reasons;
    add_quads(pattern, quads.first(count), reasons);
    decline(reasons);
    out.emplace_back(pattern.build(scope));
    if (count < quads.size()) match_rows(quads.subspan(count), scope, out);
  }

  /// The general path: each pattern is a table of distinct terms, and they are joined on those.
  void match_terms(std::vector<Quad> quads, Scope& scope, logical::Clauses& out) {
    while (!quads.empty()) {
      auto next = std::ranges::find_if(quads, [&](const Quad& quad) { return shares_variable(quad, scope); });
      if (next == quads.end()) next = quads.begin();
      logical::Match match;
      const auto terms = add_arm(graph, match, listed_arm(lake, next->rules, next->choice, Listing::Texts));
      for (std::size_t at = 0; at < quad_size; ++at) {
        if (next->terms[at].variable.empty()) continue;
        if (ExprPtr condition = unify(next->terms[at], terms[at], scope))
          match.predicates.push_back(std::move(condition));
      }
      out.emplace_back(std::move(match));
      quads.erase(next);
    }
  }

  const Lake& lake;
  std::vector<Rule> rules;
  const Settings& settings;
  UnfoldOptions options;
  RowGraph graph;
  rdf::MintCounter minted = std::make_shared<std::atomic<std::uint64_t>>(0);
  std::vector<std::string> declined;
  bool is_partial = false;
};

Unfolder::Unfolder(const MappedGraph& graph, logical::Query& query, const Settings& settings, UnfoldOptions options)
    : state_(std::make_unique<State>(graph, query, settings, std::move(options))) {}

Unfolder::~Unfolder() = default;

void Unfolder::match(std::span<const TriplePattern> patterns, const ActiveGraph& graph, Scope& scope,
                     logical::Clauses& out) {
  if (patterns.empty()) return;
  std::vector<Quad> quads = state_->quads_of(patterns, graph);
  if (state_->reads_in_place()) {
    prune_rules(quads, scope);
    if (state_->read_part(quads)) return match(patterns, graph, scope, out);
  }
  if (std::ranges::any_of(quads, [](const Quad& quad) { return quad.rules.empty(); })) {
    match_nothing(quads, scope, out);
  } else if (state_->reads_in_place()) {
    state_->match_rows(quads, scope, out);
  } else {
    state_->match_terms(std::move(quads), scope, out);
  }
}

bool Unfolder::match_optional_in_place(std::span<const TriplePattern> patterns, const ActiveGraph& graph,
                                       Scope& scope) {
  if (!state_->reads_in_place()) return false;
  std::vector<Quad> quads = state_->quads_of(patterns, graph);
  prune_rules(quads, scope);
  for (const Quad& quad : quads) {
    const auto subject = scope.find(quad.terms[subject_at].variable);
    if (quad.rules.size() != 1 || quad.rules[0].reference || subject == scope.end() || !subject->second.origin)
      return false;
    for (const PatternTerm& term : quad.terms) {
      if (const auto bound = scope.find(term.variable); bound != scope.end() && bound->second.nullable) return false;
    }
  }
  RowPattern pattern(state_->lake, state_->graph, scope);
  std::vector<std::string> reasons;
  state_->add_quads(pattern, quads, reasons);
  if (!pattern.is_in_place()) return false;
  Scope inner = scope;
  const logical::Match match = pattern.build(inner);
  if (!match.edges.empty()) return false;

  const ExprPtr matches = make_form(ExprKind::And, match.predicates);
  const bool always = matches->kind == ExprKind::Constant && matches->value == Value(true);
  for (auto& [name, binding] : inner) {
    if (scope.contains(name)) continue;
    if (!always) {
      Shape shape = binding.shape.is_constant() ? binding.shape.as_text() : binding.shape;
      // Most often the one condition is that the one value is there.
      if (shape.values.size() > 1 || !same_expr(*matches, *shape.is_bound())) {
        for (ExprPtr& value : shape.values) value = make_form(ExprKind::Case, {matches, value, make_null(value->type)});
      }
      binding = {.shape = std::move(shape), .nullable = true};
    }
    scope.emplace(name, std::move(binding));
  }
  return true;
}

void Unfolder::match_graph(const PatternTerm& graph, Scope& scope, logical::Clauses& out) {
  const Choice unread{.is_read = false};
  Quad quad{.terms = {PatternTerm{}, {}, {}, graph}, .choice = {unread, unread, unread, state_->graph_choice(graph)}};
  quad.rules = rules_for(state_->rules, quad.choice);
  if (quad.rules.empty()) return match_nothing({&quad, 1}, scope, out);
  state_->match_terms({std::move(quad)}, scope, out);
}

PathTables Unfolder::path_tables(std::span<const PathStep> steps, const ActiveGraph& graph,
                                 std::span<const rdf::Term> constants, bool all_terms) {
  return add_path_tables(state_->lake, state_->graph, state_->rules, steps, state_->graph_choice(graph), constants,
                         all_terms);
}

Shape Unfolder::term_of(const PathTables& tables, Slot node) {
  return Shape::dynamic(state_->graph.property(node, {tables.nodes}, path_term_property));
}

Shape Unfolder::graph_of(const PathTables& tables, Slot node) {
  return Shape::dynamic(state_->graph.property(node, {tables.nodes}, path_graph_property));
}

Shape Unfolder::group_key(std::string_view variable, const Shape& shape) {
  if (shape.is_constant() || shape.is_dynamic()) return shape;
  if (!state_->settings.allows(Switch::FusedAggregate)) return shape.as_text();
  if (!shape.is_injective()) {
    state_->decline("fused_aggregate", fmt::format("the values of ?{} do not tell its terms apart", variable));
  }
  return shape.identified();
}

const GraphSchema& Unfolder::schema() const { return state_->graph.schema(); }
std::shared_ptr<const GraphSnapshot> Unfolder::finish() { return state_->graph.finish(); }
bool Unfolder::is_partial() const { return state_->is_partial; }
const std::vector<std::string>& Unfolder::declined() const { return state_->declined; }
const rdf::MintCounter& Unfolder::minted() const { return state_->minted; }

}  // namespace sheaf::sparql
