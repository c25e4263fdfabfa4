#include "session/parameter_types.h"

#include <algorithm>
#include <map>

#include "gql/cursor.h"
#include "gql/grammar.h"
#include "gql/literal.h"

namespace sheaf {
namespace {

using gql::TokenKind;

/// Reads the tokens of one statement by their positions.
class Guesser {
 public:
  Guesser(gql::Cursor& in, const GraphSchema& schema) : in_(in), schema_(schema) {
    for (std::size_t at = 0; !in.peek(at).ends_statement(); ++at) {
      if (is(at, ":") && is_name(at - 1) && is_name(at + 1) && is_any(at - 2, {"(", "["})) {
        labels_.try_emplace(name_at(at - 1), name_at(at + 1));
      }
    }
  }

  void guess_all(std::map<std::string, Type>& types) {
    std::string label;  // Of the element pattern in hand.
    for (std::size_t at = 0; !in_.peek(at).ends_statement(); ++at) {
      if (is_any(at, {"(", "["})) {
        const std::size_t colon = is_name(at + 1) ? at + 2 : at + 1;
        label = is(colon, ":") && is_name(colon + 1) ? name_at(colon + 1) : "";
      }
      if (in_.peek(at).kind != TokenKind::Parameter) continue;
      Type& type = types[read_at(at, [&] { return in_.parameter().text; })];
      if (type.id() == TypeId::Null) type = guess(at, label);
    }
  }

 private:
  Type guess(std::size_t at, const std::string& label) {
    if (is_any(at - 1, {"LIMIT", "OFFSET", "SKIP"})) return TypeId::Int64;
    if (is(at - 2, "CAST (") && is(at + 1, "AS"))
      return read_at(at + 2, [&] { return gql::parse_value_type(in_).type; });
    if (is_any(at + 1, {".", "["})) return {};
    if (is(at - 1, ":") && is_name(at - 2)) return property_type(label, name_at(at - 2));
    if (is(at - 1, "IN")) {
      const Type element = operand_ending_at(at - 2);
      return element.id() == TypeId::Null ? element : Type::list(element);
    }
    if (is_operator(at - 1)) {
      if (Type type = operand_ending_at(at - 2); type.id() != TypeId::Null) return type;
    }
    if (!is_operator(at + 1)) return {};
    return operand_ending_at(is(at + 3, ".") ? at + 4 : at + 2);
  }

  Type operand_ending_at(std::size_t at) {
    if (at > last_position) return {};
    if (in_.peek(at).kind == TokenKind::Number) return gql::read_number(in_.peek(at), false).type();
    if (!is(at - 1, ".") || !is_name(at) || !is_name(at - 2)) return {};
    const auto label = labels_.find(name_at(at - 2));
    return property_type(label != labels_.end() ? label->second : "", name_at(at));
  }

  /// Null unless the tables that have the label, or else all tables, agree.
  [[nodiscard]] Type property_type(const std::string& label, const std::string& property) const {
    std::vector<Type> types;
    const auto add = [&](const ElementTable& table) {
      const std::optional<ColumnId> column = table.find_column(property);
      if (column && (label.empty() || table.has_label(label)))
        types.push_back(table.columns[*column].type.unconstrained());
    };
    std::ranges::for_each(schema_.nodes, add);
    std::ranges::for_each(schema_.edges, add);
    if (types.empty()) return label.empty() ? Type() : property_type({}, property);
    const bool agree = std::ranges::all_of(types, [&](const Type& type) { return type == types[0]; });
    return agree && types[0].id() != TypeId::Any ? types[0] : Type();
  }

  template <class Read>
  std::invoke_result_t<Read> read_at(std::size_t at, Read read) {
    in_.rewind(at);
    auto result = read();
    in_.rewind(0);
    return result;
  }

  // A position before the first token wraps around, past this.
  static constexpr std::size_t last_position = std::size_t{1} << 40U;

  [[nodiscard]] bool is(std::size_t at, std::string_view phrase) const {
    return at <= last_position && in_.at(phrase, at);
  }
  [[nodiscard]] bool is_any(std::size_t at, std::initializer_list<std::string_view> phrases) const {
    return at <= last_position && in_.at_any(phrases, at);
  }
  [[nodiscard]] bool is_name(std::size_t at) const { return at <= last_position && in_.at_name(at); }
  [[nodiscard]] bool is_operator(std::size_t at) const {
    return is_any(at, {"=", "<>", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/"});
  }
  std::string name_at(std::size_t at) {
    const gql::Token& token = in_.peek(at);
    return token.kind == TokenKind::Word ? std::string(token.text) : gql::unquote(token);
  }

  gql::Cursor& in_;
  const GraphSchema& schema_;
  std::map<std::string, std::string> labels_;  // The first label of each variable.
};

}  // namespace

std::vector<Type> guess_parameter_types(std::string_view text, std::span<const std::string> names,
                                        const GraphSchema& schema) {
  std::map<std::string, Type> guesses;
  gql::Lexer lexer(text);
  for (bool more = !names.empty(); more;) {
    gql::Cursor in(text, lexer);
    Guesser(in, schema).guess_all(guesses);
    while (!in.at_end()) in.next();
    more = in.peek().kind != TokenKind::End;
  }
  std::vector<Type> types;
  for (const std::string& name : names) types.push_back(guesses[name]);
  return types;
}

}  // namespace sheaf
