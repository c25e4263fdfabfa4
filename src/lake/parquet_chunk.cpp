#include "lake/parquet_chunk.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "lake/parquet_leaf.h"
#include "vector/arrow_import.h"
#include "vector/builder.h"

namespace sheaf::lake {
namespace {

struct HeldBytes {
  std::string_view view;
  Buffer owner;
};

struct StoredBytes : Cached {
  Buffer all;
};

struct Dictionary : Cached {
  std::optional<Row> size;  ///< Absent if the chunk has none.
  Words words;              ///< The values, or their rows in shared `entries`.
  VectorPtr entries;
  bool shares_entries = false;
};

SHEAF_VECTORIZED std::uint32_t largest_of(const std::uint32_t* numbers, std::size_t count) {
  std::uint32_t largest = 0;
  for (std::size_t i = 0; i < count; ++i) largest = numbers[i] > largest ? numbers[i] : largest;
  return largest;
}

Words narrow_indexes(const std::uint32_t* indexes, std::size_t count, Row entries, std::size_t room) {
  Words words = Words::between(0, entries - 1, room);
  if (words.width == 0) return words;
  dispatch_width(words.width, [&]<class T>(T /*tag*/) {
    std::transform(indexes, indexes + count, words.distances.as<T>(),
                   [](std::uint32_t index) { return static_cast<T>(index); });
  });
  return words;
}

/// A column that is not nested, of which any page can be decoded by itself.
class FlatChunk final : public ColumnChunk {
 public:
  FlatChunk(const FileField& field, std::shared_ptr<const LeafDecoder> decoder, std::size_t group, RowRange rows,
            const ParquetChunk& chunk)
      : ColumnChunk(rows, decoder->bounds(chunk.bounds)),
        field_(field),
        decoder_(std::move(decoder)),
        group_(group),
        offset_(chunk.offset),
        size_(chunk.size),
        codec_(chunk.codec) {}

  std::span<const Block> page_blocks() override {
    return page_blocks_.get([&] {
      std::vector<EncodedBounds> encoded = field_.file.page_bounds(group_, field_.index);
      // To walk the pages of a remote file is to fetch them.
      if (encoded.empty() && field_.file.is_remote()) return std::vector{block()};
      const std::vector<Slot>& slots = pages();
      if (encoded.size() != slots.size() || has_empty_pages_) {
        encoded.clear();
        for (const PagePlace& place : data_) encoded.push_back(place.header.bounds);
      }
      std::vector<Block> blocks;
      for (std::size_t page = 0; page < slots.size(); ++page) {
        ValueBounds bounds = decoder_->bounds(encoded[page]);
        // NaN spoils the bounds of floats in ways that only the chunk's own show.
        const bool is_trusted = !block().bounds.min.is_null() && !block().bounds.max.is_null();
        if (!is_trusted || bounds.min.is_null()) bounds.min = block().bounds.min;
        if (!is_trusted || bounds.max.is_null()) bounds.max = block().bounds.max;
        if (block().bounds.nulls == 0U) bounds.nulls = 0;
        blocks.push_back({slots[page].rows, std::move(bounds)});
      }
      return blocks;
    });
  }

  std::optional<Row> distinct_values() override {
    if (field_.file.is_remote()) return std::nullopt;
    // Writers give up on a dictionary that grows much past this.
    constexpr std::uint32_t surely_whole = 256U << 10U;
    std::optional<Row> distinct;
    try {
      Window window;
      const PageHeader header = header_at(0, window).header;
      const Row rows = block().rows.size();
      if (header.kind != PageHeader::Kind::Dictionary) return distinct;
      distinct = std::min(rows, header.plain_bytes < surely_whole ? header.values : std::max(header.values, rows / 2));
    } catch (const Damage&) {
      distinct.reset();  // It is for a read to report.
    }
    return distinct;
  }

 private:
  struct PagePlace {
    std::uint64_t offset = 0;  ///< In the chunk, past the header.
    PageHeader header;
  };
  struct Window {
    std::uint64_t offset = 0;
    HeldBytes bytes;
  };

  /// One request for the chunk beats one for each header and page.
  [[nodiscard]] bool is_fetched_whole() const {
    constexpr std::size_t most = std::size_t{64} << 20U;
    constexpr std::size_t share_of_budget = 16;
    const MemoryBudget* budget = MemoryBudget::current();
    return field_.file.is_remote() &&
           size_ <= std::min(most, budget != nullptr ? budget->limit() / share_of_budget : most);
  }

  [[nodiscard]] Buffer read_file(std::uint64_t offset, std::size_t count) const {
    Buffer bytes = Buffer::of_bytes(count);
    field_.file.read(offset_ + offset, count, bytes.as<char>());
    field_.counters.bytes_read += count;
    return bytes;
  }

  HeldBytes read(std::uint64_t offset, std::size_t count) {
    if (offset > size_ || count > size_ - offset) throw Damage{"a page reaches past its column"};
    if (!is_fetched_whole()) {
      const Buffer bytes = read_file(offset, count);
      return {{bytes.as<char>(), count}, bytes};
    }
    const CachedPtr cached = field_.pages.fetch(stored(), [&] {
      auto whole = std::make_shared<StoredBytes>();
      whole->all = read_file(0, size_);
      whole->bytes = size_;
      return whole;
    });
    const Buffer& all = static_cast<const StoredBytes&>(*cached).all;
    return {{all.as<char>() + offset, count}, all};
  }

  /// A header does not tell its length, so more is read until it is whole.
  PagePlace header_at(std::uint64_t offset, Window& window) {
    constexpr std::size_t longest = std::size_t{16} << 20U;
    if (offset >= size_) throw Damage{"it has fewer rows than the footer says"};
    for (std::size_t wanted = 512;; wanted *= 8) {
      const std::uint64_t window_end = window.offset + window.bytes.view.size();
      if (offset < window_end) {
        try {
          ByteCursor in(window.bytes.view.substr(offset - window.offset));
          PageHeader header = read_page_header(in);
          return {window_end - in.rest().size(), std::move(header)};
        } catch (const Damage& damage) {
          if (damage.problem != cut_short || window_end == size_ || wanted > longest) throw;
        }
      }
      window = {offset, read(offset, std::min<std::uint64_t>(wanted, size_ - offset))};
    }
  }

  std::vector<RowRange> find_pages() override {
    std::vector<RowRange> ranges;
    field_.explain_failure([&] {
      data_.clear();
      dictionary_.reset();
      Window window;
      std::uint64_t offset = 0;
      for (Row row = block().rows.begin; row < block().rows.end;) {
        PagePlace place = header_at(offset, window);
        const PageHeader& header = place.header;
        offset = place.offset + header.stored_bytes;
        if (header.kind == PageHeader::Kind::Other) continue;
        if (header.kind == PageHeader::Kind::Dictionary) {
          if (dictionary_) throw Damage{"it has two dictionaries"};
          dictionary_ = std::move(place);
        } else if (header.values == 0) {
          has_empty_pages_ = true;
        } else {
          if (header.values > block().rows.end - row) throw Damage{"it has more rows than the footer says"};
          ranges.push_back({row, row + header.values});
          row += header.values;
          data_.push_back(std::move(place));
        }
      }
    });
    return ranges;
  }

  HeldBytes read_page(const PagePlace& place) {
    HeldBytes stored = read(place.offset, place.header.stored_bytes);
    if (place.header.checksum &&
        crc32_z(0, reinterpret_cast<const Bytef*>(stored.view.data()), stored.view.size()) != *place.header.checksum) {
      throw Damage{"a page does not match its checksum"};
    }
    field_.counters.bytes_decoded += place.header.plain_bytes;
    return stored;
  }

  [[nodiscard]] HeldBytes inflate(HeldBytes stored, std::size_t plain_bytes) const {
    if (codec_ == ParquetChunk::uncompressed) return stored;
    const Buffer plain = Buffer::of_bytes(plain_bytes);
    if (plain_bytes != 0 && !decompress(codec_, stored.view, {plain.as<char>(), plain_bytes})) {
      throw Damage{"a page cannot be decompressed"};
    }
    return {{plain.as<char>(), plain_bytes}, plain};
  }

  CachedPtr prepare() override {
    auto dictionary = std::make_shared<Dictionary>();
    if (!dictionary_) return dictionary;
    field_.explain_failure([&] {
      const PageHeader& header = dictionary_->header;
      if (header.encoding != PageEncoding::Plain && header.encoding != PageEncoding::PlainDictionary) {
        throw Damage{"its dictionary has an unknown encoding"};
      }
      const HeldBytes plain = inflate(read_page(*dictionary_), header.plain_bytes);
      const Row size = header.values;
      if (size / 8 > plain.view.size()) throw Damage{cut_short};
      dictionary->size = size;
      if (decoder_->makes_words()) {
        dictionary->words = decoder_->words(plain.view, PageEncoding::Plain, size, size);
        dictionary->bytes = size * dictionary->words.width;
        return;
      }
      dictionary->entries = decoder_->texts(plain.view, plain.owner, PageEncoding::Plain, size, size);
      dictionary->bytes = plain.view.size() + (size * sizeof(StringView));
      share(*dictionary);
    });
    return dictionary;
  }

  void share(Dictionary& dictionary) {
    constexpr Row small_table = 16384;
    constexpr Row repeats = 4;
    constexpr Row few = 64;
    const Row size = dictionary.entries->size;
    if (field_.pages.rows() > small_table && size > std::max(few, block().rows.size() / repeats)) return;
    if (!std::ranges::all_of(data_, [](const PagePlace& place) { return is_indexes(place.header.encoding); })) return;
    if (auto joined = field_.pages.dictionary().join(*dictionary.entries)) {
      dictionary.entries = std::move(joined->entries);
      dictionary.words = std::move(joined->codes);
      dictionary.shares_entries = true;
      dictionary.bytes = size * dictionary.words.width;
    }
  }

  static bool is_indexes(PageEncoding encoding) {
    return encoding == PageEncoding::RleDictionary || encoding == PageEncoding::PlainDictionary;
  }

  /// Leaves `body` at the values.
  Presence split_page(const PageHeader& header, HeldBytes& body) const {
    std::string_view levels;
    PageEncoding encoding = PageEncoding::Rle;
    if (header.kind == PageHeader::Kind::DataV2) {
      ByteCursor in(body.view);
      in.take(header.repetition_bytes);
      levels = in.take(header.definition_bytes);
      const std::size_t level_bytes = body.view.size() - in.rest().size();
      if (level_bytes > header.plain_bytes) throw Damage{cut_short};
      Presence presence = presence_of(levels, encoding, header.values);
      body.view = in.rest();
      if (header.is_compressed) body = inflate(std::move(body), header.plain_bytes - level_bytes);
      return presence;
    }
    body = inflate(std::move(body), header.plain_bytes);
    if (decoder_->is_optional()) {
      ByteCursor in(body.view);
      encoding = header.level_encoding;
      if (encoding != PageEncoding::Rle && encoding != PageEncoding::BitPacked) {
        throw Damage{"definition levels have an unknown encoding"};
      }
      levels = encoding == PageEncoding::Rle ? in.take_sized() : in.take((header.values + 7) / 8);
      body.view = in.rest();
    }
    return presence_of(levels, encoding, header.values);
  }

  [[nodiscard]] Presence presence_of(std::string_view levels, PageEncoding encoding, Row rows) const {
    return decoder_->is_optional() ? decode_presence(levels, encoding, rows) : Presence{.count = rows};
  }

  static void look_up(std::string_view bytes, std::size_t count, const Dictionary& dictionary, Page& page) {
    if (!dictionary.size) throw Damage{"a page needs a dictionary that is not there"};
    page.entries = dictionary.entries;
    page.shares_entries = dictionary.shares_entries;
    if (count == 0) {
      page.words = Words::between(0, 0, 0);
      return;
    }
    ByteCursor in(bytes);
    const unsigned width = in.byte();
    const Buffer numbers = decode_runs(in.rest(), width, count);
    const auto* indexes = numbers.as<std::uint32_t>();
    if (largest_of(indexes, count) >= *dictionary.size) throw Damage{"an index is outside the dictionary"};
    page.words = dictionary.words.distances ? look_up_words(dictionary.words, indexes, count, page.rows.size())
                                            : narrow_indexes(indexes, count, *dictionary.size, page.rows.size());
  }

  PagePtr decode(std::size_t index, const Cached& prepared) override {
    auto page = std::make_shared<Page>();
    page->rows = pages()[index].rows;
    field_.explain_failure([&] {
      const PageHeader& header = data_[index].header;
      const Row rows = header.values;
      HeldBytes body = read_page(data_[index]);
      const auto [validity, present] = split_page(header, body);
      page->validity = validity;
      std::size_t entry_bytes = 0;
      if (is_indexes(header.encoding)) {
        look_up(body.view, present, static_cast<const Dictionary&>(prepared), *page);
        if (page->entries && !page->shares_entries) entry_bytes = prepared.bytes / coded_pages();
      } else if (decoder_->makes_words()) {
        page->words = decoder_->words(body.view, header.encoding, present, rows);
      } else {
        const MutableVectorPtr texts = decoder_->texts(body.view, body.owner, header.encoding, present, rows);
        if (validity)
          spread_items(texts->data<void>(), sizeof(StringView), present, validity.as<std::uint64_t>(), rows);
        texts->size = rows;
        entry_bytes = header.encoding == PageEncoding::Plain && !texts->heap.empty()
                          ? (rows * sizeof(StringView)) + body.view.size()
                          : vector_bytes(*texts);
        page->entries = texts;
      }
      if (validity) {
        spread_items(page->words.distances.as<void>(), page->words.width, present, validity.as<std::uint64_t>(), rows);
      }
      page->count_bytes(entry_bytes);
    });
    field_.counters.rows_decoded += page->rows.size();
    return page;
  }

  [[nodiscard]] std::size_t coded_pages() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(data_, [](const PagePlace& place) { return is_indexes(place.header.encoding); }));
  }

  FileField field_;
  std::shared_ptr<const LeafDecoder> decoder_;
  std::size_t group_;
  std::uint64_t offset_;
  std::uint64_t size_;
  int codec_;
  // Set along with the pages.
  std::vector<PagePlace> data_;
  std::optional<PagePlace> dictionary_;
  bool has_empty_pages_ = false;
  Lazy<std::vector<Block>> page_blocks_;
};

class ConstantChunk final : public ColumnChunk {
 public:
  ConstantChunk(PagedColumn& column, Value value, RowRange rows)
      : ColumnChunk(rows, bounds_of(value, rows)), column_(column), value_(std::move(value)) {}

  std::optional<Row> distinct_values() override { return 1; }

 private:
  static ValueBounds bounds_of(const Value& value, RowRange rows) {
    if (value.is_null()) return {.nulls = rows.size(), .may_have_nan = false};
    const bool is_nan = value.type_id() == TypeId::Float64 && std::isnan(value.as<double>());
    if (is_nan || value.type_id() >= TypeId::List) return {.nulls = 0};
    return {.min = value, .max = value, .nulls = 0, .may_have_nan = false};
  }

  std::vector<RowRange> find_pages() override { return {block().rows}; }
  CachedPtr prepare() override { return std::make_shared<Cached>(); }

  PagePtr decode(std::size_t /*page*/, const Cached& /*prepared*/) override {
    VectorBuilder builder(column_.type());
    builder.append(value_);
    const std::shared_ptr<Page> page = constant_page(builder.finish(), block().rows);
    if (page_kind(column_.type()) != PageKind::Texts) return page;
    Vector texts = *page->entries;
    texts.size = value_.is_null() ? 0 : 1;
    if (auto joined = column_.dictionary().join(texts)) {
      page->entries = std::move(joined->entries);
      page->words = std::move(joined->codes);
      page->shares_entries = true;
    }
    return page;
  }

  PagedColumn& column_;
  Value value_;
};

}  // namespace

void FileField::explain_failure(const std::function<void()>& body) const {
  try {
    body();
  } catch (const Damage& damage) {
    throw Error(status::data_exception,
                fmt::format("cannot read '{}' as Parquet, column '{}': {}", file.path(), column.name, damage.problem));
  } catch (const BadValue& bad) {
    throw Error(bad.gqlstatus, fmt::format("'{}', column '{}': {}", file.path(), column.name, bad.problem),
                std::nullopt, bad.hint);
  }
}

Chunks field_chunks(const FileField& field, Row first_row) {
  std::shared_ptr<const LeafDecoder> decoder;
  const std::optional<ParquetLeaf> leaf = field.file.flat_leaf(field.index);
  if (auto made = leaf ? LeafDecoder::create(*leaf, field.schema, field.column.type) : std::nullopt) {
    decoder = std::make_shared<const LeafDecoder>(*std::move(made));
  }
  Chunks chunks;
  const std::span<const std::uint64_t> groups = field.file.row_groups();
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const RowRange rows{first_row, first_row + static_cast<Row>(groups[group])};
    first_row = rows.end;
    if (rows.size() == 0) continue;
    if (decoder) {
      chunks.push_back(std::make_unique<FlatChunk>(field, decoder, group, rows, field.file.chunk(group, field.index)));
    } else {
      const auto nulls = leaf ? field.file.chunk(group, field.index).bounds.nulls : std::nullopt;
      chunks.push_back(arrow_chunk(field, group, rows, {.nulls = nulls}));
    }
    if (chunks.size() > 1) chunks[chunks.size() - 2]->precede(*chunks.back());
  }
  return chunks;
}

std::unique_ptr<ColumnChunk> constant_chunk(PagedColumn& column, Value value, RowRange rows) {
  return std::make_unique<ConstantChunk>(column, std::move(value), rows);
}

}  // namespace sheaf::lake
