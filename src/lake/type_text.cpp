#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <vector>

#include "lake/header.h"
#include "vector/scalar_text.h"
#include "vector/type_name.h"

namespace sheaf {
namespace {

/// Neo4j's and Gremlin's names. They come first where GQL means something else by one.
constexpr auto foreign_names = std::to_array<std::pair<std::string_view, TypeId>>({
    {"BYTE", TypeId::Int64},
    {"SHORT", TypeId::Int64},
    {"LONG", TypeId::Int64},
    {"CHAR", TypeId::String},
    {"LOCALDATETIME", TypeId::LocalDateTime},
    {"DATETIME", TypeId::ZonedDateTime},
    {"LOCALTIME", TypeId::LocalTime},
});

/// Throws an Error for anything else than a type.
class TypeReader {
 public:
  explicit TypeReader(std::string_view text) : rest_(text) {}

  Type read() {
    Type whole = type(0);
    require(peek().empty());
    return whole;
  }

 private:
  static void require(bool holds) {
    if (!holds) throw Error(status::syntax_error, "not a type");
  }

  /// The next word or symbol.
  std::string_view peek() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    const auto ends_word = [](unsigned char c) { return c < 0x80 && c != '_' && std::isalnum(c) == 0; };
    const auto length = static_cast<std::size_t>(std::ranges::find_if(rest_, ends_word) - rest_.begin());
    return rest_.substr(0, std::max<std::size_t>(length, 1));
  }
  std::string_view take() {
    const std::string_view token = peek();
    rest_.remove_prefix(token.size());
    return token;
  }
  /// `phrase` has a space between each two tokens.
  bool accept(std::string_view phrase) {
    const std::string_view start = rest_;
    for (TypeReader wanted(phrase); !wanted.peek().empty();) {
      const auto same = [](unsigned char given, char upper) { return std::toupper(given) == upper; };
      if (std::ranges::equal(take(), wanted.take(), same)) continue;
      rest_ = start;
      return false;
    }
    return true;
  }

  Type type(int depth) {
    constexpr int deepest = 64;
    require(depth < deepest);
    const Type base = base_type(depth + 1);
    return accept("[ ]") ? Type::list(base) : base;
  }

  Type base_type(int depth) {
    if (accept("LIST <")) return closed(Type::list(type(depth)));
    if (accept("MAP <")) {
      const Type key = type(depth);
      require(accept(","));
      return closed(Type::map(key, type(depth)));
    }
    if (accept("RECORD {") || accept("{")) return record(depth);
    if (accept("ANY")) return TypeId::Any;
    const std::string_view start = rest_;
    for (const auto& [name, id] : foreign_names) {
      if (accept(name) && peek() != "(") return id;
      rest_ = start;
    }
    const auto names = scalar_type_names();
    const auto name = std::ranges::find_if(names, [&](std::string_view one) { return accept(one); });
    require(name != names.end() && *name != "NULL" && *name != "NOTHING");
    std::vector<std::uint64_t> numbers;
    if (accept("(")) {
      do {
        const std::optional<std::int64_t> number = parse_integer(take());
        require(number.has_value());
        numbers.push_back(static_cast<std::uint64_t>(number.value_or(0)));
      } while (accept(","));
      require(accept(")"));
    }
    return named_scalar_type(*name, numbers);
  }

  Type closed(Type type) {
    require(accept(">"));
    return type;
  }

  Type record(int depth) {
    std::vector<Field> fields;
    do {
      std::string name(take());
      require(!std::ranges::contains(fields, name, &Field::name));
      accept(": :");
      fields.push_back({std::move(name), type(depth)});
    } while (accept(","));
    require(accept("}"));
    return Type::record(std::move(fields));
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Type> parse_type_name(std::string_view name) {
  try {
    return TypeReader(name).read();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace sheaf
