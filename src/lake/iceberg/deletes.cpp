#include "lake/iceberg/deletes.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collection/group_table.h"
#include "collection/id_table.h"
#include "lake/lazy.h"
#include "lake/parquet_chunk.h"

namespace sheaf::lake::iceberg {
namespace {

using System = std::shared_ptr<const FileSystem>;

/// What it takes to read one file again, with other columns than the table's.
struct FileReference {
  FileReference(const Entry& entry)  // NOLINT(google-explicit-constructor)
      : status(entry.file.status), rows(entry.file.rows), sequence(entry.sequence), constants(entry.constants) {}

  FileStatus status;
  std::optional<std::uint64_t> rows;
  std::int64_t sequence;
  std::map<std::int32_t, Value> constants;
};

/// The one member of a record, at any depth, null where a record around it is.
VectorPtr innermost(VectorPtr values) {
  while (values->type.id() == TypeId::Record) {
    const VectorPtr record = flatten(values);
    auto member = std::make_shared<Vector>(*record->children[0]);
    member->validity = {};
    for (Row row = 0; row < record->size; ++row) {
      if (record->is_null(row) || record->children[0]->is_null(row)) member->set_null(row);
    }
    values = std::move(member);
  }
  return values;
}

using Visit = std::function<void(std::span<const VectorPtr> columns, RowRange rows)>;

void scan(const System& system, const std::vector<TableColumn>& columns, DataFile file, const Visit& visit) {
  constexpr Row batch = 4096;
  const TablePtr table = open_parquet_table({"the Iceberg manifest", system, columns, {std::move(file)}});
  std::vector<VectorPtr> values(columns.size());
  for (RowRange rows; rows.end < table->rows();) {
    rows = {rows.end, rows.end + std::min(batch, table->rows() - rows.end)};
    // Unlike the pages of `read`, these are not kept.
    for (ColumnId id = 0; id < values.size(); ++id) values[id] = innermost(table->read_once(id, rows));
    visit(values, rows);
  }
}

/// A column that a file of deletes lacks must not pass for nulls or defaults.
void scan_deletes(const System& system, const std::vector<TableColumn>& columns, const FileReference& file,
                  const Visit& visit) {
  const auto footer = ParquetFile::open(system, file.status);
  const Owned<ArrowSchema> schema = footer->schema();
  for (const TableColumn& column : columns) {
    if (find_field(*schema, column.identity, column.name)) continue;
    throw Error(status::data_exception,
                fmt::format("the Iceberg delete file '{}' lacks the column '{}'", file.status.location, column.name));
  }
  scan(system, columns, {.status = file.status, .footer = footer}, visit);
}

class PositionDeletes {
 public:
  PositionDeletes(System system, FileReference file) : system_(std::move(system)), file_(std::move(file)) {}

  [[nodiscard]] std::int64_t sequence() const { return file_.sequence; }

  void add_to(Array<Row>& deleted, const std::string& path) const {
    const ByPath& all = positions_.get([&] { return load(); });
    if (const auto found = all.find(path); found != all.end()) {
      deleted.insert(deleted.end(), found->second.begin(), found->second.end());
    }
  }

 private:
  using ByPath = std::map<std::string, Array<Row>, std::less<>>;

  [[nodiscard]] ByPath load() const {
    const std::vector<TableColumn> columns{{"file_path", TypeId::String, {deleted_path_id, {"file_path"}}},
                                           {"pos", TypeId::Int64, {deleted_position_id, {"pos"}}}};
    ByPath all;
    auto current = all.end();
    scan_deletes(system_, columns, file_, [&](std::span<const VectorPtr> values, RowRange rows) {
      const Decoded paths = decode(values[0], Selection::all(rows.size()));
      const Decoded positions = decode(values[1], Selection::all(rows.size()));
      for (Row row = 0; row < rows.size(); ++row) {
        if (paths.is_null(row) || positions.is_null(row) || positions.at<std::int64_t>(row) < 0) {
          throw Error(status::data_exception, fmt::format("row {} of the Iceberg delete file '{}' names no position",
                                                          rows.begin + row + 1, file_.status.location));
        }
        const std::string_view path = paths.at<StringView>(row).view();
        if (current == all.end() || current->first != path) current = all.try_emplace(std::string(path)).first;
        const std::int64_t position = positions.at<std::int64_t>(row);
        if (std::in_range<Row>(position)) current->second.push_back(static_cast<Row>(position));
      }
    });
    return all;
  }

  System system_;
  FileReference file_;
  Lazy<ByPath> positions_;
};

/// All the equality deletes of one partition on one set of fields, so that a row is looked up once however many
/// commits there were.
class EqualityDeletes {
 public:
  EqualityDeletes(System system, const Metadata& metadata, std::span<const std::int32_t> ids)
      : system_(std::move(system)) {
    for (const std::int32_t id : ids) {
      const std::optional<SchemaField> path = metadata.path_to(id);
      const SchemaField* field = path ? &*path : nullptr;
      while (field != nullptr && field->id != id) field = field->children.data();
      if (field == nullptr || field->type.id() >= TypeId::List) {
        throw Malformed{fmt::format("equality deletes compare field {}, which is nested or in no schema", id)};
      }
      columns_.push_back(metadata.column(*path));
      shapes_.push_back({.type = field->type});
    }
  }

  /// In rising order of sequence numbers.
  void add(FileReference file) { files_.push_back(std::move(file)); }
  [[nodiscard]] std::int64_t sequence() const { return files_.back().sequence; }

  void add_to(Array<Row>& deleted, const FileReference& file) const {
    const Keys& keys = keys_.get([&] { return load(); });
    if (keys.sequences.empty()) return;
    DataFile data{.status = file.status, .rows = file.rows};
    for (const TableColumn& column : columns_) {
      const auto constant = file.constants.find(column.identity.id.value_or(0));
      data.columns.push_back(
          {.constant = constant == file.constants.end() ? std::nullopt : std::optional(constant->second)});
    }
    GroupTable::Scratch scratch;
    Array<Row> groups;
    scan(system_, columns_, std::move(data), [&](std::span<const VectorPtr> values, RowRange rows) {
      groups.resize(rows.size());
      keys.table->find(values, Selection::all(rows.size()), groups.data(), scratch);
      for (Row row = 0; row < rows.size(); ++row) {
        if (groups[row] != absent && keys.sequences[groups[row]] > file.sequence) deleted.push_back(rows.begin + row);
      }
    });
  }

 private:
  struct Keys {
    std::unique_ptr<GroupTable> table;
    Array<std::int64_t> sequences;  ///< Of the last delete of each key.
  };

  [[nodiscard]] Keys load() const {
    Keys keys{std::make_unique<GroupTable>(shapes_)};
    Array<Row> groups;
    for (const FileReference& file : files_) {
      scan_deletes(system_, columns_, file, [&](std::span<const VectorPtr> values, RowRange rows) {
        groups.resize(rows.size());
        keys.table->insert(values, Selection::all(rows.size()), groups.data());
        keys.sequences.resize(keys.table->size());
        for (const Row group : groups) keys.sequences[group] = file.sequence;
      });
    }
    return keys;
  }

  System system_;
  std::vector<TableColumn> columns_;
  std::vector<KeyShape> shapes_;
  std::vector<FileReference> files_;
  Lazy<Keys> keys_;
};

class DeleteIndex {
 public:
  DeleteIndex(const Metadata& metadata, System system) : metadata_(metadata), system_(std::move(system)) {}

  void add(const Entry& entry) {
    if (entry.content == Entry::Content::PositionDeletes) {
      (entry.target.empty() ? by_partition_[entry.partition] : by_path_[entry.target])
          .push_back(std::make_shared<PositionDeletes>(system_, entry));
    } else if (entry.content == Entry::Content::EqualityDeletes) {
      auto& deletes = equalities_[entry.is_unpartitioned ? everywhere : entry.partition][entry.equality_ids];
      if (!deletes) deletes = std::make_shared<EqualityDeletes>(system_, metadata_, entry.equality_ids);
      deletes->add(entry);
    }
  }

  /// A position delete touches the data of its own commit too; an equality delete only older data.
  void attach(Entry& data) {
    Positions positions = by_partition_[data.partition];
    if (const auto own = by_path_.find(data.path); own != by_path_.end()) positions.append_range(own->second);
    std::erase_if(positions, [&](const auto& deletes) { return deletes->sequence() < data.sequence; });
    std::vector<std::shared_ptr<const EqualityDeletes>> equalities;
    for (const std::string& partition : {data.partition, std::string(everywhere)}) {
      for (const auto& [ids, deletes] : equalities_[partition]) {
        if (deletes->sequence() > data.sequence) equalities.push_back(deletes);
      }
    }
    if (positions.empty() && equalities.empty()) return;
    data.file.deleted = [positions = std::move(positions), equalities = std::move(equalities), path = data.path,
                         file = FileReference(data)](const Table& /*table*/, RowRange /*rows*/) {
      Array<Row> deleted;
      for (const auto& deletes : positions) deletes->add_to(deleted, path);
      for (const auto& deletes : equalities) deletes->add_to(deleted, file);
      return deleted;
    };
  }

 private:
  using Positions = std::vector<std::shared_ptr<const PositionDeletes>>;
  static constexpr const char* everywhere = "";

  const Metadata& metadata_;
  System system_;
  std::map<std::string, Positions> by_path_;
  std::map<std::string, Positions> by_partition_;
  std::map<std::string, std::map<std::vector<std::int32_t>, std::shared_ptr<EqualityDeletes>>> equalities_;
};

}  // namespace

std::vector<DataFile> apply_deletes(std::vector<Entry> entries, const Metadata& metadata, const System& system) {
  DeleteIndex index(metadata, system);
  for (const Entry& entry : entries) index.add(entry);
  std::vector<DataFile> files;
  for (Entry& entry : entries) {
    if (entry.content != Entry::Content::Data) continue;
    index.attach(entry);
    files.push_back(std::move(entry.file));
  }
  return files;
}

}  // namespace sheaf::lake::iceberg
