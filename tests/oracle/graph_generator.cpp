#include "oracle/graph_generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "oracle/operations.h"
#include "oracle/typed_properties.h"

namespace sheaf::oracle {
namespace {

struct Column {
  std::string name;
  std::string type;  ///< As a typed header spells it.
  std::size_t null_percent = 0;
};

struct NodeTable {
  Names labels;
  std::string key = "id";
  std::vector<Column> columns;
  std::vector<const TypedProperty*> typed;
  std::vector<std::uint64_t> nodes;
};

enum class Shape : std::uint8_t { Uniform, Hub, AtMostOneOut, ExactlyOneOut, ExactlyOneIn, Dense };

struct EdgeTable {
  Names labels;
  std::size_t source = 0;
  std::size_t destination = 0;
  Shape shape = Shape::Uniform;
  bool undirected = false;
  std::vector<Column> columns;
};

std::string csv_field(const Value& value) {
  if (value.is_null()) return {};
  if (value.type_id() == TypeId::String) return '"' + value.as<std::string>() + '"';
  if (value.type_id() == TypeId::Bool) return value.as<bool>() ? "true" : "false";
  return value.to_string();
}

std::string header(std::string first, const std::vector<Column>& columns) {
  for (const Column& column : columns) first += fmt::format(",{}:{}", column.name, column.type);
  return first + "\n";
}

class GraphGenerator {
 public:
  GraphGenerator(Random& random, Mix mix)
      : random_(&random),
        mix_(mix),
        table_size_(random.pick({2, 3, 4, 4, 5, 6, 8, 30})),
        key_stride_(random.pick<std::int64_t>({1, 1, 3, 1'000'003})) {}

  GeneratedGraph generate() && {
    std::vector<Names> label_sets{{"B"}, {"A", "B"}, {"C"}, {"D"}};
    random_->shuffle(label_sets);
    label_sets.resize(mix_.paths > 0 ? random_->weighted({3, 4, 2, 1}) : random_->weighted({2, 3, 3, 2, 2}));
    label_sets.push_back({"A"});
    random_->shuffle(label_sets);
    for (const Names& labels : label_sets) add_node_table(labels);
    for (int i = random_->between(2, 3 + static_cast<int>(label_sets.size())); i > 0; --i) add_edge_table(false);
    for (int i = mix_.paths > 0 ? 2 : 0; i > 0; --i) add_edge_table(true);

    // Appends leave adjacency that covers only some nodes, and break what held for a table's first load.
    for (int i = random_->pick({0, 0, 1, 2, 3}); i > 0; --i) {
      if (random_->percent(50)) {
        load_nodes(node_tables_[random_->below(node_tables_.size())], random_->between(1, 3));
      } else {
        load_edges(random_->pick(edge_tables_));
      }
    }
    add_indexes();
    return std::move(result_);
  }

 private:
  /// Each is made before or after some load.
  void add_indexes() {
    Random random = *random_;  // A copy, so that the queries of a seed do not depend on its indexes.
    for (int i = random.pick({0, 0, 4, 12, 30}); i > 0; --i) {
      const bool on_edges = random.percent(35);
      const std::string properties =
          on_edges
              ? random.pick({"w", "w", "tag", "mix", "w, tag"})
              : random.pick({"n", "n", "x", "flag", "tag", "mix", "id", "name", "uid", "n, x", "tag, n", "flag, mix"});
      const std::string create = fmt::format(
          "CREATE {}INDEX IF NOT EXISTS ON {}({})", properties == "uid" ? "UNIQUE " : "",
          on_edges ? random.pick({"R", "R", "S", "T", "U"}) : random.pick({"A", "A", "B", "C", "D"}), properties);
      std::string& statement = result_.loads[random.below(result_.loads.size())].statement;
      statement =
          random.percent(50) ? fmt::format("{}; {}", create, statement) : fmt::format("{}; {}", statement, create);
    }
  }

  std::vector<Column> some_of(std::vector<Column> columns) {
    std::erase_if(columns, [&](const Column&) { return random_->percent(12); });
    for (Column& column : columns) column.null_percent = random_->pick<std::size_t>({0, 0, 0, 15, 15, 40});
    return columns;
  }

  std::string mixed_type() { return random_->pick({"int", "int", "string", "double", "boolean"}); }

  void add_node_table(const Names& labels) {
    NodeTable& table = node_tables_.emplace_back();
    table.labels = labels;
    if (labels == Names{"D"}) table.key = "name";
    table.columns =
        some_of({{"n", "int"}, {"x", "double"}, {"flag", "boolean"}, {"tag", "string"}, {"mix", mixed_type()}});
    for (std::size_t i = 0; mix_.values > 0 && i < typed_properties().size(); ++i) {
      if (random_->percent(90)) table.typed.push_back(&typed_properties()[i]);
    }
    load_nodes(table, random_->between((table_size_ + 1) / 2, table_size_ + 2));
  }

  void add_edge_table(bool acyclic) {
    EdgeTable& table = edge_tables_.emplace_back();
    table.labels = random_->pick<Names>({{"R"}, {"R"}, {"R"}, {"S"}, {"S"}, {"T"}, {"U"}, {"R", "S"}});
    if (acyclic) table.labels = {"F"};
    table.undirected = !acyclic && random_->percent(15);
    table.source = random_->below(node_tables_.size());
    table.destination = random_->percent(35) ? table.source : random_->below(node_tables_.size());
    table.shape = static_cast<Shape>(random_->weighted({5, 3, 2, 2, 1, table_size_ < 8 ? 2U : 0U}));
    if (random_->percent(75)) table.columns = some_of({{"w", "int"}, {"tag", "string"}});
    // A stored type wins over a later file's, so only a table's first load is free to choose one.
    const auto same_table = [&](const EdgeTable& other) { return other.labels == table.labels; };
    if (std::ranges::count_if(edge_tables_, same_table) == 1) table.columns.push_back({"mix", mixed_type(), 20});
    load_edges(table);
  }

  Value random_value(const Column& column) {
    if (random_->percent(column.null_percent)) return {};
    if (column.type == "int") return random_->between(-1, 4);
    if (column.type == "boolean") return random_->percent(50);
    if (column.type == "string") return random_tag(*random_);
    // Never whole, as nothing says which of 1 and 1.0 stands for their group.
    return random_->between(-1, 3) + random_->pick({0.25, 0.5});
  }

  /// Draws the properties of one element, and ends its line of the file with them.
  void add_properties(Element& element, const std::vector<Column>& columns, std::string& csv) {
    for (const Column& column : columns) {
      const Value value = random_value(column);
      csv += "," + csv_field(value);
      if (!value.is_null()) element.properties.emplace_back(column.name, value);
    }
    csv += "\n";
  }

  /// Extends the last line of the file, and writes a statement for the properties that a file cannot hold.
  void add_typed_properties(Element& node, const NodeTable& table, std::string& csv, std::string& updates) {
    Names assignments;
    for (const TypedProperty* property : table.typed) {
      const std::size_t index = random_->below(property->values.size());
      const Value value = random_->percent(15) ? Value() : property->values[index];
      if (!property->type.empty()) csv.insert(csv.size() - 1, "," + csv_field(value));
      if (value.is_null()) continue;
      node.properties.emplace_back(property->name, value);
      if (property->type.empty()) assignments.push_back("n." + property->name + " = " + property->literals[index]);
    }
    if (!assignments.empty()) updates += fmt::format(";\n  MATCH (n {{uid: {}}}) SET {}", node.id, joined(assignments));
  }

  void load_nodes(NodeTable& table, int count) {
    std::vector<std::int64_t> ids;
    int& next_id = table.labels == Names{"C"} ? next_c_id_ : next_id_;
    for (int i = 0; i < count; ++i) ids.push_back(next_id++ * key_stride_);
    if (random_->percent(50)) random_->shuffle(ids);

    std::string csv = header("uid:long,id:long,name:string", table.columns);
    Names types;
    for (const TypedProperty* property : table.typed) {
      if (property->type.empty()) continue;
      csv.insert(csv.size() - 1, "," + property->name);
      types.push_back(fmt::format("{}: '{}'", property->name, property->type));
    }
    std::string updates;
    for (const std::int64_t id : ids) {
      Element node;
      node.id = result_.graph.nodes.size();
      node.labels = table.labels;
      const auto uid = static_cast<std::int64_t>(node.id);
      const std::string name = fmt::format("{}{}", random_->pick({"n", "N", "a name that is long ", "日本"}), uid);
      node.properties = {{"uid", uid}, {"id", id}, {"name", name}};
      csv += fmt::format("{},{},{}", uid, id, name);
      add_properties(node, table.columns, csv);
      add_typed_properties(node, table, csv, updates);
      table.nodes.push_back(node.id);
      result_.graph.nodes.emplace_back(std::move(node));
    }
    const std::string options = types.empty() ? "" : " WITH {types: {" + joined(types) + "}}";
    add_load("NODES " + joined(table.labels, "&"), "KEY " + table.key + options + updates, std::move(csv));
  }

  std::vector<std::pair<std::uint64_t, std::uint64_t>> end_points(const EdgeTable& table) {
    const std::vector<std::uint64_t>& sources = node_tables_[table.source].nodes;
    const std::vector<std::uint64_t>& destinations = node_tables_[table.destination].nodes;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> pairs;
    const auto add = [&](std::uint64_t source) { pairs.emplace_back(source, random_->pick(destinations)); };
    switch (table.shape) {
      case Shape::Hub:
        for (std::size_t i = 0; i < destinations.size() + 2; ++i) add(sources.front());
        [[fallthrough]];
      case Shape::Uniform:
        for (std::size_t i = 1 + random_->below(2 * sources.size()); i > 0; --i) add(random_->pick(sources));
        break;
      case Shape::AtMostOneOut:
      case Shape::ExactlyOneOut:
        for (const std::uint64_t source : sources) {
          if (table.shape == Shape::ExactlyOneOut || random_->percent(60)) add(source);
        }
        break;
      case Shape::ExactlyOneIn:
        for (const std::uint64_t destination : destinations) pairs.emplace_back(random_->pick(sources), destination);
        break;
      case Shape::Dense:
        for (const std::uint64_t source : sources) {
          for (const std::uint64_t destination : destinations) {
            if (source != destination && random_->percent(60)) pairs.emplace_back(source, destination);
          }
        }
        break;
    }
    if (random_->percent(60)) random_->shuffle(pairs);
    return pairs;
  }

  void load_edges(const EdgeTable& table) {
    const NodeTable& source = node_tables_[table.source];
    const NodeTable& destination = node_tables_[table.destination];
    const auto key_of = [&](const NodeTable& nodes, std::uint64_t node) {
      return csv_field(field(result_.graph.nodes[node].as<Element>().properties, nodes.key));
    };
    std::string csv = header("src,dst", table.columns);
    for (const auto& [from, to] : end_points(table)) {
      if (table.labels == Names{"F"} && from >= to) continue;
      Element edge;
      edge.is_edge = true;
      edge.undirected = table.undirected;
      edge.id = result_.graph.edges.size();
      edge.source = from;
      edge.destination = to;
      edge.labels = table.labels;
      csv += key_of(source, from) + "," + key_of(destination, to);
      add_properties(edge, table.columns, csv);
      result_.graph.edges.emplace_back(std::move(edge));
    }
    add_load((table.undirected ? "UNDIRECTED EDGES " : "EDGES ") + joined(table.labels, "&"),
             fmt::format("SOURCE {}(src) DESTINATION {}(dst)", fmt::join(source.labels, "&"),
                         fmt::join(destination.labels, "&")),
             std::move(csv));
  }

  void add_load(std::string_view target, std::string_view clauses, std::string csv) {
    const std::string path = fmt::format("{}.csv", result_.loads.size());
    result_.loads.push_back({path, std::move(csv), fmt::format("COPY {} FROM '{}' {}", target, path, clauses)});
  }

  Random* random_;
  Mix mix_;
  int table_size_;
  std::int64_t key_stride_;
  int next_id_ = 0;
  int next_c_id_ = 0;
  std::vector<NodeTable> node_tables_;
  std::vector<EdgeTable> edge_tables_;
  GeneratedGraph result_;
};

}  // namespace

GeneratedGraph generate_graph(Random& random, Mix mix) { return GraphGenerator(random, mix).generate(); }

std::string random_tag(Random& random) {
  return random.pick({"red", "red", "Red", "", "語", "more than twelve bytes", "more than twelve bytes too"});
}

}  // namespace sheaf::oracle
