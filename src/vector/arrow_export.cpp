#include "vector/arrow_export.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <limits>
#include <vector>

#include "vector/arrow_decimal.h"
#include "vector/arrow_owner.h"
#include "vector/arrow_schema.h"
#include "vector/builder.h"
#include "vector/conform.h"
#include "vector/element_labels.h"

namespace sheaf {
namespace {

constexpr Row batch_rows = Row{1} << 17U;
constexpr std::size_t largest_offset = std::numeric_limits<std::int32_t>::max();

/// Consecutive rows of one chunk.
struct Stretch {
  const Chunk* chunk;
  Row begin;
  Row size;
};

/// Consecutive rows of one column.
struct Run {
  Decoded source;
  Row begin = 0;
  Row size = 0;

  static Run of_flat(VectorPtr flat) {
    const Row size = flat->size;
    return {.source = {.base = std::move(flat), .indices = {}}, .size = size};
  }

  /// Calls `body(position in the run, row of the base)`.
  template <class Body>
  SHEAF_INLINE void for_each(Body&& body) const {
    const std::size_t count = size;
    if (source.indices) {
      const Row* indices = source.indices.as<Row>() + begin;
      for (std::size_t i = 0; i < count; ++i) body(i, std::size_t{indices[i]});
    } else {
      const std::size_t first = source.constant ? 0 : begin;
      const std::size_t step = source.constant ? 0 : 1;
      for (std::size_t i = 0; i < count; ++i) body(i, first + (i * step));
    }
  }
};

/// What becomes one Arrow array.
struct Column {
  std::span<const Run> runs;
  std::size_t size = 0;
  /// The rows that hold a value, or null if all do. Nothing may be read through the others.
  const std::uint64_t* valid = nullptr;

  [[nodiscard]] bool has_value(std::size_t position) const { return valid == nullptr || test_bit(valid, position); }

  /// Calls `body(position, base, row of the base)`.
  template <class Body>
  SHEAF_INLINE void for_each(Body&& body) const {
    std::size_t first = 0;
    for (const Run& run : runs) {
      const Vector& base = *run.source.base;
      run.for_each([&](std::size_t i, std::size_t row) { body(first + i, base, row); });
      first += run.size;
    }
  }
};

/// The batch has more text or list elements than 32-bit offsets can address.
struct OffsetOverflow {};

/// Writes the offsets and bytes of a utf8 array a run at a time, while the run's views are in the cache.
class TextWriter {
 public:
  TextWriter(std::int32_t* offsets, std::size_t rows) : offsets_(offsets), total_rows_(rows) { offsets[0] = 0; }

  /// `has_value` takes a position in the whole column.
  template <class HasValue>
  void append(const Run& run, HasValue has_value) {
    const auto* views = run.source.base->data<StringView>();
    const std::size_t first = rows_;
    std::size_t bytes = 0;
    run.for_each([&](std::size_t i, std::size_t row) { bytes += has_value(first + i) ? views[row].size() : 0; });
    rows_ += run.size;
    reserve(used_ + bytes);

    char* text = text_.as<char>();
    std::int32_t* __restrict ends = offsets_ + first + 1;
    std::size_t used = used_;
    run.for_each([&](std::size_t i, std::size_t row) {
      if (has_value(first + i)) used += copy(views[row], text + used);
      ends[i] = static_cast<std::int32_t>(used);
    });
    used_ = used;
  }

  [[nodiscard]] const Buffer& text() const { return text_; }

 private:
  /// Short strings take fixed-width stores, which the buffer's padding allows and the next string overwrites.
  static SHEAF_INLINE std::size_t copy(const StringView& view, char* out) {
    constexpr std::size_t word = 16;
    const std::size_t size = view.size();
    if (view.is_inline()) {
      std::memcpy(out, reinterpret_cast<const char*>(&view) + sizeof(std::uint32_t), StringView::inline_capacity);
    } else if (size < word) {
      static_assert(StringView::inline_capacity >= word / 2);
      std::memcpy(out, view.data(), word / 2);
      std::memcpy(out + size - (word / 2), view.data() + size - (word / 2), word / 2);
    } else if (size <= 2 * word) {
      std::memcpy(out, view.data(), word);
      std::memcpy(out + size - word, view.data() + size - word, word);
    } else {
      std::memcpy(out, view.data(), size);
    }
    return size;
  }

  /// Makes room for the rest of the column too, judging by the rows so far.
  void reserve(std::size_t needed) {
    if (needed > largest_offset) throw OffsetOverflow{};
    if (text_ && needed <= capacity_) return;
    constexpr std::size_t largest_guess = std::size_t{16} << 20U;
    const std::size_t rest = needed * (total_rows_ - rows_) / std::max<std::size_t>(rows_, 1);
    const std::size_t margin = rows_ == total_rows_ ? 0 : needed / 4;
    capacity_ = needed + margin + std::min(rest + (rest / 8), std::max(largest_guess, needed));
    Buffer larger = Buffer::of_bytes(capacity_);
    if (used_ != 0) std::memcpy(larger.as<char>(), text_.as<char>(), used_);
    text_ = std::move(larger);
  }

  std::int32_t* offsets_;
  std::size_t total_rows_;
  std::size_t rows_ = 0;
  Buffer text_;
  std::size_t used_ = 0;
  std::size_t capacity_ = 0;
};

/// Arrow's interval of months, days and nanoseconds.
struct Interval {
  Interval() = default;
  explicit Interval(std::int64_t whole_months) : months(static_cast<std::int32_t>(whole_months)) {}
  std::int32_t months = 0;
  std::int32_t days = 0;
  std::int64_t nanoseconds = 0;
};

class BatchWriter {
 public:
  BatchWriter(AnyLayout any_layout, std::shared_ptr<const void> owner) : any_layout_(any_layout) {
    arena_->keep(std::move(owner));
  }

  Owned<ArrowArray> write_batch(std::span<const Field> fields, std::span<const Stretch> stretches) {
    std::size_t size = 0;
    for (const Stretch& stretch : stretches) size += stretch.size;
    Owned<ArrowArray> batch;
    start(*batch, {.runs = {}, .size = size}, 1, fields.size());
    std::vector<Run> runs;
    runs.reserve(stretches.size());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      runs.clear();
      for (const auto& [chunk, begin, count] : stretches) {
        runs.push_back({decode(chunk->columns[i], Selection::range(begin, begin + count)), begin, count});
      }
      write(*batch->children[i], fields[i].type, {.runs = runs, .size = size});
    }
    return batch;
  }

 private:
  void write(ArrowArray& out, const Type& type, Column column) {
    if (type.id() == TypeId::Null) {
      start(out, {.runs = {}, .size = column.size}, 0);
      out.null_count = out.length;
      return;
    }
    column.valid = validity(column);
    if (type.is_loaded_element()) return write_elements(out, type, column);
    if (is_exported_as_text(type.id(), any_layout_)) return write_texts(out, column, &Value::to_string);
    switch (type.id()) {
      case TypeId::Bool:
        return write_bools(out, column);
      case TypeId::Date:
        return write_numbers<std::int32_t>(out, column);
      case TypeId::Int64:
        return write_integers(out, type, column);
      case TypeId::Float64:
        if (type.limits().bits == 16) return write_converted<double, _Float16>(out, column);
        return type.limits().bits == 32 ? write_converted<double, float>(out, column)
                                        : write_numbers<double>(out, column);
      case TypeId::Decimal:
        return write_decimals(out, type, column);
      case TypeId::MonthDuration:
        return write_converted<std::int64_t, Interval>(out, column);
      case TypeId::String:
      case TypeId::Bytes:
        return write_strings(out, column);
      case TypeId::List:
      case TypeId::Map:
        return write_lists(out, type.element(), column);
      case TypeId::Record:
      case TypeId::Path:
        start(out, column, 1, type.fields().size());
        return write_fields(out.children, type, column);
      case TypeId::Any:
        return any_layout_ == AnyLayout::Union ? write_union(out, column) : write_texts(out, column, &Value::to_json);
      default:
        return write_numbers<std::int64_t>(out, column);
    }
  }

  void write_flat(ArrowArray& out, const VectorPtr& flat) {
    const Run run = Run::of_flat(flat);
    write(out, flat->type, {.runs = {&run, 1}, .size = run.size});
  }

  void start(ArrowArray& out, const Column& column, std::size_t buffers, std::size_t children = 0) {
    arena_->attach(out, children);
    out.length = static_cast<std::int64_t>(column.size);
    out.n_buffers = static_cast<std::int64_t>(buffers);
    out.buffers = arena_->zeroed<const void*>(buffers);
    if (column.valid == nullptr) return;
    out.buffers[0] = column.valid;
    out.null_count = out.length;
    for (const std::uint64_t word : std::span(column.valid, bitmap_words(column.size))) {
      out.null_count -= std::popcount(word);
    }
  }

  /// A bitmap of `test(position, base, row)`, with clear bits past its end.
  template <class Test>
  std::uint64_t* pack_bits(const Column& column, Test test) {
    auto* bits = arena_->buffer<std::uint64_t>(bitmap_words(column.size));
    std::uint64_t word = 0;
    column.for_each([&](std::size_t position, const Vector& base, std::size_t row) {
      word |= std::uint64_t{test(position, base, row)} << (position % 64);
      if (position % 64 == 63) bits[position / 64] = std::exchange(word, 0);
    });
    if (column.size % 64 != 0) bits[column.size / 64] = word;
    return bits;
  }

  /// The rows that hold a value both in the column and in its parent.
  const std::uint64_t* validity(const Column& column) {
    if (std::ranges::none_of(column.runs, [](const Run& run) { return run.source.may_have_nulls(); })) {
      return column.valid;
    }
    return pack_bits(column, [&](std::size_t position, const Vector& base, std::size_t row) {
      return column.has_value(position) && !base.is_null(row);
    });
  }

  void write_bools(ArrowArray& out, const Column& column) {
    start(out, column, 2);
    out.buffers[1] = pack_bits(column, [&](std::size_t position, const Vector& base, std::size_t row) {
      return column.has_value(position) && base.data<std::uint8_t>()[row] != 0;
    });
  }

  template <class T>
  void write_numbers(ArrowArray& out, const Column& column) {
    start(out, column, 2);
    if (column.runs.size() == 1 && column.runs[0].source.is_flat() && column.runs[0].source.base->values) {
      const Run& run = column.runs[0];
      arena_->keep(run.source.base);
      out.buffers[1] = run.source.base->data<T>() + run.begin;
      return;
    }
    T* __restrict next = arena_->buffer<T>(column.size);
    out.buffers[1] = next;
    for (const Run& run : column.runs) {
      const T* values = run.source.base->data<T>();
      if (values == nullptr) {  // A vector of type Null.
        std::fill_n(next, run.size, T{});
      } else if (run.source.is_flat()) {
        std::copy_n(values + run.begin, run.size, next);
      } else if (run.source.constant) {
        std::fill_n(next, run.size, values[0]);
      } else {
        run.for_each([&](std::size_t i, std::size_t row) { next[i] = values[row]; });
      }
      next += run.size;
    }
  }

  template <class From, class To>
  void write_converted(ArrowArray& out, const Column& column) {
    start(out, column, 2);
    To* values = arena_->buffer<To>(column.size);
    out.buffers[1] = values;
    column.for_each([&](std::size_t position, const Vector& base, std::size_t row) {
      values[position] = column.has_value(position) ? static_cast<To>(base.data<From>()[row]) : To{};
    });
  }

  void write_integers(ArrowArray& out, const Type& type, const Column& column) {
    const unsigned bits = type.limits().bits;
    if (bits == 0) return write_numbers<std::int64_t>(out, column);
    bool fits = true;
    column.for_each([&, range = range_of_integers(type)](std::size_t position, const Vector& base, std::size_t row) {
      fits &= !column.has_value(position) ||
              (base.data<std::int64_t>()[row] >= range.least && base.data<std::int64_t>()[row] <= range.most);
    });
    check(fits, "an integer is out of range for its column");
    if (bits == 8) return write_converted<std::int64_t, std::uint8_t>(out, column);
    if (bits == 16) return write_converted<std::int64_t, std::uint16_t>(out, column);
    write_converted<std::int64_t, std::uint32_t>(out, column);
  }

  void write_decimals(ArrowArray& out, const Type& type, const Column& column) {
    start(out, column, 2);
    const std::size_t width = arrow_width(type);
    auto* bytes = arena_->buffer<unsigned char>(column.size * width);
    out.buffers[1] = bytes;
    column.for_each([&](std::size_t position, const Vector& base, std::size_t row) {
      const std::span place(bytes + (position * width), width);
      if (column.has_value(position)) return write_arrow_decimal(base.data<StringView>()[row].view(), type, place);
      std::ranges::fill(place, 0);
    });
  }

  void write_strings(ArrowArray& out, const Column& column) {
    start(out, column, 3);
    auto* offsets = arena_->buffer<std::int32_t>(column.size + 1);
    TextWriter writer(offsets, column.size);
    for (const Run& run : column.runs) {
      if (out.null_count == 0) {
        writer.append(run, [](std::size_t) { return true; });
      } else {
        writer.append(run, [valid = column.valid](std::size_t position) { return test_bit(valid, position); });
      }
    }
    arena_->keep(writer.text().owner());
    out.buffers[1] = offsets;
    out.buffers[2] = writer.text() ? writer.text().as<char>() : "";
  }

  void write_lists(ArrowArray& out, const Type& element, const Column& column) {
    start(out, column, 2, 1);
    auto* offsets = arena_->buffer<std::int32_t>(column.size + 1);
    out.buffers[1] = offsets;
    offsets[0] = 0;
    std::size_t total = 0;
    column.for_each([&](std::size_t position, const Vector& base, std::size_t row) {
      if (column.has_value(position)) total += base.data<ListRef>()[row].size;
      offsets[position + 1] = static_cast<std::int32_t>(total);
    });
    if (total > largest_offset) throw OffsetOverflow{};

    const Buffer indices = Buffer::of<Row>(total);
    std::vector<Run> elements;
    for (const Run& run : column.runs) {
      const Vector& base = *run.source.base;
      run.for_each([&](std::size_t i, std::size_t row) {
        Row* next = indices.as<Row>() + offsets[i];
        const auto count = static_cast<Row>(offsets[i + 1] - offsets[i]);
        for (Row k = 0; k < count; ++k) next[k] = base.data<ListRef>()[row].offset + k;
      });
      const auto begin = static_cast<Row>(offsets[0]);
      offsets += run.size;
      const auto end = static_cast<Row>(offsets[0]);
      if (end != begin) elements.push_back({{.base = base.children[0], .indices = indices}, begin, end - begin});
    }
    write(*out.children[0], element, {.runs = elements, .size = total});
  }

  void write_field(ArrowArray& out, const Type& type, std::size_t field, const Column& column) {
    std::vector<Run> runs(column.runs.begin(), column.runs.end());
    for (Run& run : runs) {
      if (run.source.base->type.id() != TypeId::Null) run.source.base = run.source.base->children[field];
    }
    write(out, type.fields()[field].type, {.runs = runs, .size = column.size, .valid = column.valid});
  }

  void write_fields(ArrowArray** out, const Type& type, const Column& column) {
    for (std::size_t i = 0; i < visible_fields(type).size(); ++i) write_field(*out[i], type, i, column);
  }

  void write_elements(ArrowArray& out, const Type& type, const Column& column) {
    const std::size_t children = element_header_children + visible_fields(type).size();
    start(out, column, 1, children + (may_be_undirected(type) ? 1 : 0));
    if (may_be_undirected(type)) {
      start(*out.children[children], column, 2);
      out.children[children]->buffers[1] = pack_bits(column, [&](std::size_t at, const Vector& base, std::size_t row) {
        return column.has_value(at) && type.kinds()[table_of(base.data<ElementId>()[row])].undirected;
      });
    }
    write_numbers<std::int64_t>(*out.children[0], column);
    write_fields(out.children + element_header_children, type, column);
    if (has_own_labels(type)) return write_field(*out.children[1], type, type.fields().size() - 1, column);

    const Type labels_type = Type::list(TypeId::String);
    VectorBuilder labels_by_table(labels_type);
    for (const ElementKind& kind : type.kinds()) labels_by_table.append(List(kind.labels.begin(), kind.labels.end()));
    const Buffer tables = Buffer::of<Row>(column.size);
    const auto* ids = static_cast<const ElementId*>(out.children[0]->buffers[1]);
    for (std::size_t i = 0; i < column.size; ++i) tables.as<Row>()[i] = column.has_value(i) ? table_of(ids[i]) : 0;
    const Run labels{{.base = labels_by_table.finish(), .indices = tables}, 0, static_cast<Row>(column.size)};
    write_lists(*out.children[1], TypeId::String, {.runs = {&labels, 1}, .size = column.size, .valid = column.valid});
  }

  void write_union(ArrowArray& out, const Column& column) {
    start(out, {.runs = {}, .size = column.size}, 2, any_members.size());
    auto* codes = arena_->buffer<std::int8_t>(column.size);
    auto* offsets = arena_->buffer<std::int32_t>(column.size);
    out.buffers[0] = codes;
    out.buffers[1] = offsets;
    std::vector<VectorBuilder> members;
    members.reserve(any_members.size());
    for (const UnionMember& member : any_members) members.emplace_back(member.type);
    constexpr std::size_t json = any_members.size() - 1;
    column.for_each([&](std::size_t position, const Vector& base, std::size_t row) {
      const Value value = column.has_value(position) ? value_at(base, static_cast<Row>(row)) : Value();
      const auto* member = std::ranges::find(any_members, value.type_id(), &UnionMember::type);
      const std::size_t code = std::min(static_cast<std::size_t>(member - any_members.begin()), json);
      codes[position] = static_cast<std::int8_t>(code);
      offsets[position] = static_cast<std::int32_t>(members[code].size());
      members[code].append(code == json ? Value(value.to_json()) : value);
    });
    for (std::size_t code = 0; code < members.size(); ++code) write_flat(*out.children[code], members[code].finish());
  }

  void write_texts(ArrowArray& out, const Column& column, std::string (Value::*spell)() const) {
    VectorBuilder texts(TypeId::String);
    column.for_each([&](std::size_t position, const Vector& base, std::size_t row) {
      texts.append(column.has_value(position) ? Value((value_at(base, static_cast<Row>(row)).*spell)()) : Value());
    });
    write_flat(out, texts.finish());
  }

  AnyLayout any_layout_;
  ExportArena::Handle arena_ = ExportArena::create();
};

class BatchStream {
 public:
  BatchStream(std::span<const Field> fields, AnyLayout any_layout)
      : fields_(fields.begin(), fields.end()), any_layout_(any_layout) {}

  void convert(std::span<const Chunk> chunks, Scheduler* scheduler, const std::shared_ptr<const void>& owner) {
    std::vector<Stretch> stretches;
    std::vector<std::size_t> starts;  // The first stretch of each batch.
    std::size_t rows = batch_rows;
    for (const Chunk& chunk : chunks) {
      for (Row begin = 0; begin < chunk.size; begin += stretches.back().size) {
        const Row size = std::min(batch_rows, chunk.size - begin);
        if (rows + size > batch_rows) {
          starts.push_back(stretches.size());
          rows = 0;
        }
        stretches.push_back({&chunk, begin, size});
        rows += size;
      }
    }
    groups_.resize(starts.size());
    const auto convert_group = [&](std::size_t index, unsigned /*lane*/) {
      const std::size_t end = index + 1 < starts.size() ? starts[index + 1] : stretches.size();
      add_batches(groups_[index], std::span(stretches).subspan(starts[index], end - starts[index]), owner);
    };
    if (scheduler != nullptr && starts.size() > 1) return scheduler->parallel_for(starts.size(), convert_group);
    for (std::size_t i = 0; i < starts.size(); ++i) convert_group(i, 0);
  }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) noexcept {
    try {
      export_arrow_schema(of(stream).fields_, of(stream).any_layout_, out);
      return 0;
    } catch (const std::exception&) {
      return ENOMEM;
    }
  }
  static int get_next(ArrowArrayStream* stream, ArrowArray* out) noexcept {
    BatchStream& self = of(stream);
    *out = {};
    if (self.group_ == self.groups_.size()) return 0;
    self.groups_[self.group_][self.batch_].move_to(out);
    if (++self.batch_ == self.groups_[self.group_].size()) {
      self.batch_ = 0;
      ++self.group_;
    }
    return 0;
  }
  static const char* get_last_error(ArrowArrayStream* /*stream*/) noexcept { return "out of memory"; }
  static void release(ArrowArrayStream* stream) noexcept {
    delete &of(stream);
    stream->release = nullptr;
  }

 private:
  /// One batch, or more if its offsets would overflow.
  using Group = std::vector<Owned<ArrowArray>>;

  static BatchStream& of(ArrowArrayStream* stream) { return *static_cast<BatchStream*>(stream->private_data); }

  void add_batches(Group& group, std::span<const Stretch> stretches, const std::shared_ptr<const void>& owner) const {
    try {
      group.push_back(BatchWriter(any_layout_, owner).write_batch(fields_, stretches));
    } catch (const OffsetOverflow&) {
      std::array<Stretch, 2> halves{};
      if (stretches.size() == 1) {
        const auto [chunk, begin, size] = stretches[0];
        if (size == 1) throw Error(status::limit_exceeded, "a value of 2 GB or more does not fit an Arrow array");
        halves = {{{chunk, begin, size / 2}, {chunk, begin + (size / 2), size - (size / 2)}}};
        stretches = halves;
      }
      add_batches(group, stretches.first(stretches.size() / 2), owner);
      add_batches(group, stretches.subspan(stretches.size() / 2), owner);
    }
  }

  std::vector<Field> fields_;
  AnyLayout any_layout_;
  std::vector<Group> groups_;
  std::size_t group_ = 0;
  std::size_t batch_ = 0;
};

}  // namespace

void export_arrow(std::span<const Field> fields, std::span<const Chunk> chunks, Scheduler* scheduler,
                  const std::shared_ptr<const void>& owner, ArrowArrayStream* out, AnyLayout any_layout) {
  auto stream = std::make_unique<BatchStream>(fields, any_layout);
  stream->convert(chunks, scheduler, owner);
  *out = {.get_schema = BatchStream::get_schema,
          .get_next = BatchStream::get_next,
          .get_last_error = BatchStream::get_last_error,
          .release = BatchStream::release,
          .private_data = stream.release()};
}

}  // namespace sheaf
