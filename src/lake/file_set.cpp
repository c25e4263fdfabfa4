#include "lake/file_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <ranges>
#include <set>

#include "lake/arrow_columns.h"
#include "lake/iceberg/iceberg.h"
#include "lake/parquet_file.h"
#include "vector/exact_value.h"
#include "vector/scalar_text.h"

namespace sheaf::lake {
namespace {

constexpr std::string_view hive_option = "hive_partitioning";

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

bool is_parquet(const std::string& path) {
  return std::ranges::contains(std::to_array<std::string_view>({".parquet", ".parq", ".pq"}), extension_of(path));
}

bool is_csv(const std::string& path) {
  const std::string extension = extension_of(extension_of(path) == ".gz" ? path.substr(0, path.size() - 3) : path);
  return extension == ".csv" || extension == ".tsv";
}

InputFormat format_by_name(const std::string& path) {
  constexpr auto unreadable = std::to_array<std::string_view>(
      {".json", ".jsonl", ".ndjson", ".xls", ".xlsx", ".arrow", ".feather", ".zip", ".zst", ".bz2", ".xz"});
  if (const std::string extension = extension_of(path); std::ranges::contains(unreadable, extension)) {
    throw Error(status::not_supported, fmt::format("cannot read '{}': {} files are not supported", path, extension),
                std::nullopt, "the formats are CSV, gzipped CSV and Parquet");
  }
  return is_parquet(path) ? InputFormat::Parquet : InputFormat::Csv;
}

InputFormat common_format(std::span<const FileStatus> files) {
  const std::string& first = files.front().location;
  const InputFormat format = format_by_name(first);
  for (const FileStatus& file : files) {
    if (format_by_name(file.location) == format) continue;
    throw Error(status::data_exception, fmt::format("'{}' and '{}' are in different formats", first, file.location),
                std::nullopt, "name the files of one format, as in 'folder/**/*.parquet'");
  }
  return format;
}

auto segments_of(std::string_view path) {
  return path | std::views::split('/') | std::views::transform([](auto part) { return std::string_view(part); });
}

/// Writers keep marks, checksums and unfinished work under such names.
bool is_hidden(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && !name.contains('='));
}

std::vector<FileStatus> files_in_folder(const FileSystem& system, const std::string& folder, bool has_format) {
  std::vector<FileStatus> files = system.list(folder);
  std::erase_if(files, [&](const FileStatus& file) {
    const std::string_view below =
        std::string_view(file.location).substr(std::min(folder.size(), file.location.size()));
    if (std::ranges::contains(segments_of(below), "_delta_log")) {
      throw Error(status::not_supported, fmt::format("cannot read '{}': Delta Lake tables are not supported", folder));
    }
    if (below.ends_with(".metadata.json")) {
      throw Error(
          status::not_supported,
          fmt::format("cannot read '{}' as plain files: '{}' is part of an Iceberg table", folder, file.location),
          std::nullopt, "name the folder of one table");
    }
    if (std::ranges::any_of(segments_of(below), is_hidden)) return true;
    // Hive's data files have no extension.
    if (!has_format && extension_of(file.location).empty()) {
      throw Error(status::data_exception, fmt::format("cannot tell whether '{}' is part of the table", file.location),
                  std::nullopt,
                  "add WITH {format: 'parquet'} to read every file, or name some, as in 'folder/**/*.parquet'");
    }
    return !has_format && !is_parquet(file.location) && !is_csv(file.location);
  });
  if (files.empty()) {
    throw Error(status::io_error, fmt::format("cannot read '{}': the folder has no Parquet or CSV files", folder),
                std::nullopt, "for files with other endings, add WITH {format: 'parquet'} or WITH {format: 'csv'}");
  }
  return files;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::optional<Bytes> byte = text[at] == '%' ? parse_hex(text.substr(at + 1, 2)) : std::nullopt;
    const bool is_escape = byte && byte->data.size() == 1;
    decoded += is_escape ? byte->data[0] : text[at];
    at += is_escape ? 2 : 0;
  }
  return decoded;
}

/// `path` is the part of the last file's location in which folders count.
void add_partitions(FileSet& set, std::string_view path) {
  for (Partition& partition : set.partitions) partition.texts.emplace_back();
  for (const std::string_view folder : segments_of(path.substr(0, path.rfind('/') + 1))) {
    const std::size_t equals = folder.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    const std::string name = percent_decoded(folder.substr(0, equals));
    const std::string text = percent_decoded(folder.substr(equals + 1));
    if (!is_utf8(name) || !is_utf8(text)) {
      throw Error(status::data_exception,
                  fmt::format("a folder of '{}' is not named in UTF-8", set.files.back().location));
    }
    auto partition = std::ranges::find(set.partitions, name, &Partition::name);
    if (partition == set.partitions.end()) partition = set.partitions.insert(partition, {name, List(set.files.size())});
    partition->texts.back() = text == "__HIVE_DEFAULT_PARTITION__" || text == "NULL" ? Value() : Value(text);
  }
}

/// Where the part of `path` starts that `location`, which found it, leaves open.
std::size_t open_part(std::string_view location, bool is_folder, std::string_view path) {
  if (is_folder) return std::min(location.size(), path.size());
  const std::size_t wildcard = location.find_first_of("*?[");
  if (wildcard == std::string_view::npos || location == path) return path.size();
  const std::string_view fixed = location.substr(0, location.rfind('/', wildcard) + 1);
  if (!fixed.starts_with('~')) return std::min(fixed.size(), path.size());
  const std::string_view below_home = fixed.substr(fixed.find('/'));
  return std::min(path.find(below_home), path.size() - below_home.size()) + below_home.size();
}

std::optional<bool> take_hive_option(Record& options) {
  const auto found = std::ranges::find(options, hive_option, &Record::value_type::first);
  if (found == options.end()) return std::nullopt;
  const Value value = found->second;
  options.erase(found);
  if (value.type_id() == TypeId::Bool) return value.as<bool>();
  throw Error(status::semantic_error,
              fmt::format("the option '{}' must be TRUE or FALSE, not {}", hive_option, value.to_json()));
}

std::string in_quotes(std::string_view path) { return fmt::format("'{}'", path); }

/// The columns that the files hold, matched by name.
std::vector<TableColumn> stored_columns(std::vector<ArrowColumns::Input> inputs, const ReadOptions& options,
                                        std::string_view source) {
  std::vector<std::vector<std::string>> names;
  for (const ArrowColumns::Input& input : inputs) {
    auto& own = names.emplace_back();
    for (std::int64_t field = 0; field < input.schema->n_children; ++field) {
      own.emplace_back(input.schema->children[field]->name);
    }
  }
  const ArrowColumns all(std::move(inputs), options, source);
  std::vector<TableColumn> columns;
  for (std::size_t index = 0; index < all.columns().size(); ++index) {
    if (all.columns()[index].role == ColumnRole::Ignored) continue;
    TableColumn column{all.columns()[index].name, all.types(std::array{ColumnRequest{.column = index}}).front()};
    for (std::size_t input = 0; input < names.size(); ++input) {
      const std::optional<std::size_t> field = all.field(input, index);
      if (field && !std::ranges::contains(column.identity.names, names[input][*field])) {
        column.identity.names.push_back(names[input][*field]);
      }
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

bool has_field(const ArrowSchema& schema, std::string_view name) {
  return std::any_of(schema.children, schema.children + schema.n_children,
                     [&](const ArrowSchema* field) { return field->name == name; });
}

}  // namespace

Type Partition::inferred_type() const {
  const auto all_read_back = [&](const auto& parse) {
    return std::ranges::all_of(texts, [&](const Value& text) {
      if (text.is_null()) return true;
      const auto parsed = parse(text.as<std::string>());
      return parsed && Value(*parsed).to_string() == text.as<std::string>();
    });
  };
  if (all_read_back(parse_integer)) return TypeId::Int64;
  return all_read_back(parse_date) ? TypeId::Date : TypeId::String;
}

Value Partition::value(std::size_t file, const Type& type, std::string_view location) const {
  if (texts[file].is_null()) return {};
  if (std::optional<Value> converted = convert_value(texts[file], type)) return *std::move(converted);
  throw Error(status::invalid_cast, fmt::format("'{}', partition '{}': {} is not a valid {}", location, name,
                                                show_value(texts[file]), type.to_string()));
}

std::string FileSet::name() const {
  const std::string first = in_quotes(files.front().location);
  return files.size() == 1 ? first : fmt::format("{} (and {} more)", first, files.size() - 1);
}

std::string FileSet::fingerprint() const {
  std::string text;
  for (const auto& [location, size, version] : files) {
    fmt::format_to(std::back_inserter(text), "{}:{} {} {}\n", location.size(), location, size, version);
  }
  return text;
}

std::optional<TableVersion> find_iceberg(std::span<const std::string> locations, const Record& options) {
  const auto found = std::ranges::find_if(locations, [&](const std::string& one) { return is_iceberg(one, options); });
  if (found == locations.end()) return std::nullopt;
  if (locations.size() == 1) return iceberg_version(*found, options);
  throw Error(status::not_supported,
              fmt::format("the Iceberg table '{}' cannot be part of a list of locations", *found));
}

FileSet find_files(std::span<const std::string> locations, const Record& options) {
  if (locations.empty()) throw Error(status::data_exception, "the list of files to read is empty");
  FileSet set{.file_system = FileSystem::of(locations[0], options), .options = FileSystem::other_options(options)};
  const std::optional<bool> hive = take_hive_option(set.options);
  const std::optional<InputFormat> chosen = format_option(set.options);
  std::set<std::filesystem::path> seen;
  for (const std::string& location : locations) {
    if (location.contains("://") != locations[0].contains("://")) {
      throw Error(status::not_supported, fmt::format("'{}' and '{}' cannot make one table: only one of them is local",
                                                     locations[0], location));
    }
    const bool is_folder = !location.contains('\0') && set.file_system->is_folder(location);
    for (FileStatus& file : is_folder ? files_in_folder(*set.file_system, location, chosen.has_value())
                                      : set.file_system->match(location)) {
      if (!seen.insert(std::filesystem::path(file.location).lexically_normal()).second) continue;
      const std::string_view path = set.files.emplace_back(std::move(file)).location;
      if (hive != false) add_partitions(set, path.substr(hive ? 0 : open_part(location, is_folder, path)));
    }
  }
  set.format = chosen ? *chosen : common_format(set.files);
  return set;
}

ParquetTableDescription describe_parquet(const FileSet& set, const WorkContext* work) {
  ReadOptions options = parse_read_options(set.options, InputFormat::Parquet);
  ParquetTableDescription table{.name = set.name(), .file_system = set.file_system};
  table.files.resize(set.files.size());
  const auto open = [&](std::size_t file, unsigned /*lane*/) {
    table.files[file] = {.status = set.files[file], .footer = ParquetFile::open(set.file_system, set.files[file])};
  };
  if (work != nullptr && set.files.size() > 1) {
    work->parallel_for(set.files.size(), open);
  } else {
    for (std::size_t file = 0; file < set.files.size(); ++file) open(file, 0);
  }

  std::vector<ArrowColumns::Input> inputs;  // One for each schema.
  std::set<std::string> seen;
  for (const DataFile& file : table.files) {
    if (!seen.insert(file.footer->schema_fingerprint()).second) continue;
    inputs.push_back({in_quotes(file.status.location), file.footer->schema()});
  }
  std::vector<std::pair<const Partition*, Type>> added;
  for (const Partition& partition : set.partitions) {
    if (std::ranges::any_of(inputs, [&](const auto& input) { return has_field(*input.schema, partition.name); }))
      continue;
    const auto declared = std::ranges::find(options.types, partition.name, &Field::name);
    added.emplace_back(&partition, declared != options.types.end() ? declared->type : partition.inferred_type());
    if (declared != options.types.end()) options.types.erase(declared);
  }

  table.columns = stored_columns(std::move(inputs), options, table.name);
  for (const auto& [partition, type] : added) {
    table.columns.push_back({partition->name, type});
    for (std::size_t file = 0; file < table.files.size(); ++file) {
      table.files[file].columns.resize(table.columns.size());
      table.files[file].columns.back().constant = partition->value(file, type, set.files[file].location);
    }
  }
  return table;
}

}  // namespace sheaf::lake
