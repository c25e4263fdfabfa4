#include "procedure/library/library.h"

#include <algorithm>
#include <limits>

#include "algo/options.h"
#include "algo/reading.h"
#include "procedure/library/sources.h"

namespace sheaf::procedure {
namespace {

using Arguments = std::optional<std::vector<Value>>;
using Names = std::vector<std::string>;

Value labels_of(const algo::LabelChoice& labels) { return labels ? List(labels->begin(), labels->end()) : Value(); }

Value direction_of(const algo::Options& options, algo::Way otherwise) {
  const algo::Way way = options.direction(otherwise);
  if (way == algo::Way::Both) return "both";
  return way == algo::Way::Out ? "out" : "in";
}

/// Whether `fits` takes the type of the property in each table that has it and may have one of the labels.
template <class Tables, class Fits>
bool has_type(const Tables& tables, const algo::LabelChoice& labels, const std::string& property, Fits fits) {
  return std::ranges::all_of(tables, [&](const ElementTable& table) {
    const std::optional<ColumnId> column = table.find_column(property);
    if (!column || !algo::may_have(table, labels)) return true;
    const Type& type = table.columns[*column].type;
    return type.id() == TypeId::Any || type.id() == TypeId::Null || fits(type);
  });
}

Value weight_of(const algo::Options& options, const algo::GraphFilter& filter, const GraphSchema& schema) {
  const std::optional<std::string> weight = options.weight(schema);
  if (!weight) return {};
  if (!has_type(schema.edges, filter.edges, *weight, [](const Type& type) { return type.is_numeric(); })) {
    options.refuse("weight", "the name of a numeric property");
  }
  return *weight;
}

Arguments prepare_bfs(std::span<const Value> arguments, const GraphSchema& schema) {
  const algo::Options options("algo.bfs", arguments[1], Names{"direction"});
  const algo::GraphFilter filter = options.filter(schema);
  const Value way = direction_of(options, algo::Way::Out);
  if (arguments[0].is_null()) return std::nullopt;
  return List{arguments[0], labels_of(filter.nodes), labels_of(filter.edges), way};
}

Arguments prepare_shortest_paths(std::span<const Value> arguments, const GraphSchema& schema) {
  const algo::Options options("algo.shortest_paths", arguments[1], Names{"direction", "weight"});
  const algo::GraphFilter filter = options.filter(schema);
  const Value way = direction_of(options, algo::Way::Out);
  const Value weight = weight_of(options, filter, schema);
  if (arguments[0].is_null()) return std::nullopt;
  return List{arguments[0],
              labels_of(filter.nodes),
              labels_of(filter.edges),
              way,
              weight,
              std::numeric_limits<double>::infinity()};
}

Arguments prepare_pagerank(std::span<const Value> arguments, const GraphSchema& schema) {
  const algo::Options options("algo.pagerank", arguments[0],
                              Names{"direction", "weight", "damping", "iterations", "tolerance", "sources"});
  const algo::GraphFilter filter = options.filter(schema);
  const Value& given = options.find("sources");
  List sources;
  if (!given.is_null()) sources = given.type_id() == TypeId::List ? given.as<List>() : List{given};
  if (!std::ranges::all_of(sources, [](const Value& source) { return source.type_id() == TypeId::Node; })) {
    options.refuse("sources", "a node or a list of nodes");
  }
  return List{labels_of(filter.nodes),
              labels_of(filter.edges),
              direction_of(options, algo::Way::Out),
              weight_of(options, filter, schema),
              options.number("damping", 0.85, 0, 1),
              options.integer("iterations", 100, 0),
              options.number("tolerance", 1e-7, 0),
              !given.is_null(),
              std::move(sources)};
}

Arguments prepare_wcc(std::span<const Value> arguments, const GraphSchema& schema) {
  const algo::GraphFilter filter = algo::Options("algo.wcc", arguments[0], {}).filter(schema);
  return List{labels_of(filter.nodes), labels_of(filter.edges)};
}

Arguments prepare_label_propagation(std::span<const Value> arguments, const GraphSchema& schema) {
  const algo::Options options("algo.label_propagation", arguments[0], Names{"direction", "initial", "iterations"});
  const algo::GraphFilter filter = options.filter(schema);
  const Value& initial = options.find("initial");
  const auto is_integer = [](const Type& type) { return type.is_integer(); };
  if (!initial.is_null() && (initial.type_id() != TypeId::String ||
                             !has_type(schema.nodes, filter.nodes, initial.as<std::string>(), is_integer))) {
    options.refuse("initial", "the name of an integer property");
  }
  return List{labels_of(filter.nodes), labels_of(filter.edges), direction_of(options, algo::Way::Both), initial,
              options.integer("iterations", 10, 0)};
}

LibraryProcedure describe(std::string name, std::string description, bool has_source, Field result,
                          std::string_view source, decltype(LibraryProcedure::prepare) prepare) {
  Procedure declaration{.name = std::move(name),
                        .description = std::move(description),
                        .results = {{"node", TypeId::Node}, std::move(result)}};
  if (has_source) declaration.parameters.push_back({.name = "source", .type = TypeId::Node});
  declaration.parameters.push_back(algo::options_parameter());
  source.remove_prefix(source.find("CREATE"));
  return {.declaration = std::move(declaration), .source = std::string(source), .prepare = prepare};
}

}  // namespace

std::span<const LibraryProcedure> library_procedures() {
  static const std::vector<LibraryProcedure> procedures{
      describe("algo.bfs", "The fewest edges from a source to each node that it reaches.", true,
               {"depth", TypeId::Int64}, sources::bfs, prepare_bfs),
      describe("algo.label_propagation", "Communities, found as each node takes its neighbours' commonest label.",
               false, {"community", TypeId::Int64}, sources::label_propagation, prepare_label_propagation),
      describe("algo.pagerank", "The share of its time that a random walk with restarts spends at each node.", false,
               {"score", TypeId::Float64}, sources::pagerank, prepare_pagerank),
      describe("algo.shortest_paths", "The least total weight from a source to each node that it reaches.", true,
               {"distance", TypeId::Float64}, sources::shortest_paths, prepare_shortest_paths),
      describe("algo.wcc", "Weakly connected components.", false, {"component", TypeId::Int64}, sources::wcc,
               prepare_wcc),
  };
  return procedures;
}

}  // namespace sheaf::procedure
