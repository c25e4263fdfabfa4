#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/scheduler.h"
#include "graph/schema.h"
#include "sheaf/result.h"

// What the writer and the reader of an exported database agree on.

namespace sheaf::exported {

inline constexpr std::string_view schema_file = "schema.gql";
inline constexpr std::string_view indexes_file = "indexes.gql";
/// Written last, so a folder that has it is complete.
inline constexpr std::string_view tables_file = "tables.parquet";

/// A row of `tables_file`. A graph's nodes come before its edges.
struct Table {
  std::string graph;
  std::string file;
  TypeId kind = TypeId::Node;
  std::vector<std::string> labels;
  std::vector<std::string> source;  ///< The labels of the table at that end of edges.
  std::vector<std::string> destination;
  std::vector<std::string> changed_labels;  ///< Those that were set on some of its elements, or removed.
  std::string id_space;
  std::int64_t rows = 0;
  bool undirected = false;
};

void write_tables(const std::string& path, std::span<const Table> tables, const WorkContext& work);
std::vector<Table> read_tables(const std::string& path, const WorkContext& work);
/// How many nodes and edges they hold.
Result report(std::span<const Table> tables);

/// A column of a table's file.
struct Column {
  enum class Role : std::uint8_t { Id, Source, Destination, Property, Label };
  Role role = Role::Property;
  std::string name;     ///< In the file. It is no property's name but its own, and has no header markup.
  std::string subject;  ///< The property or the label.
  Type type;

  /// Parquet cannot hold the type, so the file has each value as a GQL literal.
  [[nodiscard]] bool is_text() const;
  [[nodiscard]] Type file_type() const { return is_text() ? TypeId::String : type; }
};

std::vector<Column> columns_of(const Table& table, const ElementTable& definition);

/// An open graph in which nothing was ever declared or stored.
bool is_untouched(const GraphSchema& schema);

}  // namespace sheaf::exported
