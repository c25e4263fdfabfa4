#include "session/virtual_graphs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <ranges>

#include "lake/file_system.h"
#include "lake/memory_table.h"
#include "lake/source.h"
#include "session/catalog_statements.h"
#include "session/rdf_graph.h"
#include "session/references.h"
#include "session/table_input.h"
#include "virtual/declared_model.h"
#include "virtual/virtual_graph.h"
#include "virtual/workspace.h"

namespace sheaf {
namespace {

VirtualOptions split_secrets(const Record& options) {
  VirtualOptions split;
  for (const auto& option : options)
    (lake::is_secret_option(option.first) ? split.secret : split.stored).push_back(option);
  return split;
}

/// With a catalog, a location is the name of a table.
std::string absolute(const std::string& location, const Record& options) {
  if (location.empty()) throw Error(status::io_error, "a path cannot be empty");
  if (location.contains("://") || std::ranges::contains(options, "catalog", &Record::value_type::first))
    return location;
  std::string_view rest = location;
  while (rest.starts_with("./")) rest.remove_prefix(std::min(rest.find_first_not_of('/', 1), rest.size()));
  if (rest.starts_with('/')) return location;
  const char* home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe)
  if (home != nullptr && location.starts_with("~/")) return home + location.substr(1);
  const std::filesystem::path here = std::filesystem::current_path();
  if (rest.empty() || rest == ".") return here.string();
  std::error_code unknown;
  if (rest.find_first_of("*?[") == std::string_view::npos || std::filesystem::exists(rest, unknown)) {
    return (here / rest).string();
  }
  // The working folder's name is no part of the glob.
  std::string folder;
  for (const char letter : here.string()) {
    folder += std::string_view("*?[").contains(letter) ? std::string{'[', letter, ']'} : std::string{letter};
  }
  return (std::filesystem::path(folder) / rest).string();
}

VirtualTable define_table(StatementContext& context, const gql::CopyFrom& item, std::span<const VirtualTable> earlier) {
  const Record options = context.options_of(item.input.options);
  VirtualTable table{.spec = item.spec, .options = split_secrets(options)};
  for (const std::string& location : patterns_of(context, item.input)) {
    table.locations.push_back(absolute(location, options));
  }
  if (!item.input.stream) {
    if (table.locations.empty()) throw Error(status::io_error, "the list of paths is empty");
    return table;
  }
  table.stream_name = '$' + context.parameters[*item.input.stream].name;
  const auto twin = std::ranges::find(earlier, table.stream_name, &VirtualTable::stream_name);
  table.stream_rows = twin != earlier.end() && (options.empty() || twin->options.all() == options)
                          ? twin->stream_rows
                          : lake::load_table(*open_input(context, item.input), context.work);
  return table;
}

std::shared_ptr<const VirtualDefinition> define(StatementContext& context, const gql::CreateVirtualGraph& create) {
  VirtualDefinition definition{.keep_min = create.keep_min};
  for (const gql::CopyFrom& item : create.tables) {
    definition.tables.push_back(define_table(context, item, definition.tables));
  }
  if (create.mapping) {
    const Record options = context.options_of(create.options);
    definition.r2rml = {.mapping = absolute(context.path_of(*create.mapping), {}),
                        .tables = absolute(context.path_of(*create.folder), options),
                        .options = split_secrets(options)};
  }
  return std::make_shared<VirtualDefinition>(std::move(definition));
}

void create_graph(StatementContext& context, const gql::CreateVirtualGraph& create, bool opens) {
  Transaction& transaction = context.transaction();
  const std::string name = resolve(context, create.name);
  const IfExists if_exists = policy_of(create.if_exists);
  if (!about(create.name, [&] { return transaction.should_create_graph(name, if_exists); })) return;
  std::shared_ptr<const VirtualDefinition> definition = define(context, create);
  if (opens && definition->r2rml) {
    check_mapping(*definition, context.workspace(), context.work);
  } else if (opens) {
    virt::declared_model(*definition, context.workspace(), context.work);
  }
  about(create.name, [&] { transaction.create_virtual_graph(name, std::move(definition), if_exists, context.work); });
}

}  // namespace

Result perform(StatementContext& context, const gql::CreateVirtualGraph& create) {
  create_graph(context, create, true);
  return no_table();
}

void declare_virtual_graph(StatementContext& context, const gql::CreateVirtualGraph& create) {
  create_graph(context, create, false);
}

Result perform(StatementContext& context, const gql::CopyGraph& copy) {
  const std::string name = resolve_existing(context, copy.graph);
  const std::shared_ptr<const VirtualDefinition> definition = context.virtual_definition(name);
  if (!definition || !definition->r2rml) {
    throw Error(status::semantic_error, fmt::format("the graph '{}' has no R2RML mapping, and so no triples", name),
                copy.graph.span, "to write its rows, use COPY (MATCH ... RETURN ...) TO");
  }
  const std::uint64_t quads = write_nquads(*definition, context.workspace(), context.work, context.session.settings,
                                           context.path_of(*copy.path));
  return make_table({{"quads", TypeId::Int64}}, {{static_cast<std::int64_t>(quads)}});
}

void refuse_to_replace_table(StatementContext& context, const std::string& path) {
  const std::shared_ptr<const VirtualDefinition> definition = context.virtual_definition(context.graph_name);
  const auto holds = [&](const VirtualTable& table) {
    return !std::ranges::contains(table.options.stored, "catalog", &Record::value_type::first) &&
           is_among_files(path, table.locations);
  };
  if (!definition) return;
  const std::optional<R2rmlSource>& mapped = definition->r2rml;
  const bool is_mapped = mapped && is_among_files(path, std::array{mapped->mapping, mapped->tables});
  if (!is_mapped && std::ranges::none_of(definition->tables, holds)) return;
  throw Error(status::read_only,
              fmt::format("COPY would replace '{}', which the virtual graph '{}' may read", path, context.graph_name),
              std::nullopt, "write to another path");
}

std::shared_ptr<const GraphSnapshot> open_virtual_graph(const VirtualDefinition& definition, virt::Workspace& workspace,
                                                        const WorkContext& work) {
  return workspace.snapshot(definition.r2rml ? property_graph_model(definition, workspace, work)
                                             : virt::declared_model(definition, workspace, work),
                            work);
}

Result with_decoding(const Result& profile, const GraphSnapshot& graph) {
  const auto* outside = dynamic_cast<const virt::VirtualGraph*>(&graph);
  if (outside == nullptr) return profile;
  std::vector<std::vector<Value>> rows = profile.rows();
  for (const auto& [table, counters] : outside->decoding()) {
    if (counters.rows_decoded == 0 && counters.bytes_decoded == 0) continue;
    const std::string detail =
        fmt::format("{}: {} bytes decoded, {} bytes read", table, counters.bytes_decoded, counters.bytes_read);
    rows.push_back({Value(), "Decoded", detail, Value(), static_cast<std::int64_t>(counters.rows_decoded), Value()});
  }
  return make_table({profile.columns().begin(), profile.columns().end()}, rows);
}

bool may_hold_secret(std::string_view text) {
  const auto is_of_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  const auto in_one_word = [&](char left, char right) { return is_of_name(left) && is_of_name(right); };
  for (const auto word : text | std::views::chunk_by(in_one_word)) {
    if (lake::is_secret_option({word.begin(), word.end()})) return true;
  }
  return false;
}

}  // namespace sheaf
