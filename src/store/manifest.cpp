#include "store/manifest.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <bit>
#include <cstring>

#include "store/byte_codec.h"

// docs/storage.md describes the format. Each structure lists its fields once, in a `fields` function that both the
// encoder and the decoder run.

namespace sheaf {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "SHEAFDB\n";

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// `T` is `Structure`, const for the encoder.
template <class T, class Structure>
concept Is = std::same_as<std::remove_const_t<T>, Structure>;

// clang-format off
void fields(auto& io, Is<PropertyType> auto& x) { io(x.name, x.type, x.not_null, x.default_value); }
void fields(auto& io, Is<NodeType> auto& x) { io(x.labels, x.properties, x.primary_key, x.key_labels); }
void fields(auto& io, Is<EdgeType> auto& x) {
  io(x.labels, x.properties, x.source, x.destination, x.undirected, x.key_labels);
}
void fields(auto& io, Is<GraphType> auto& x) { io(x.nodes, x.edges); }

void fields(auto& io, Is<ColumnStatistics> auto& x) { io(x.nulls, x.distinct, x.min, x.max); }
void fields(auto& io, Is<DegreeStatistics> auto& x) { io(x.connected, x.max, x.sum_of_squares); }
void fields(auto& io, Is<PropertyColumn> auto& x) {
  io(x.name, x.type, x.statistics, x.not_null, x.default_value, x.is_label);
}
void fields(auto& io, Is<IndexDescription> auto& x) { io(x.name, x.columns, x.unique); }
void fields(auto& io, Is<NodeTable> auto& x) { io(x.labels, x.columns, x.rows, x.holes, x.indexes, x.key); }
void fields(auto& io, Is<EdgeTable> auto& x) {
  io(x.labels, x.columns, x.rows, x.holes, x.indexes, x.undirected, x.source, x.destination, x.self_loops,
     x.out_degrees, x.in_degrees);
}
void fields(auto& io, Is<IndexDefinition> auto& x) { io(x.name, x.kind, x.label, x.properties, x.unique); }
void fields(auto& io, Is<GraphSchema> auto& x) { io(x.closed, x.nodes, x.edges, x.indexes); }

void fields(auto& io, Is<PackedIntegers> auto& x) { io(x.base, x.width, x.data); }
void fields(auto& io, Is<StoredColumn> auto& x) {
  io(x.type, x.layout, x.ascii, x.rows, x.validity, x.values, x.text, x.children);
}
void fields(auto& io, Is<KeyIndex> auto& x) {
  io(x.seed, x.first_word, x.rows, x.partitions, x.buckets_per_partition, x.buckets);
}
void fields(auto& io, Is<StoredAdjacency> auto& x) { io(x.offsets, x.neighbors, x.edges); }
void fields(auto& io, Is<StoredIndex> auto& x) { io(x.regions); }
void fields(auto& io, Is<StoredNodes> auto& x) { io(x.columns, x.holes, x.indexes, x.index, x.id_space); }
void fields(auto& io, Is<StoredEdges> auto& x) { io(x.columns, x.holes, x.indexes, x.forward, x.backward, x.positions); }
void fields(auto& io, Is<GraphData> auto& x) { io(x.stamp, x.schema, x.nodes, x.edges); }

void fields(auto& io, Is<EndPointSpec> auto& x) { io(x.labels, x.columns); }
void fields(auto& io, Is<PropertySpec> auto& x) { io(x.column, x.property); }
void fields(auto& io, Is<CopySpec> auto& x) {
  io(x.edges, x.labels, x.key, x.source, x.destination, x.properties, x.undirected);
}
void fields(auto& io, Is<Record::value_type> auto& x) { io(x.first, x.second); }
void fields(auto& io, Is<VirtualTable> auto& x) { io(x.spec, x.locations, x.options.stored, x.stream_name); }
void fields(auto& io, Is<R2rmlSource> auto& x) { io(x.mapping, x.tables, x.options.stored); }
void fields(auto& io, Is<VirtualDefinition> auto& x) { io(x.tables, x.r2rml, x.keep_min); }

void fields(auto& io, Is<Manifest> auto& x) { io(x.version, x.log, x.graphs, x.graph_types, x.schemas); }
// clang-format on

class Encoder {
 public:
  void operator()(const auto&... items) { (put(items), ...); }
  EncodedManifest result{.bytes = std::string(magic)};

 private:
  template <class T>
  void put(const T& item) {
    if constexpr (Number<T>) {
      result.bytes.append(reinterpret_cast<const char*>(&item), sizeof item);
    } else if constexpr (std::ranges::range<T>) {
      put(static_cast<std::uint32_t>(item.size()));
      for (const auto& element : item) put(element);
    } else {
      fields(*this, item);
    }
  }
  template <class T>
  void put(const std::pair<const std::string, T>& entry) {
    (*this)(entry.first, entry.second);
  }
  template <class T>
  void put(const std::shared_ptr<const T>& pointer) {
    put(*pointer);
  }
  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  void put(const StoredGraph& graph) { put(graph.data()); }

  void put(const RegionPtr& region) {
    if (!region) return put(std::uint64_t{0});
    result.regions.push_back(region);
    (*this)(region->segment().id, region->segment().size, region->offset(), region->size());
  }

  void put(const Type& type) {
    std::string bytes;
    ByteWriter(bytes).type(type);
    put(bytes);
  }

  void put(const Value& value) {
    std::string bytes;
    ByteWriter(bytes).value(value);
    put(bytes);
  }
};

class Decoder {
 public:
  Decoder(std::string_view bytes, const std::string& path, const std::string& directory)
      : rest_(bytes), path_(path), directory_(directory) {}

  void operator()(auto&... items) { (get(items), ...); }
  template <class T>
  T next() {
    T item{};
    get(item);
    return item;
  }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  const char* take(std::size_t bytes) {
    if (bytes > rest_.size()) throw_damaged(path_, "it ends too early");
    return std::exchange(rest_, rest_.substr(bytes)).data();
  }

  template <class T>
  void get(T& item) {
    if constexpr (Number<T>) {
      std::memcpy(&item, take(sizeof item), sizeof item);
    } else if constexpr (std::ranges::range<T>) {
      for (auto count = next<std::uint32_t>(); count > 0; --count) {
        item.insert(item.end(), next<typename T::value_type>());
      }
    } else {
      fields(*this, item);
    }
  }
  template <class T>
  void get(std::map<std::string, T, std::less<>>& map) {
    for (auto count = next<std::uint32_t>(); count > 0; --count) get(map[next<std::string>()]);
  }
  template <class T>
  void get(std::shared_ptr<const T>& pointer) {
    auto item = std::make_shared<T>();
    get(*item);
    pointer = std::move(item);
  }
  template <class T>
  void get(std::optional<T>& item) {
    if (next<bool>()) item = next<T>();
  }
  void get(std::shared_ptr<const StoredGraph>& graph) { graph = std::make_shared<StoredGraph>(next<GraphData>()); }

  void get(RegionPtr& region) {
    const auto id = next<std::uint64_t>();
    if (id == 0) return;
    const auto segment_size = next<std::uint64_t>();
    const auto offset = next<std::uint64_t>();
    const auto size = next<std::uint64_t>();
    if (size > segment_size || offset > segment_size || offset + Region::stored_size(size) > segment_size) {
      throw_damaged(path_, "a region lies outside its segment");
    }
    std::shared_ptr<const Segment>& segment = segments_[id];
    if (!segment) segment = Segment::open(directory_, id, segment_size);
    region = std::make_shared<Region>(segment, offset, size);
  }

  void get(bool& flag) { flag = next<std::uint8_t>() != 0; }
  void get(Type& type) { type = ByteReader(next<std::string>()).type(); }
  void get(Value& value) { value = ByteReader(next<std::string>()).value(); }

  std::string_view rest_;
  const std::string& path_;
  const std::string& directory_;
  std::map<std::uint64_t, std::shared_ptr<const Segment>> segments_;
};

std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string encode_parts(const auto&... parts) {
  Encoder encoder;
  encoder(parts...);
  return encoder.result.bytes.substr(magic.size());
}

void decode_parts(std::string_view bytes, auto&... parts) {
  const std::string nowhere;
  Decoder decoder(bytes, nowhere, nowhere);
  decoder(parts...);
  if (!decoder.at_end()) throw_damaged(nowhere, "it goes on past its end");
}

}  // namespace

std::string encode_declarations(const Manifest& manifest) {
  return encode_parts(manifest.graph_types, manifest.schemas, manifest.virtual_graphs, manifest.procedures);
}

Manifest decode_declarations(std::string_view bytes) {
  Manifest manifest;
  decode_parts(bytes, manifest.graph_types, manifest.schemas, manifest.virtual_graphs, manifest.procedures);
  return manifest;
}

std::string encode_schema(const GraphSchema& schema) { return encode_parts(schema); }

GraphSchema decode_schema(std::string_view bytes) {
  GraphSchema schema;
  decode_parts(bytes, schema);
  return schema;
}

EncodedManifest encode_manifest(const Manifest& manifest) {
  Encoder encoder;
  encoder(Manifest::format_version, manifest);
  if (!manifest.virtual_graphs.empty() || !manifest.procedures.empty()) encoder(manifest.virtual_graphs);
  if (!manifest.procedures.empty()) encoder(manifest.procedures);
  encoder(checksum(encoder.result.bytes));
  return std::move(encoder.result);
}

Manifest decode_manifest(const File& file, const std::string& directory) {
  const std::string bytes = file.read_all();
  if (!bytes.starts_with(magic) || bytes.size() < magic.size() + sizeof(std::uint64_t)) {
    throw_damaged(file.path(), "it does not start as a Sheaf manifest does");
  }
  const std::string_view covered = std::string_view(bytes).substr(0, bytes.size() - sizeof(std::uint64_t));
  std::uint64_t stored = 0;
  std::memcpy(&stored, bytes.data() + covered.size(), sizeof stored);
  if (stored != checksum(covered)) throw_damaged(file.path(), "it does not match its checksum");

  Decoder decoder(covered.substr(magic.size()), file.path(), directory);
  if (const auto format = decoder.next<std::uint32_t>(); format != Manifest::format_version) {
    throw Error(status::not_supported,
                fmt::format("'{}' has format version {}, and this version of Sheaf reads only {}", file.path(), format,
                            Manifest::format_version),
                std::nullopt,
                format > Manifest::format_version ? "open the database with a newer version of Sheaf"
                                                  : "load the data again, into a new database");
  }
  auto manifest = decoder.next<Manifest>();
  if (!decoder.at_end()) decoder(manifest.virtual_graphs);
  if (!decoder.at_end()) decoder(manifest.procedures);
  if (!decoder.at_end()) throw_damaged(file.path(), "it goes on past its end");
  return manifest;
}

}  // namespace sheaf
