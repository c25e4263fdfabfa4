#include "lake/iceberg/avro.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>

#include "lake/iceberg/inflate.h"
#include "lake/iceberg/json.h"
#include "vector/exact_value.h"

namespace sheaf::lake::iceberg {
namespace {

using Kind = AvroType::Kind;

constexpr unsigned deepest = 64;
constexpr std::size_t marker_bytes = 16;

[[noreturn]] void damaged(std::string_view problem) { throw Malformed{fmt::format("its Avro data {}", problem)}; }

class Schema {
 public:
  explicit Schema(std::string_view text) {
    constexpr auto primitives = std::to_array<std::pair<const char*, Kind>>({{"null", Kind::Null},
                                                                             {"boolean", Kind::Boolean},
                                                                             {"int", Kind::Integer},
                                                                             {"long", Kind::Integer},
                                                                             {"float", Kind::Float},
                                                                             {"double", Kind::Double},
                                                                             {"bytes", Kind::Bytes},
                                                                             {"string", Kind::String}});
    for (const auto& [name, kind] : primitives) named_[name] = &add(kind);
    root_ = parse(Json::parse(text), "", 0);
  }

  [[nodiscard]] const AvroType& root() const { return *root_; }

 private:
  AvroType& add(Kind kind) { return types_.emplace_back(kind); }

  /// `space` is empty, or ends in a dot.
  const AvroType* parse(const Json& json, const std::string& space, unsigned depth) {
    if (depth > deepest) damaged("nests too deeply");
    if (json.is_text()) return find(json.text(), space);
    if (json.is_list()) {
      AvroType& type = add(Kind::Union);
      for (const Json& branch : json.items()) type.members.push_back({parse(branch, space, depth + 1)});
      return &type;
    }
    if (!json["type"].is_text() && json["type"]) return parse(json["type"], space, depth + 1);
    const std::string kind = json["type"].text();
    if (kind == "array" || kind == "map") {
      AvroType& type = add(kind == "map" ? Kind::Map : Kind::Array);
      type.members.push_back({parse(json[kind == "map" ? "values" : "items"], space, depth + 1)});
      return &type;
    }
    if (kind != "record" && kind != "enum" && kind != "fixed") return find(kind, space);
    return define(json, kind, space, depth);
  }

  const AvroType* define(const Json& json, std::string_view kind, std::string space, unsigned depth) {
    if (json["namespace"]) space = json["namespace"].text().empty() ? "" : json["namespace"].text() + '.';
    std::string name = json["name"].text();
    if (!name.contains('.')) name.insert(0, space);
    AvroType& type = add(kind == "record" ? Kind::Record : Kind::Integer);
    named_[name] = &type;
    if (kind == "fixed") {
      type.kind = Kind::Fixed;
      type.size = static_cast<std::size_t>(json["size"].integer());
    }
    for (const Json& field : json["fields"].items()) {
      type.members.push_back({parse(field["type"], name.substr(0, name.rfind('.') + 1), depth + 1),
                              field["name"].text(),
                              field["field-id"] ? std::optional(field["field-id"].id()) : std::nullopt});
    }
    return &type;
  }

  [[nodiscard]] const AvroType* find(const std::string& name, const std::string& space) const {
    for (const std::string& candidate : {space + name, name}) {
      if (const auto found = named_.find(candidate); found != named_.end()) return found->second;
    }
    damaged(fmt::format("has the unknown type {}", show_value(name)));
  }

  std::deque<AvroType> types_;
  std::map<std::string, const AvroType*> named_;
  const AvroType* root_ = nullptr;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes), values_left_((bytes.size() + 1) * values_per_byte) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) damaged("is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::int64_t integer() {
    std::uint64_t zigzag = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1)[0]);
      zigzag |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>((zigzag >> 1U) ^ (0 - (zigzag & 1U)));
    }
    damaged("has an integer that is too long");
  }

  std::string_view sized() { return take(static_cast<std::uint64_t>(integer())); }

  template <class T>
  T fixed() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  /// Calls `item` for each item of an array or a map.
  template <class Item>
  void for_items(const Item& item) {
    for (std::int64_t count = integer(); count != 0; count = integer()) {
      if (count < 0) integer();  // The size in bytes follows a negated count.
      for (; count != 0; count += count < 0 ? 1 : -1) item();
    }
  }

  /// Reuses the memory of `out`.
  void decode(const AvroType& type, Datum& out, unsigned depth = 0) {
    if (depth > deepest) damaged("nests too deeply");
    if (values_left_-- == 0) damaged("has more values than its size allows");
    out.type = &type;
    switch (type.kind) {
      case Kind::Null:
        return;
      case Kind::Boolean:
        out.number = static_cast<std::int64_t>(take(1)[0] != 0);
        return;
      case Kind::Integer:
        out.number = integer();
        return;
      case Kind::Float:
        out.real = fixed<float>();
        return;
      case Kind::Double:
        out.real = fixed<double>();
        return;
      case Kind::Bytes:
      case Kind::String:
        out.data = sized();
        return;
      case Kind::Fixed:
        out.data = take(type.size);
        return;
      case Kind::Record:
        out.children.resize(type.members.size());
        for (std::size_t i = 0; i < type.members.size(); ++i) decode(*type.members[i].type, out.children[i], depth + 1);
        return;
      case Kind::Array:
      case Kind::Map:
        return decode_items(type, out, depth);
      case Kind::Union: {
        const auto branch = static_cast<std::uint64_t>(integer());
        if (branch >= type.members.size()) damaged("picks a branch that its union lacks");
        return decode(*type.members[branch].type, out, depth + 1);
      }
    }
  }

 private:
  /// Nulls and empty records take no bytes, so a few bytes could otherwise stand for endless work.
  static constexpr std::size_t values_per_byte = 16;

  void decode_items(const AvroType& type, Datum& out, unsigned depth) {
    static const AvroType key{Kind::String};
    std::size_t count = 0;
    const auto add = [&](const AvroType& item) {
      if (count == out.children.size()) out.children.emplace_back();
      decode(item, out.children[count++], depth + 1);
    };
    for_items([&] {
      if (type.kind == Kind::Map) add(key);
      add(*type.members[0].type);
    });
    out.children.resize(count);
  }

  std::string_view rest_;
  std::size_t values_left_;
};

Array<char> inflate_block(std::string_view codec, std::string_view stored) {
  if (codec == "deflate") return inflate(Codec::Deflate, stored);
  if (codec == "zstandard") return inflate(Codec::Zstandard, stored);
  if (codec != "snappy") refuse(fmt::format("the Avro codec {:?} is not supported", codec.substr(0, 20)));
  Decoder in(stored);
  Array<char> plain = inflate(Codec::Snappy, in.take(stored.size() - sizeof(std::uint32_t)));
  if (crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), plain.size()) !=
      std::byteswap(in.fixed<std::uint32_t>())) {
    damaged("does not match its checksum");
  }
  return plain;
}

[[noreturn]] void wrong_kind(const Datum& datum, std::string_view name) {
  throw Malformed{fmt::format("'{}' {}", name, datum ? "has the wrong type" : "is missing")};
}

}  // namespace

const Datum& Datum::field(std::int32_t id, std::string_view name) const {
  static const Datum absent;
  if (kind() != Kind::Record) return absent;
  for (std::size_t i = 0; i < children.size(); ++i) {
    const AvroType::Member& member = type->members[i];
    if (member.id ? *member.id == id : member.name == name) return children[i];
  }
  return absent;
}

std::int64_t Datum::integer(std::string_view name) const {
  if (kind() != Kind::Integer) wrong_kind(*this, name);
  return number;
}

std::string_view Datum::bytes(std::string_view name) const {
  if (kind() != Kind::Bytes && kind() != Kind::String && kind() != Kind::Fixed) wrong_kind(*this, name);
  return data;
}

std::span<const Datum> Datum::items(std::string_view name) const {
  if (!*this) return {};
  if (kind() != Kind::Array) wrong_kind(*this, name);
  return children;
}

AvroFile::AvroFile(std::string_view bytes) {
  constexpr std::string_view magic = "Obj\x01";
  if (!bytes.starts_with(magic)) throw Malformed{"it is not an Avro file"};
  Decoder in(bytes.substr(magic.size()));
  in.for_items([&] {
    const std::string_view name = in.sized();
    properties_[name] = in.sized();
  });
  marker_ = in.take(marker_bytes);
  blocks_ = in.rest();
}

std::string_view AvroFile::property(std::string_view name) const {
  const auto found = properties_.find(name);
  return found == properties_.end() ? std::string_view() : found->second;
}

void AvroFile::for_each(const std::function<void(const Datum&)>& visit) const {
  const Schema schema(property("avro.schema"));
  const std::string_view codec = property("avro.codec");
  Datum datum;
  for (Decoder in(blocks_); !in.rest().empty();) {
    const std::int64_t count = in.integer();
    std::string_view block = in.sized();
    if (count < 0 || in.take(marker_bytes) != marker_) damaged("has a damaged block");
    Array<char> plain;
    if (!codec.empty() && codec != "null") {
      plain = inflate_block(codec, block);
      block = view_of(plain);
    }
    Decoder values(block);
    for (std::int64_t i = 0; i < count; ++i) {
      values.decode(schema.root(), datum);
      visit(datum);
    }
    if (!values.rest().empty()) damaged("has a block that is longer than its values");
  }
}

}  // namespace sheaf::lake::iceberg
