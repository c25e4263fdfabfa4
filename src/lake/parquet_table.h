#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lake/file_system.h"
#include "lake/table.h"

namespace sheaf {
class ParquetFile;
}  // namespace sheaf

namespace sheaf::lake {

/// How a field of a table, at any depth, is found in a file.
struct FieldIdentity {
  std::optional<std::int32_t> id;  ///< If it is absent, or the file has no field ids, `names` decide.
  std::vector<std::string> names;  ///< What a file may call the field.
  /// For a record, one for each field; for a list, its element; for a map, its key and its value. If it is empty, the
  /// fields of records go by their names in the table.
  std::vector<FieldIdentity> children;
  Value missing;  ///< The value, of the field's type, in files that lack the field.
};

struct TableColumn {
  std::string name;
  /// A file may hold a narrower type: integers, floats and decimals are promoted.
  Type type;
  FieldIdentity identity;
};

/// What is known about one column of a file without opening it.
struct FileColumn {
  ValueBounds bounds;
  /// The value of every row, such as a partition's. The file is not read for it.
  std::optional<Value> constant;
};

struct DataFile {
  /// `status.size` must be right. If `status.version` is empty, the file is taken never to change.
  FileStatus status;
  /// If it is absent, the footer is read when the table is opened; else only once the file is touched.
  std::optional<std::uint64_t> rows;
  std::vector<FileColumn> columns;  ///< One for each of the table's, or none.
  /// Gives the deleted positions in the file, in any order, repeats allowed. It is called when they are first needed,
  /// under a lock of this file alone, and again only after it threw. It may read the file's `rows` of `table`, but
  /// must not ask about their holes. Empty if nothing is deleted.
  std::function<Array<Row>(const Table& table, RowRange rows)> deleted;
  std::shared_ptr<const ParquetFile> footer;  ///< If it has been read already.
};

struct ParquetTableDescription {
  std::string name;  ///< Quoted for a message.
  std::shared_ptr<const FileSystem> file_system;
  std::vector<TableColumn> columns;
  std::vector<DataFile> files;
};

/// The current version of a table, told cheaply.
struct TableVersion {
  /// Equal, for one location and one set of options, only if the rows and the columns are.
  std::string fingerprint;
  /// Called only if no table with this fingerprint is open.
  std::function<ParquetTableDescription(const WorkContext& work)> describe;
};

class PageCache;

/// Without a cache, the table keeps only the pages that `read` touches, until it dies.
TablePtr open_parquet_table(ParquetTableDescription description, std::shared_ptr<PageCache> cache = nullptr);

}  // namespace sheaf::lake
