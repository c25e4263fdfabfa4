#include "vector/arrow_import.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <ranges>
#include <vector>

#include "vector/arrow_layout.h"
#include "vector/builder.h"
#include "vector/order.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

using ImporterPtr = std::unique_ptr<ArrowImporter>;

Row checked_size(std::int64_t size) {
  if (size >= 0 && size < std::numeric_limits<Row>::max()) return static_cast<Row>(size);
  throw Error(status::limit_exceeded, fmt::format("an Arrow array has {} entries, which is too many", size));
}

/// Reads rows of a child as a flat vector. A bad value is blamed on `parent_row(its row)`.
template <class ParentRow>
VectorPtr read_child(const ArrowImporter& importer, const ArrowRows& rows, ParentRow parent_row) {
  try {
    return flatten(importer.read(rows));
  } catch (BadValue& bad) {
    bad.row = parent_row(bad.row);
    throw;
  }
}

/// The first of `size` rows that passes `test`, or 0.
template <class Test>
Row first_row(Row size, Test test) {
  for (Row row = 0; row < size; ++row) {
    if (test(row)) return row;
  }
  return 0;
}

Type type_of_lists(std::string_view format, const Type& element) {
  return format == "+m" ? Type::map(element.fields()[0].type, element.fields()[1].type) : Type::list(element);
}

/// Arrow allows a key to repeat, and some writers leave one null.
void check_keys(const Vector& maps) {
  const Vector& entries = *maps.children[0];
  List keys;
  for (Row row = 0; row < maps.size; ++row) {
    const ListRef map = maps.data<ListRef>()[row];
    keys.clear();
    for (Row at = map.offset; at < map.offset + map.size; ++at) {
      keys.push_back(entries.is_null(at) ? Value() : value_at(*entries.children[0], at));
    }
    std::ranges::sort(keys, [](const Value& left, const Value& right) { return compare_values(left, right) < 0; });
    if (!keys.empty() && (keys.back().is_null() || std::ranges::adjacent_find(keys) != keys.end())) {
      throw BadValue{row, status::data_exception, "a map has a key that is null, or the same key twice", {}};
    }
  }
}

class ListImporter final : public ArrowImporter {
 public:
  /// `format` is that of a list, a list view, their large forms, a fixed-size list or a map.
  ListImporter(std::string_view format, ImporterPtr element)
      : ArrowImporter(type_of_lists(format, element->type())),
        element_(std::move(element)),
        large_(format.ends_with('L')),
        view_(format.starts_with("+v")) {
    if (format.starts_with("+w:")) fixed_size_ = parse_integer(format.substr(3));
  }

  [[nodiscard]] VectorPtr read(const ArrowRows& rows) const override {
    MutableVectorPtr out = start_import(type(), rows);
    const auto bounds = [&](Row row) { return out->is_null(row) ? Bounds{} : bounds_of(rows, row); };
    std::int64_t low = rows.array.children[0]->length;
    std::int64_t high = 0;
    for (Row row = 0; row < rows.size; ++row) {
      const auto [begin, end] = bounds(row);
      if (begin == end) continue;
      low = std::min(low, begin);
      high = std::max(high, end);
    }
    low = std::min(low, high);
    auto* lists = out->data<ListRef>();
    for (Row row = 0; row < rows.size; ++row) {
      const auto [begin, end] = bounds(row);
      lists[row] = begin == end ? ListRef{} : ListRef{static_cast<Row>(begin - low), static_cast<Row>(end - begin)};
    }
    const ArrowRows elements{*rows.array.children[0], low, checked_size(high - low), rows.owner};
    out->children = {read_child(*element_, elements, [&](Row element) {
      return first_row(rows.size, [&](Row row) { return element - lists[row].offset < lists[row].size; });
    })};
    if (type().id() == TypeId::Map) check_keys(*out);
    return out;
  }

 private:
  using Bounds = std::pair<std::int64_t, std::int64_t>;

  [[nodiscard]] Bounds bounds_of(const ArrowRows& rows, Row row) const {
    if (fixed_size_) {
      const std::int64_t begin = (rows.array.offset + rows.begin + row) * *fixed_size_;
      return {begin, begin + *fixed_size_};
    }
    const auto entry = [&](int buffer, Row index) {
      return large_ ? arrow_value<std::int64_t>(rows, buffer, index) : arrow_value<std::int32_t>(rows, buffer, index);
    };
    return {entry(1, row), view_ ? entry(1, row) + entry(2, row) : entry(1, row + 1)};
  }

  ImporterPtr element_;
  bool large_;
  bool view_;
  std::optional<std::int64_t> fixed_size_;
};

class StructImporter final : public ArrowImporter {
 public:
  StructImporter(Type type, std::vector<ImporterPtr> fields)
      : ArrowImporter(std::move(type)), fields_(std::move(fields)) {}

  [[nodiscard]] VectorPtr read(const ArrowRows& rows) const override {
    MutableVectorPtr out = start_import(type(), rows);
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const ArrowRows field{*rows.array.children[i], rows.array.offset + rows.begin, rows.size, rows.owner};
      out->children.push_back(flatten(fields_[i]->read(field)));
    }
    return out;
  }

 private:
  std::vector<ImporterPtr> fields_;
};

class UnionImporter final : public ArrowImporter {
 public:
  /// `format` is `+ud:` or `+us:` and the type code of each member.
  UnionImporter(std::string_view format, std::vector<ImporterPtr> members)
      : ArrowImporter(TypeId::Any), members_(std::move(members)), dense_(format[2] == 'd') {
    for (const auto code : format.substr(4) | std::views::split(',')) {
      codes_.push_back(parse_integer(std::string_view(code)).value_or(-1));
    }
  }

  [[nodiscard]] VectorPtr read(const ArrowRows& rows) const override {
    std::vector<Piece> pieces;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      Selection held = Selection::all(rows.size).filter(
          [&](std::size_t row) { return arrow_value<std::int8_t>(rows, 0, row) == codes_.at(member); });
      if (held.empty()) continue;
      const auto position = [&](std::size_t row) {
        return dense_ ? arrow_value<std::int32_t>(rows, 1, row)
                      : rows.array.offset + rows.begin + static_cast<std::int64_t>(row);
      };
      // A member's offsets never fall.
      const std::int64_t first = position(held.begin_row());
      const ArrowRows values{*rows.array.children[member], first,
                             checked_size(position(held.end_row() - 1) + 1 - first), rows.owner};
      Buffer indices = Buffer::of_zeros<Row>(rows.size);
      Row* index = indices.as<Row>();
      held.for_each([&](std::size_t row) { index[row] = static_cast<Row>(position(row) - first); });
      VectorPtr base = read_child(*members_[member], values, [&](Row value) {
        return held[first_row(held.size(), [&](Row i) { return index[held[i]] == value; })];
      });
      pieces.push_back({std::move(held), make_dictionary(std::move(base), std::move(indices), rows.size)});
    }
    return flatten(assemble(type(), rows.size, pieces));
  }

 private:
  std::vector<ImporterPtr> members_;
  std::vector<std::int64_t> codes_;
  bool dense_;
};

class RunEndImporter final : public ArrowImporter {
 public:
  RunEndImporter(char end_format, ImporterPtr values)
      : ArrowImporter(values->type()), values_(std::move(values)), end_format_(end_format) {}

  [[nodiscard]] VectorPtr read(const ArrowRows& rows) const override {
    const ArrowRows ends{*rows.array.children[0], 0, checked_size(rows.array.children[0]->length), rows.owner};
    const auto end_of = [&](Row run) -> std::int64_t {
      if (end_format_ == 's') return arrow_value<std::int16_t>(ends, 1, run);
      return end_format_ == 'i' ? arrow_value<std::int32_t>(ends, 1, run) : arrow_value<std::int64_t>(ends, 1, run);
    };
    const std::int64_t begin = rows.array.offset + rows.begin;
    const auto runs = std::views::iota(Row{0}, ends.size);
    const auto first = static_cast<Row>(std::ranges::upper_bound(runs, begin, {}, end_of) - runs.begin());
    Array<Row> indices(rows.size);
    for (Row row = 0, run = first; row < rows.size; ++row) {
      if (begin + row >= end_of(run)) ++run;
      indices[row] = run - first;
    }
    const ArrowRows values{*rows.array.children[1], first, indices.empty() ? 0 : indices.back() + 1, rows.owner};
    const auto start_of = [&](Row run) { return first_row(rows.size, [&](Row row) { return indices[row] == run; }); };
    return gather(read_child(*values_, values, start_of), indices);
  }

 private:
  ImporterPtr values_;
  char end_format_;
};

class DictionaryImporter final : public ArrowImporter {
 public:
  DictionaryImporter(ImporterPtr indices, ImporterPtr values)
      : ArrowImporter(values->type()), indices_(std::move(indices)), values_(std::move(values)) {}

  [[nodiscard]] VectorPtr read(const ArrowRows& rows) const override {
    const VectorPtr wide = indices_->read(rows);
    const auto* codes = wide->data<std::int64_t>();
    const Row entries = checked_size(rows.array.dictionary->length);
    Buffer indices = Buffer::of<Row>(rows.size);
    Row* index = indices.as<Row>();
    for (Row row = 0; row < rows.size; ++row) {
      const bool is_null = wide->is_null(row);
      if (!is_null && static_cast<std::uint64_t>(codes[row]) >= entries) {
        throw BadValue{row, status::data_exception, fmt::format("the dictionary has no entry {}", codes[row]), {}};
      }
      index[row] = is_null ? entries : static_cast<Row>(codes[row]);
    }
    const auto user_of = [&](Row entry) { return first_row(rows.size, [&](Row row) { return index[row] == entry; }); };
    const ArrowRows dictionary{*rows.array.dictionary, 0, entries, rows.owner};

    const std::scoped_lock lock(mutex_);
    if (!is_current(dictionary.array)) {
      base_ = recurring(read_child(*values_, dictionary, user_of));
      base_with_null_ = nullptr;
      current_ = std::shared_ptr<const ArrowArray>(rows.owner, &dictionary.array);
    }
    if (wide->validity && !base_with_null_) {
      VectorBuilder builder(type());
      builder.append(base_, Selection::all(entries));
      builder.append_nulls(1);
      base_with_null_ = recurring(builder.finish());
    }
    return make_dictionary(base_with_null_ ? base_with_null_ : base_, std::move(indices), rows.size);
  }

 private:
  static VectorPtr recurring(const VectorPtr& flat) {
    auto copy = std::make_shared<Vector>(*flat);
    copy->recurring = true;
    return copy;
  }

  /// Batches often share a dictionary. The last one is kept alive, so equal addresses mean equal contents.
  [[nodiscard]] bool is_current(const ArrowArray& dictionary) const {
    if (current_.get() == &dictionary) return true;
    if (!current_ || dictionary.n_children != 0 || dictionary.dictionary != nullptr) return false;
    const auto buffers = [](const ArrowArray& array) {
      return std::span(array.buffers, static_cast<std::size_t>(array.n_buffers));
    };
    return current_->length == dictionary.length && current_->offset == dictionary.offset &&
           std::ranges::equal(buffers(*current_), buffers(dictionary));
  }

  ImporterPtr indices_;
  ImporterPtr values_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const ArrowArray> current_;
  mutable VectorPtr base_;
  mutable VectorPtr base_with_null_;  // One more row, for null indices to point at.
};

[[noreturn]] void fail_unsupported(std::string_view format) {
  throw Error(status::not_supported, fmt::format("the type with the Arrow format '{}' is not supported", format),
              std::nullopt, "leave the column out with PROPERTIES");
}

ImporterPtr make_importer(const ArrowSchema& schema, bool as_text, int depth);

ImporterPtr make_struct_importer(const ArrowSchema& schema, std::vector<ImporterPtr> children, bool is_map_entry) {
  std::vector<Field> fields;
  for (std::size_t i = 0; i < children.size(); ++i) {
    const char* name = schema.children[i]->name;
    if (is_map_entry) name = i == 0 ? "key" : "value";
    Field field{name == nullptr ? "" : name, children[i]->type()};
    if (std::ranges::contains(fields, field.name, &Field::name)) {
      throw Error(status::not_supported, fmt::format("a struct has two fields named '{}'", field.name));
    }
    fields.push_back(std::move(field));
  }
  return std::make_unique<StructImporter>(Type::record(std::move(fields)), std::move(children));
}

std::vector<ImporterPtr> make_children(const ArrowSchema& schema, bool as_text, int depth) {
  std::vector<ImporterPtr> children;
  for (const ArrowSchema* child : std::span(schema.children, static_cast<std::size_t>(schema.n_children))) {
    children.push_back(make_importer(*child, as_text, depth + 1));
  }
  return children;
}

ImporterPtr make_importer(const ArrowSchema& schema, bool as_text, int depth) {
  constexpr int deepest = 64;
  if (depth > deepest) throw Error(status::limit_exceeded, fmt::format("its type nests more than {} deep", deepest));
  const std::string_view format = schema.format;
  if (schema.dictionary != nullptr) {
    // No dictionary has 2^63 entries, so unsigned indices can be read as signed ones.
    ArrowSchema signed_schema = schema;
    if (format == "L") signed_schema.format = "l";
    ImporterPtr indices = make_scalar_importer(signed_schema, false);
    if (!indices || indices->type() != TypeId::Int64) fail_unsupported(format);
    return std::make_unique<DictionaryImporter>(std::move(indices),
                                                make_importer(*schema.dictionary, as_text, depth + 1));
  }
  if (ImporterPtr scalar = make_scalar_importer(schema, as_text)) return scalar;
  if (format == "+m" && schema.n_children == 1 && schema.children[0]->n_children == 2) {
    const ArrowSchema& entry = *schema.children[0];
    return std::make_unique<ListImporter>(format,
                                          make_struct_importer(entry, make_children(entry, as_text, depth), true));
  }
  std::vector<ImporterPtr> children = make_children(schema, as_text, depth);
  if (format == "+s") return make_struct_importer(schema, std::move(children), false);
  if (format.starts_with("+ud:") || format.starts_with("+us:")) {
    return std::make_unique<UnionImporter>(format, std::move(children));
  }
  if (format == "+r" && children.size() == 2) {
    return std::make_unique<RunEndImporter>(schema.children[0]->format[0], std::move(children[1]));
  }
  const bool is_list = format == "+l" || format == "+L" || format == "+vl" || format == "+vL";
  if ((is_list || format.starts_with("+w:")) && children.size() == 1) {
    return std::make_unique<ListImporter>(format, std::move(children[0]));
  }
  fail_unsupported(format);
}

}  // namespace

ImporterPtr ArrowImporter::create(const ArrowSchema& schema, bool as_text) { return make_importer(schema, as_text, 0); }

}  // namespace sheaf
