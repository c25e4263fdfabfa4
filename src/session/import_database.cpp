#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/access.h"
#include "base/file.h"
#include "gql/literal_reader.h"
#include "gql/parser.h"
#include "lake/parquet.h"
#include "session/catalog_statements.h"
#include "session/database_transfer.h"
#include "session/export_format.h"
#include "session/references.h"
#include "session/schema_statements.h"
#include "session/virtual_graphs.h"
#include "vector/builder.h"
#include "vector/exact_value.h"

namespace sheaf {
namespace {

using Role = exported::Column::Role;

/// Gives the values their types back, and checks that the nodes are in the order that the edges rely on.
class TableFileScan final : public TableScan {
 public:
  /// The requests of `file` are for `columns`.
  TableFileScan(std::unique_ptr<TableScan> file, std::vector<exported::Column> columns)
      : file_(std::move(file)), columns_(std::move(columns)) {
    for (const exported::Column& column : columns_) types_.push_back(column.type);
  }

  [[nodiscard]] std::span<const Type> types() const override { return types_; }
  [[nodiscard]] Array<RowPlace> places(std::span<const InputRow> rows) const override { return file_->places(rows); }

  std::optional<Part> next() override {
    std::optional<Part> part = file_->next();
    for (std::size_t column = 0; part && column < columns_.size(); ++column) {
      VectorPtr& values = part->chunk.columns[column];
      if (columns_[column].role == Role::Id) check_order(*flatten(values), part->number);
      if (columns_[column].is_text()) values = read_literals(*flatten(values), columns_[column], part->number);
    }
    return part;
  }

 private:
  void check_order(const Vector& ids, std::size_t part) const {
    const InputRow start{.part = part, .row = 0};
    const std::uint64_t first = places({&start, 1}).front().number - 1;
    for (Row row = 0; row < ids.size; ++row) {
      if (!ids.is_null(row) && ids.data<std::uint64_t>()[row] == first + row) continue;
      throw Error(status::data_exception, locate(part, row) + ": the rows are not those that were exported, in order");
    }
  }

  [[nodiscard]] VectorPtr read_literals(const Vector& texts, const exported::Column& column, std::size_t part) const {
    VectorBuilder builder(column.type);
    for (Row row = 0; row < texts.size; ++row) {
      std::optional<Value> value =
          texts.is_null(row) ? Value() : gql::read_literal(texts.data<StringView>()[row].view());
      if (value) value = convert_value(*value, column.type);
      if (!value) {
        throw Error(status::data_exception,
                    fmt::format("{}, column '{}': {} is not a literal of type {}", locate(part, row), column.name,
                                show_value(value_at(texts, row)), column.type.to_string()));
      }
      builder.append(*value);
    }
    return builder.finish();
  }

  std::unique_ptr<TableScan> file_;
  std::vector<exported::Column> columns_;
  std::vector<Type> types_;
};

/// The file of one table. Each column is read as the type that the table has for it.
class TableFile final : public TableSource {
 public:
  TableFile(const std::string& path, std::vector<exported::Column> columns, const std::string& id_space)
      : file_(open_parquet(lake::find_files({&path, 1}, {}))), columns_(std::move(columns)) {
    for (const exported::Column& column : columns_) described_.push_back({.name = column.name, .id_space = id_space});
    if (!std::ranges::equal(file_->columns(), columns_, {}, &SourceColumn::name, &exported::Column::name)) {
      throw Error(status::data_exception,
                  fmt::format("'{}' does not have the columns that {} declares", path, exported::schema_file));
    }
  }

  [[nodiscard]] std::string name() const override { return file_->name(); }
  [[nodiscard]] std::span<const SourceColumn> columns() const override { return described_; }

  std::unique_ptr<TableScan> scan(std::span<const ColumnRequest> wanted, const WorkContext& work) override {
    std::vector<ColumnRequest> requests(wanted.begin(), wanted.end());
    if (columns_.front().role == Role::Id) requests.push_back({.column = 0});
    std::vector<exported::Column> columns;
    for (ColumnRequest& request : requests) request.type = columns.emplace_back(columns_[request.column]).file_type();
    return std::make_unique<TableFileScan>(file_->scan(requests, work), std::move(columns));
  }

 private:
  std::unique_ptr<TableSource> file_;
  std::vector<exported::Column> columns_;
  std::vector<SourceColumn> described_;
};

class Import {
 public:
  Import(StatementContext& context, const std::string& folder)
      : context_(context), transaction_(context.transaction()), folder_(folder) {}

  Result run() {
    if (!File::open(path_of(exported::tables_file))) {
      throw Error(status::io_error,
                  fmt::format("'{}' holds no exported database: it has no {}", folder_, exported::tables_file));
    }
    const std::vector<exported::Table> tables = exported::read_tables(path_of(exported::tables_file), context_.work);
    declare(path_of(exported::schema_file));
    for (const exported::Table& table : tables) load(table);
    declare(path_of(exported::indexes_file));
    return exported::report(tables);
  }

 private:
  [[nodiscard]] std::string path_of(std::string_view file) const {
    std::string path = fmt::format("{}/{}", folder_, file);
    check_readable_path(path);
    return path;
  }

  void declare(const std::string& path) {
    const std::optional<File> file = File::open(path);
    if (!file) throw Error(status::io_error, fmt::format("cannot read '{}': there is no such file", path));
    const std::string text = file->read_all();
    try {
      for (const gql::ast::Statement& statement : gql::parse(text)) declare(statement);
    } catch (const Error& error) {
      // Its span is one of the file, not of the statement.
      const std::string_view before = std::string_view(text).substr(0, error.span().value_or(Span{}).begin);
      const std::string line = error.span() ? fmt::format(" line {}", std::ranges::count(before, '\n') + 1) : "";
      throw Error(error.gqlstatus(), fmt::format("'{}'{}: {}", path, line, error.message()), std::nullopt,
                  error.hint());
    }
  }

  /// The folder may come from anywhere, so it can make schemas, graphs, graph types and procedures, but read or touch
  /// nothing else.
  void declare(const gql::ast::Statement& statement) {
    const auto* schema = std::get_if<gql::CreateSchema>(&statement.body);
    const auto* type = std::get_if<gql::CreateGraphType>(&statement.body);
    const auto* graph = std::get_if<gql::CreateGraph>(&statement.body);
    const auto* outside = std::get_if<gql::ast::CreateVirtualGraph>(&statement.body);
    const auto* procedure = std::get_if<gql::CreateProcedure>(&statement.body);
    const auto* alter = std::get_if<gql::Alter>(&statement.body);
    const auto is_like_graph = [](const auto& create) {
      return std::holds_alternative<gql::ast::GraphExpr>(create.type);
    };
    if (schema != nullptr) {
      perform(context_, *schema);
    } else if (type != nullptr && type->if_exists == gql::IfExists::Fail && !is_like_graph(*type)) {
      perform(context_, *type);
    } else if (procedure != nullptr && procedure->if_exists == gql::IfExists::Fail) {
      perform(context_, *procedure);
    } else if (graph != nullptr && !graph->copy_of && !is_like_graph(*graph)) {
      make_graph(*graph);
    } else if (outside != nullptr && outside->if_exists == gql::IfExists::Fail) {
      declare_virtual_graph(context_, std::get<gql::CreateVirtualGraph>(gql::bind(statement, {})));
    } else if (alter != nullptr && !alter->type && !alter->new_name) {
      gql::Alter named = *alter;
      if (named.graph.kind == gql::ast::GraphExpr::Kind::Current && statement.use) named.graph = *statement.use;
      if (!is_fixed(named.graph)) refuse(statement);
      require_imported(resolve(context_, named.graph));
      perform(context_, named);
    } else {
      refuse(statement);
    }
  }

  [[noreturn]] static void refuse(const gql::ast::Statement& statement) {
    throw Error(status::semantic_error, "an import only declares new graphs and graph types", statement.span);
  }

  void make_graph(const gql::CreateGraph& graph) {
    const std::string name = resolve(context_, graph.name);
    if (const auto catalog = context_.catalog();
        (catalog->graphs.contains(name) || catalog->find_virtual(name)) &&
        (name != home_graph || !exported::is_untouched(catalog->graph(name)->schema()))) {
      throw Error(status::semantic_error, fmt::format("the graph '{}' is already in use", name), graph.name.span,
                  "import into a new database");
    }
    perform(context_, graph);
    imported_.insert(name);
  }

  void require_imported(const std::string& graph) const {
    if (imported_.contains(graph)) return;
    throw Error(status::invalid_reference,
                fmt::format("{} does not make the graph '{}'", exported::schema_file, graph));
  }

  static TableId find_table(const GraphSchema& schema, const exported::Table& table) {
    for (const TableId id : schema.all_tables(table.kind)) {
      const ElementTable& found = schema.table(table.kind, id);
      if (found.labels != table.labels || found.rows != 0) continue;
      if (table.kind == TypeId::Node || (schema.edges[id].undirected == table.undirected &&
                                         schema.nodes[schema.edges[id].source].labels == table.source &&
                                         schema.nodes[schema.edges[id].destination].labels == table.destination)) {
        return id;
      }
    }
    throw Error(status::invalid_reference,
                fmt::format("{} declares no table for '{}'", exported::schema_file, table.file));
  }

  /// A label column is loaded as a property under its name in the file.
  static CopySpec spec_for(const exported::Table& table, std::span<const exported::Column> columns) {
    CopySpec spec{.edges = table.kind == TypeId::Edge,
                  .labels = table.labels,
                  .from_export = true,
                  .undirected = table.undirected};
    std::vector<PropertySpec>& properties = spec.properties.emplace();
    for (const auto& [role, name, subject, type] : columns) {
      if (role == Role::Source) spec.source = {.labels = table.source, .columns = {name}};
      if (role == Role::Destination) spec.destination = {.labels = table.destination, .columns = {name}};
      if (role == Role::Property) properties.push_back({.column = name, .property = subject});
      if (role == Role::Label) properties.push_back({.column = name, .property = name});
    }
    return spec;
  }

  void load(const exported::Table& table) {
    require_imported(table.graph);
    if (table.file.contains('/')) {
      throw Error(status::data_exception, fmt::format("'{}' is not a file of the folder '{}'", table.file, folder_));
    }
    const std::shared_ptr<const GraphSnapshot> graph = transaction_.graph(table.graph);
    const GraphSchema& schema = graph->schema();
    const TableId id = find_table(schema, table);
    const std::vector<exported::Column> columns = exported::columns_of(table, schema.table(table.kind, id));
    CopySpec spec = spec_for(table, columns);
    if (table.kind == TypeId::Node) {
      for (const ColumnId column : schema.nodes[id].key) spec.key.push_back(columns[1 + column].name);
    }
    TableFile file(path_of(table.file), columns, table.id_space);
    const std::uint64_t loaded = transaction_.copy(table.graph, spec, file, context_.work).loaded;
    if (std::cmp_not_equal(loaded, table.rows)) {
      throw Error(status::data_exception,
                  fmt::format("{} has {} rows, but {} were exported", file.name(), loaded, table.rows));
    }
    if (!table.changed_labels.empty()) restore_labels(table, id, columns);
  }

  void restore_labels(const exported::Table& table, TableId id, std::span<const exported::Column> columns) {
    GraphWriter& writer = transaction_.writer(table.graph, context_.work);
    TableChange change = TableChange::of(writer.definitions(), table.kind, id);
    for (TableChange::Column& column : change.columns) {
      const auto loaded = std::ranges::find(columns, column.definition.name, &exported::Column::name);
      if (loaded == columns.end() || loaded->role != Role::Label) continue;
      column.definition.name = loaded->subject;
      column.definition.is_label = true;
    }
    writer.change_table(change);
  }

  StatementContext& context_;
  Transaction& transaction_;
  const std::string& folder_;
  std::set<std::string> imported_;
};

}  // namespace

Result import_database(StatementContext& context, const std::string& folder) { return Import(context, folder).run(); }

}  // namespace sheaf
