#include "lake/iceberg/manifest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "lake/iceberg/inflate.h"
#include "lake/iceberg/transform.h"
#include "vector/scalar_text.h"

namespace sheaf::lake::iceberg {
namespace {

using Transform = PartitionField::Transform;

struct Manifest {
  FileStatus file;
  std::optional<std::int64_t> spec;
  std::int64_t sequence = 0;
  std::int64_t live_files = 0;  ///< At least. An Avro file that was cut off between blocks shows no other sign of it.
};

std::int64_t integer_at(const Datum& record, std::int32_t id, std::string_view name,
                        std::optional<std::int64_t> otherwise = std::nullopt) {
  const Datum& field = record.field(id, name);
  return !field && otherwise ? *otherwise : field.integer(name);
}

std::uint64_t count_at(const Datum& record, std::int32_t id, std::string_view name) {
  const std::int64_t count = integer_at(record, id, name);
  if (count < 0) throw Malformed{fmt::format("'{}' is negative", name)};
  return static_cast<std::uint64_t>(count);
}

std::string_view text_at(const Datum& record, std::int32_t id, std::string_view name) {
  return record.field(id, name).bytes(name);
}

void refuse_encryption(const Datum& record, std::int32_t id) {
  if (record.field(id, "key_metadata") && !text_at(record, id, "key_metadata").empty()) {
    refuse("encryption is not supported");
  }
}

/// Calls `visit(field id, value)` for each pair of a map of statistics, which Avro holds as an array.
template <class Visit>
void for_pairs(const Datum& file, std::int32_t id, std::string_view name, const Visit& visit) {
  for (const Datum& pair : file.field(id, name).items(name)) {
    if (pair.kind() != AvroType::Kind::Record || pair.children.size() != 2) {
      throw Malformed{fmt::format("'{}' is not a map", name)};
    }
    if (pair.children[1]) visit(pair.children[0].integer(name), pair.children[1]);
  }
}

/// A stand-in for a partition's value that is equal when the values are.
Value raw_value(const Datum& datum) {
  using Kind = AvroType::Kind;
  if (!datum) return {};
  if (datum.kind() == Kind::Boolean || datum.kind() == Kind::Integer) return datum.number;
  if (datum.kind() == Kind::Float || datum.kind() == Kind::Double) return datum.real;
  return Bytes{std::string(datum.bytes("partition"))};
}

/// Null if the partition lacks the field. Without ids, fields go by position, since Avro mangles names.
const Datum* partition_value(const Datum& partition, const PartitionSpec& spec, std::size_t position) {
  if (partition.kind() != AvroType::Kind::Record) return nullptr;
  const auto& members = partition.type->members;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (members[i].id ? *members[i].id == spec[position].id : i == position) return &partition.children[i];
  }
  return nullptr;
}

std::string sole_target(const Datum& file) {
  if (file.field(143, "referenced_data_file")) return std::string(text_at(file, 143, "referenced_data_file"));
  const auto bound = [&](std::int32_t id, std::string_view name) {
    std::string_view path;
    for_pairs(file, id, name, [&](std::int64_t field, const Datum& value) {
      if (field == deleted_path_id) path = value.bytes(name);
    });
    return path;
  };
  const std::string_view lower = bound(125, "lower_bounds");
  return std::string(lower == bound(128, "upper_bounds") ? lower : "");
}

void check_format(const Datum& file, std::string_view path) {
  refuse_encryption(file, 131);
  std::string format(text_at(file, 101, "file_format"));
  std::ranges::transform(format, format.begin(), [](unsigned char c) { return std::toupper(c); });
  if (format == "PUFFIN") refuse("deletion vectors are not supported");
  if (format != "PARQUET")
    refuse(fmt::format("'{}' is in the format {:?}, and only Parquet is supported", path, format));
}

class EntryReader {
 public:
  EntryReader(const Metadata& metadata, const Storage& storage) : metadata_(metadata), storage_(storage) {
    for (std::size_t column = 0; column < metadata.fields().size(); ++column) {
      const SchemaField& field = metadata.fields()[column];
      if (field.type.id() < TypeId::List) columns_[field.id] = column;
    }
  }

  [[nodiscard]] std::vector<Entry> read(const Manifest& manifest) const {
    constexpr std::int64_t deleted = 2;
    std::vector<Entry> entries;
    reading(manifest.file.location, [&] {
      const Array<char> bytes = storage_.system()->read_whole(manifest.file);
      const AvroFile avro(view_of(bytes));
      const std::int64_t spec = manifest.spec.value_or(parse_integer(avro.property("partition-spec-id")).value_or(0));
      avro.for_each([&](const Datum& record) {
        if (integer_at(record, 0, "status") == deleted) return;
        entries.push_back(entry_of(record.field(2, "data_file"), spec));
        entries.back().sequence = integer_at(record, 3, "sequence_number", manifest.sequence);
      });
      if (std::ssize(entries) < manifest.live_files) throw Malformed{"it has fewer files than its manifest list says"};
    });
    return entries;
  }

 private:
  [[nodiscard]] Entry entry_of(const Datum& file, std::int64_t spec) const {
    const std::int64_t content = integer_at(file, 134, "content", 0);
    if (content < 0 || content > 2) refuse(fmt::format("files of content type {} are not supported", content));
    Entry entry{.content = static_cast<Entry::Content>(content), .path = std::string(text_at(file, 100, "file_path"))};
    entry.file.status = storage_.find(entry.path, count_at(file, 104, "file_size_in_bytes"));
    check_format(file, entry.path);
    entry.file.rows = count_at(file, 103, "record_count");
    if (entry.content == Entry::Content::Data) add_statistics(file, entry.file);
    if (entry.content == Entry::Content::PositionDeletes) entry.target = sole_target(file);
    if (entry.content == Entry::Content::EqualityDeletes) {
      for (const Datum& id : file.field(135, "equality_ids").items("equality_ids")) {
        entry.equality_ids.push_back(static_cast<std::int32_t>(id.integer("equality_ids")));
      }
      if (entry.equality_ids.empty()) throw Malformed{"equality deletes name no field"};
      std::ranges::sort(entry.equality_ids);
    }
    add_partition(file.field(102, "partition"), spec, entry);
    return entry;
  }

  void add_statistics(const Datum& file, DataFile& data) const {
    data.columns.resize(metadata_.fields().size());
    const auto for_columns = [&](std::int32_t id, std::string_view name, const auto& visit) {
      for_pairs(file, id, name, [&](std::int64_t field, const Datum& value) {
        const auto found = columns_.find(field);
        if (found != columns_.end())
          visit(data.columns[found->second].bounds, metadata_.fields()[found->second], value);
      });
    };
    const auto bound = [](const SchemaField& field, const Datum& value) {
      // Writers disagree on the order of UUIDs.
      return field.is_uuid ? Value() : binary_value(value.bytes("bound"), field).value_or(Value());
    };
    for_columns(125, "lower_bounds", [&](ValueBounds& bounds, const SchemaField& field, const Datum& value) {
      bounds.min = bound(field, value);
    });
    for_columns(128, "upper_bounds", [&](ValueBounds& bounds, const SchemaField& field, const Datum& value) {
      bounds.max = bound(field, value);
    });
    for_columns(110, "null_value_counts", [&](ValueBounds& bounds, const SchemaField& /*field*/, const Datum& value) {
      const auto nulls = static_cast<std::uint64_t>(value.integer("null_value_counts"));
      if (nulls <= data.rows) bounds.nulls = nulls;
    });
    for_columns(137, "nan_value_counts", [](ValueBounds& bounds, const SchemaField& /*field*/, const Datum& value) {
      bounds.may_have_nan = value.integer("nan_value_counts") != 0;
    });
    const auto is_nan = [](const Value& x) { return x.type_id() == TypeId::Float64 && std::isnan(x.as<double>()); };
    for (FileColumn& column : data.columns) {
      if (is_nan(column.bounds.min) || is_nan(column.bounds.max)) column.bounds = {.nulls = column.bounds.nulls};
    }
  }

  void add_partition(const Datum& partition, std::int64_t spec_id, Entry& entry) const {
    const PartitionSpec& spec = metadata_.spec(spec_id);
    entry.partition = std::to_string(spec_id);
    entry.is_unpartitioned = true;
    for (std::size_t position = 0; position < spec.size(); ++position) {
      const PartitionField& field = spec[position];
      if (field.transform == Transform::Void) continue;
      entry.is_unpartitioned = false;
      const Datum* datum = partition_value(partition, spec, position);
      if (datum == nullptr) throw Malformed{fmt::format("a partition lacks the field '{}'", field.name)};
      // Going by the table's type makes values equal that were written before and after a promotion.
      const bool keeps_type = field.transform == Transform::Identity || field.transform == Transform::Truncate;
      const std::optional<Value> typed = keeps_type && field.source ? avro_value(*datum, *field.source) : std::nullopt;
      const Value value = typed.value_or(raw_value(*datum));
      entry.partition += ',';
      append_literal(entry.partition, value);
      if (!field.source || (keeps_type && !typed)) continue;
      if (field.transform == Transform::Identity) entry.constants[field.source->id] = value;
      const auto column = columns_.find(field.source->id);
      if (column != columns_.end() && entry.content == Entry::Content::Data) {
        apply_partition(field, value, entry.file.rows.value_or(0), entry.file.columns[column->second]);
      }
    }
  }

  const Metadata& metadata_;
  const Storage& storage_;
  std::map<std::int64_t, std::size_t> columns_;  // By field id; those that are not nested.
};

std::vector<Manifest> list_manifests(const Json& snapshot, const Storage& storage) {
  std::vector<Manifest> manifests;
  if (!snapshot) return manifests;
  if (!snapshot["manifest-list"] && snapshot["manifests"]) {
    for (const Json& path : snapshot["manifests"].items()) manifests.push_back({storage.find(path.text())});
    return manifests;
  }
  const FileStatus list = storage.find(snapshot["manifest-list"].text());
  reading(list.location, [&] {
    const Array<char> bytes = storage.system()->read_whole(list);
    AvroFile(view_of(bytes)).for_each([&](const Datum& record) {
      refuse_encryption(record, 519);
      const auto files = [&](std::int32_t id, std::string_view name) {
        return std::clamp<std::int64_t>(integer_at(record, id, name, 0), 0, no_row);
      };
      manifests.push_back(
          {storage.find(text_at(record, 500, "manifest_path"), count_at(record, 501, "manifest_length")),
           integer_at(record, 502, "partition_spec_id"), integer_at(record, 515, "sequence_number", 0),
           files(504, "added_files_count") + files(505, "existing_files_count")});
    });
    const Json total = snapshot["summary"]["total-data-files"];
    if (manifests.empty() && total.is_text() && parse_integer(total.text()) > 0) {
      throw Malformed{"it lists no manifests, though its snapshot has files"};
    }
  });
  return manifests;
}

}  // namespace

std::vector<Entry> read_entries(const Metadata& metadata, const Storage& storage, const WorkContext& work) {
  std::vector<Manifest> manifests = list_manifests(metadata.snapshot(), storage);
  std::ranges::reverse(manifests);  // Writers list the newest first.
  const EntryReader reader(metadata, storage);
  std::vector<std::vector<Entry>> parts(manifests.size());
  work.parallel_for(manifests.size(), [&](std::size_t i, unsigned /*lane*/) { parts[i] = reader.read(manifests[i]); });
  std::vector<Entry> entries;
  for (std::vector<Entry>& part : parts) std::ranges::move(std::exchange(part, {}), std::back_inserter(entries));
  std::ranges::stable_sort(entries, {}, &Entry::sequence);
  return entries;
}

}  // namespace sheaf::lake::iceberg
