#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lake/arrow_columns.h"
#include "lake/convert.h"
#include "lake/parquet_chunk.h"
#include "lake/rows_that_fit.h"
#include "vector/arrow_layout.h"
#include "vector/builder.h"
#include "vector/scalar_text.h"

// The columns that Arrow's reader decodes: nested ones, rare types, and those that are converted.

namespace sheaf::lake {
namespace {

std::span<ArrowSchema* const> children_of(const ArrowSchema& schema) {
  return {schema.children, static_cast<std::size_t>(schema.n_children)};
}

std::optional<std::int64_t> field_id(const ArrowSchema& schema) {
  return parse_integer(arrow_metadata(schema, "PARQUET:field_id"));
}

/// Some writers of Iceberg tables do not mark their UUIDs as such.
bool is_bare_uuid(const ArrowSchema& schema, const FieldIdentity& identity, const Type& type) {
  return identity.id && type.id() == TypeId::String && std::string_view(schema.format) == "w:16";
}

VectorPtr uuid_texts(const Vector& bytes) {
  VectorBuilder texts(TypeId::String);
  for (Row row = 0; row < bytes.size; ++row) {
    texts.append(bytes.is_null(row) ? Value() : Value(uuid_text(bytes.data<StringView>()[row].view())));
  }
  return texts.finish();
}

/// Gives a flat vector of the file's type the fields, at any depth, of the table's.
VectorPtr evolve(const VectorPtr& flat, const ArrowSchema& schema, const FieldIdentity& identity, const Type& type) {
  if (flat->type.id() == TypeId::Bytes && is_bare_uuid(schema, identity, type)) return uuid_texts(*flat);
  if (identity.children.empty() || flat->type.id() != type.id()) return flatten(convert_exactly(flat, type));
  auto evolved = std::make_shared<Vector>(*flat);
  evolved->type = type;
  if (type.id() == TypeId::List) {
    evolved->children = {evolve(flat->children[0], *schema.children[0], identity.children[0], type.element())};
  } else if (type.id() == TypeId::Map) {
    auto entries = std::make_shared<Vector>(*flat->children[0]);
    entries->type = type.element();
    for (std::size_t part = 0; part < 2; ++part) {
      entries->children[part] = evolve(entries->children[part], *schema.children[0]->children[part],
                                       identity.children.at(part), type.element().fields()[part].type);
    }
    evolved->children = {std::move(entries)};
  } else {
    evolved->children.clear();
    for (const Field& field : type.fields()) {
      const FieldIdentity& child = identity.children.at(evolved->children.size());
      const std::optional<std::size_t> found = find_field(schema, child, field.name);
      evolved->children.push_back(found ? evolve(flat->children[*found], *schema.children[*found], child, field.type)
                                        : flatten(make_constant(field.type, child.missing, flat->size)));
    }
  }
  return evolved;
}

class ArrowChunk final : public ColumnChunk {
 public:
  ArrowChunk(const FileField& field, std::size_t group, RowRange rows, ValueBounds bounds)
      : ColumnChunk(rows, std::move(bounds)), field_(field), group_(group) {}

 private:
  /// How far the column has been read.
  struct Progress : Cached {
    mutable std::mutex mutex;
    mutable std::unique_ptr<ParquetColumn> column;
    mutable std::optional<ArrowColumnReader> reader;
    mutable std::size_t next_page = 0;
    mutable std::map<std::size_t, PagePtr>
        awaited;  // Pages that were passed while a thread was waiting to decode them.
  };

  std::vector<RowRange> find_pages() override {
    constexpr Row most_rows = 16384;
    constexpr unsigned lanes = 4;
    const RowRange rows = block().rows;
    const Row step = rows_that_fit(field_.file.decoded_bytes(group_, field_.index) / rows.size(), lanes, most_rows);
    std::vector<RowRange> ranges;
    for (Row begin = rows.begin; begin < rows.end; begin = ranges.back().end) {
      ranges.push_back({begin, begin + std::min(step, rows.end - begin)});
    }
    return ranges;
  }

  CachedPtr prepare() override {
    constexpr std::uint64_t usual_buffers = std::uint64_t{2} << 20U;
    auto progress = std::make_shared<Progress>();
    progress->bytes = std::min(usual_buffers, field_.file.decoded_bytes(group_, field_.index));
    return progress;
  }

  PagePtr decode(std::size_t wanted, const Cached& prepared) override {
    const auto& progress = static_cast<const Progress&>(prepared);
    const std::scoped_lock lock(progress.mutex);
    if (auto passed = progress.awaited.extract(wanted)) return passed.mapped();
    // A failure leaves no column behind, so the next call starts afresh.
    std::unique_ptr<ParquetColumn> column = std::move(progress.column);
    if (!column || progress.next_page > wanted) {
      column = std::move(field_.file.columns(group_, {&field_.index, 1}, pages()[0].rows.size()).at(0));
      const bool evolves = !field_.column.identity.children.empty() ||
                           is_bare_uuid(field_.schema, field_.column.identity, field_.column.type);
      progress.reader.emplace(column->schema(), std::nullopt,
                              evolves ? std::nullopt : std::optional(field_.column.type),
                              fmt::format("'{}'", field_.file.path()));
      progress.next_page = 0;
    }
    for (; progress.next_page < wanted; ++progress.next_page) {
      Slot& slot = pages()[progress.next_page];
      PagePtr page = read(*column, *progress.reader, slot.rows);
      if (!field_.pages.offer(slot, page)) progress.awaited[progress.next_page] = std::move(page);
    }
    PagePtr page = read(*column, *progress.reader, pages()[wanted].rows);
    if (++progress.next_page < pages().size()) progress.column = std::move(column);
    return page;
  }

  PagePtr read(ParquetColumn& column, const ArrowColumnReader& reader, RowRange rows) const {
    const auto array = std::make_shared<Owned<ArrowArray>>(column.read(rows.size()));
    const std::span<const std::uint64_t> earlier = field_.file.row_groups().first(group_);
    const std::uint64_t in_file = std::ranges::fold_left(earlier, rows.begin - block().rows.begin, std::plus());
    VectorPtr flat = flatten(reader.read({**array, 0, rows.size(), array}, in_file, nullptr));
    field_.explain_failure([&] { flat = evolve(flat, field_.schema, field_.column.identity, field_.column.type); });
    PagePtr page = page_of(flat, rows);
    field_.counters.rows_decoded += rows.size();
    field_.counters.bytes_decoded += page->bytes;
    return page;
  }

  FileField field_;
  std::size_t group_;
};

}  // namespace

std::unique_ptr<ColumnChunk> arrow_chunk(const FileField& field, std::size_t group, RowRange rows, ValueBounds bounds) {
  return std::make_unique<ArrowChunk>(field, group, rows, std::move(bounds));
}

std::optional<std::size_t> find_field(const ArrowSchema& parent, const FieldIdentity& identity, std::string_view name) {
  const std::span children = children_of(parent);
  const bool by_id = identity.id && std::ranges::any_of(children, [](const ArrowSchema* child) {
                       return field_id(*child).has_value();
                     });
  const auto found = std::ranges::find_if(children, [&](const ArrowSchema* child) {
    if (by_id) return field_id(*child) == *identity.id;
    const std::string_view own = child->name == nullptr ? "" : child->name;
    return identity.names.empty() && !identity.id ? own == name : std::ranges::contains(identity.names, own);
  });
  if (found == children.end()) return std::nullopt;
  return found - children.begin();
}

}  // namespace sheaf::lake
