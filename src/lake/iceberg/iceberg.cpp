#include "lake/iceberg/iceberg.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "lake/iceberg/deletes.h"
#include "lake/iceberg/rest_catalog.h"
#include "lake/remote.h"
#include "lake/s3.h"
#include "vector/scalar_text.h"

namespace sheaf::lake {
namespace iceberg {
namespace {

constexpr auto snapshot_options = std::to_array<std::string_view>({"snapshot", "as_of", "branch", "tag"});
constexpr auto catalog_options =
    std::to_array<std::string_view>({"catalog", "catalog_warehouse", "catalog_token", "catalog_client_id",
                                     "catalog_client_secret", "catalog_oauth_url", "catalog_scope"});

const Value* find_option(const Record& options, std::string_view name) {
  const auto found = std::ranges::find(options, name, &Record::value_type::first);
  return found == options.end() ? nullptr : &found->second;
}

void check_options(const Record& options) {
  for (const auto& [name, value] : FileSystem::other_options(options)) {
    if (std::ranges::contains(catalog_options, name)) {
      if (find_option(options, "catalog") != nullptr) continue;
      throw Error(status::semantic_error, fmt::format("the option '{}' needs the option 'catalog'", name));
    }
    if (name == "format" && value != Value("iceberg")) {
      throw Error(status::semantic_error, "the option 'format' must be 'iceberg' for a table of a catalog");
    }
    if (name == "format" || std::ranges::contains(snapshot_options, name)) continue;
    throw Error(status::semantic_error, fmt::format("there is no option '{}' for reading Iceberg", name), std::nullopt,
                fmt::format("the options are: format, {}, {}, {}", fmt::join(snapshot_options, ", "),
                            fmt::join(catalog_options, ", "), fmt::join(s3_options, ", ")));
  }
  const auto is_given = [&](std::string_view name) { return find_option(options, name) != nullptr; };
  if (std::ranges::count_if(snapshot_options, is_given) > 1) {
    throw Error(status::semantic_error,
                fmt::format("only one of these options can be given: {}", fmt::join(snapshot_options, ", ")));
  }
}

SnapshotChoice choice_of(const Record& options) {
  SnapshotChoice choice{.branch = text_option(options, "branch"), .tag = text_option(options, "tag")};
  const auto reject = [](std::string_view name, const Value& value, std::string_view wanted) {
    return Error(status::semantic_error,
                 fmt::format("the option '{}' must be {}, not {}", name, wanted, value.to_json()));
  };
  for (const std::string_view name : {"branch", "tag"}) {
    const Value* given = find_option(options, name);
    if (given != nullptr && *given == Value("")) throw reject(name, *given, "a name");
  }
  if (const Value* id = find_option(options, "snapshot")) {
    const std::optional<std::int64_t> number = parse_integer(id->to_string());
    if (!number) throw reject("snapshot", *id, "the id of a snapshot");
    choice.id = *number;
  }
  if (const Value* time = find_option(options, "as_of")) {
    choice.as_of = parse_zoned_datetime(time->to_string());
    if (!choice.as_of) throw reject("as_of", *time, "a datetime with a zone, such as '2026-01-31T12:00:00Z'");
  }
  return choice;
}

ParquetTableDescription describe(const std::string& name, const Metadata& metadata, const Storage& storage,
                                 const WorkContext& work) {
  ParquetTableDescription table{.name = fmt::format("'{}'", name), .file_system = storage.system()};
  for (const SchemaField& field : metadata.fields()) table.columns.push_back(metadata.column(field));
  table.files = apply_deletes(read_entries(metadata, storage, work), metadata, storage.system());
  return table;
}

TableVersion version_in_catalog(const std::string& name, const Record& options, const SnapshotChoice& choice) {
  Json json;
  reading(name, [&] { json = load_table(name, options); });
  return {json.value().to_json(), [=](const WorkContext& work) {
            ParquetTableDescription table;
            reading(name, [&] {
              const Metadata metadata(json, choice);
              table = describe(name, metadata, Storage::of_catalog(json, options), work);
            });
            return table;
          }};
}

TableVersion version_at(const std::string& location, const Record& options, const SnapshotChoice& choice) {
  const std::shared_ptr<const FileSystem> system = FileSystem::of(location, options);
  const FileStatus file = find_metadata(*system, location);
  return {fmt::format("{} {} {}", file.size, file.version, file.location), [=](const WorkContext& work) {
            ParquetTableDescription table;
            reading(file.location, [&] {
              const Metadata metadata(read_metadata(*system, file), choice);
              table = describe(location, metadata, Storage::around(system, file.location, metadata.json()), work);
            });
            return table;
          }};
}

}  // namespace
}  // namespace iceberg

bool is_iceberg(const std::string& location, const Record& options) {
  if (iceberg::find_option(options, "catalog") != nullptr) return true;
  if (const Value* format = iceberg::find_option(options, "format")) return *format == Value("iceberg");
  if (iceberg::is_metadata_name(location)) return true;
  if (location.contains('\0')) return false;
  const std::string folder = iceberg::plain_location(location);
  const std::shared_ptr<const FileSystem> system = FileSystem::of(folder, options);
  // What is plainly a file or a glob is not worth a request.
  if (system->is_remote() && (folder.ends_with(".parquet") || folder.ends_with(".csv") || folder.contains('*'))) {
    return false;
  }
  return std::ranges::any_of(system->names(folder + "/metadata"), iceberg::is_metadata_name);
}

TableVersion iceberg_version(const std::string& location, const Record& options) {
  iceberg::check_options(options);
  const iceberg::SnapshotChoice choice = iceberg::choice_of(options);
  if (location.contains('\0')) throw Error(status::io_error, "a path cannot contain a NUL character");
  if (iceberg::find_option(options, "catalog") != nullptr)
    return iceberg::version_in_catalog(location, options, choice);
  const std::string plain = iceberg::plain_location(location);
  if (plain.contains("://") && !plain.starts_with(s3_scheme)) {
    throw Error(status::not_supported,
                fmt::format("cannot read '{}': only local files and s3:// are supported", plain));
  }
  return iceberg::version_at(plain, options, choice);
}

}  // namespace sheaf::lake
