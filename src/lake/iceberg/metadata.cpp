#include "lake/iceberg/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "vector/scalar_text.h"

namespace sheaf::lake::iceberg {
namespace {

using Names = std::map<std::int32_t, std::vector<std::string>>;
using Transform = PartitionField::Transform;

[[noreturn]] void not_found(std::string problem) { throw Malformed{std::move(problem), status::invalid_reference}; }

void add_mapped_names(const Json& mapping, Names& names) {
  for (const Json& field : mapping.items()) {
    for (const Json& name : field["names"].items()) {
      if (field["field-id"]) names[field["field-id"].id()].push_back(name.text());
    }
    add_mapped_names(field["fields"], names);
  }
}

/// For want of a mapping, a name belongs to the first field that had it.
void add_own_names(const Json& type, std::int32_t parent, std::set<std::pair<std::int32_t, std::string>>& taken,
                   Names& names) {
  if (!type || type.is_text()) return;
  for (const Json& field : type["fields"].items()) {
    const std::int32_t id = field["id"].id();
    if (taken.emplace(parent, field["name"].text()).second) names[id].push_back(field["name"].text());
    add_own_names(field["type"], id, taken, names);
  }
  for (const std::string part : {"element", "key", "value"}) {
    if (type[part]) add_own_names(type[part], type[part + "-id"].id(), taken, names);
  }
}

std::optional<SchemaField> find_path(const Json& type, std::int32_t id) {
  if (type.is_text()) return std::nullopt;
  for (const Json& field : type["fields"].items()) {
    if (field["id"].id() == id) return parse_field(field);
    if (std::optional<SchemaField> inner = find_path(field["type"], id)) {
      return SchemaField{.id = field["id"].id(),
                         .name = field["name"].text(),
                         .type = Type::record({{inner->name, inner->type}}),
                         .children = {*inner}};
    }
  }
  return std::nullopt;
}

void set_transform(PartitionField& field, std::string_view text) {
  constexpr auto names =
      std::to_array<std::string_view>({"identity", "bucket", "truncate", "year", "month", "day", "hour", "void"});
  const std::size_t bracket = text.find('[');
  field.transform = static_cast<Transform>(std::ranges::find(names, text.substr(0, bracket)) - names.begin());
  if (bracket == std::string_view::npos) return;
  field.width = parse_integer(text.substr(bracket + 1, text.size() - bracket - 2)).value_or(0);
}

/// The snapshot that was current then, which after a rollback is not the newest of its time.
Value snapshot_at(const Json& log, ZonedDateTime time) {
  const std::int64_t millis = (time.micros / 1000) - static_cast<std::int64_t>(time.micros % 1000 < 0);
  Value id;
  for (const Json& entry : log.items()) {
    if (entry["timestamp-ms"].integer() <= millis) id = entry["snapshot-id"].value();
  }
  if (id.is_null()) not_found(fmt::format("it has no snapshot as old as {}", Value(time).to_string()));
  return id;
}

}  // namespace

Metadata::Metadata(Json json, const SnapshotChoice& choice) : json_(std::move(json)) {
  // What version 3 adds is either harmless, or refused where it is met.
  const std::int64_t version = json_["format-version"].integer();
  if (version < 1 || version > 3) refuse(fmt::format("format version {} is not supported", version));
  choose(choice);
  if (json_["properties"]["encryption.key-id"] || snapshot_["key-id"]) refuse("encryption is not supported");

  // A branch follows the table's schema; any other older snapshot keeps its own.
  const bool is_past = !choice.id.is_null() || choice.as_of || !choice.tag.empty();
  const Json schema_id = is_past && snapshot_["schema-id"] ? snapshot_["schema-id"] : json_["current-schema-id"];
  const Json schema =
      schema_id && json_["schemas"] ? json_["schemas"].item_with("schema-id", schema_id.value()) : json_["schema"];
  if (!schema["fields"]) throw Malformed{"its schema is missing"};
  for (const Json& member : schema["fields"].items()) {
    SchemaField field = parse_field(member);
    if (std::ranges::contains(fields_, field.name, &SchemaField::name)) {
      throw Malformed{fmt::format("two fields are called '{}'", field.name)};
    }
    fields_.push_back(std::move(field));
  }
  schemas_ = json_["schemas"].items();
  schemas_.push_back(schema);

  if (const Json mapping = json_["properties"]["schema.name-mapping.default"]) {
    add_mapped_names(Json::parse(mapping.text()), names_);
  } else {
    std::set<std::pair<std::int32_t, std::string>> taken;
    for (const Json& each : schemas_) add_own_names(each, -1, taken, names_);
  }
  std::ranges::reverse(schemas_);
  read_specs();
}

void Metadata::choose(const SnapshotChoice& choice) {
  Value id = choice.id;
  if (choice.as_of) id = snapshot_at(json_["snapshot-log"], *choice.as_of);
  if (const std::string name = choice.branch + choice.tag; !name.empty() && choice.branch != "main") {
    const std::string_view kind = choice.tag.empty() ? "branch" : "tag";
    const Json reference = json_["refs"][name];
    if (!reference || reference["type"].text() != kind) not_found(fmt::format("it has no {} '{}'", kind, name));
    id = reference["snapshot-id"].integer();
  }
  if (id.is_null()) {
    id = json_["current-snapshot-id"].value();
    if (id.is_null() || id == Value(-1)) return;
  }
  snapshot_ = json_["snapshots"].item_with("snapshot-id", id);
  if (!snapshot_) not_found(fmt::format("it has no snapshot {}", id.to_string()));
}

void Metadata::read_specs() {
  for (const Json& spec : json_["partition-specs"].items()) {
    specs_[spec["spec-id"].integer()] = parse_spec(spec["fields"]);
  }
  if (specs_.empty()) specs_[0] = parse_spec(json_["partition-spec"]);
}

PartitionSpec Metadata::parse_spec(const Json& fields) const {
  constexpr std::int32_t first_id = 1000;  // Version 1 may leave the ids out.
  PartitionSpec spec;
  for (const Json& json : fields.items()) {
    PartitionField field{
        .id = json["field-id"] ? json["field-id"].id() : first_id + static_cast<std::int32_t>(spec.size()),
        .name = json["name"].text()};
    set_transform(field, json["transform"].text());
    if (const Json source = json["source-id"]) field.source = path_to(source.id());
    while (field.source && field.source->id != json["source-id"].id()) {
      field.source = SchemaField(field.source->children[0]);
    }
    spec.push_back(std::move(field));
  }
  return spec;
}

const PartitionSpec& Metadata::spec(std::int64_t id) const {
  const auto found = specs_.find(id);
  if (found == specs_.end()) throw Malformed{fmt::format("its table has no partition spec {}", id)};
  return found->second;
}

std::optional<SchemaField> Metadata::path_to(std::int32_t id) const {
  for (const Json& schema : schemas_) {
    if (std::optional<SchemaField> found = find_path(schema, id)) return found;
  }
  return std::nullopt;
}

FieldIdentity Metadata::identity(const SchemaField& field) const {
  FieldIdentity made{.id = field.id, .missing = field.initial_default};
  if (const auto found = names_.find(field.id); found != names_.end()) made.names = found->second;
  for (const SchemaField& child : field.children) made.children.push_back(identity(child));
  return made;
}

TableColumn Metadata::column(const SchemaField& field) const { return {field.name, field.type, identity(field)}; }

}  // namespace sheaf::lake::iceberg
