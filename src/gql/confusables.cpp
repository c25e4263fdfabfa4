#include "gql/confusables.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <map>
#include <vector>

namespace sheaf::gql {
namespace {

/// The word in NFKD, with the Cyrillic and Greek letters that look like Latin ones replaced by those.
std::vector<std::int32_t> skeleton_of(std::string_view word) {
  constexpr std::u32string_view twins =
      U"\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0458\u0455"
      U"\u0410\u0412\u0415\u041a\u041c\u041d\u041e\u0420\u0421\u0422\u0425\u0406\u0408\u0405"
      U"\u03bf\u0391\u0392\u0395\u0396\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a5\u03a7";
  constexpr std::string_view latin = "aeopcyxijsABEKMHOPCTXIJSoABEZHIKMNOPTYX";
  static_assert(twins.size() == latin.size());
  std::vector<std::int32_t> codes;
  const auto decompose = [&] {
    return utf8proc_decompose(reinterpret_cast<const std::uint8_t*>(word.data()), std::ssize(word), codes.data(),
                              std::ssize(codes), static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT));
  };
  codes.resize(static_cast<std::size_t>(decompose()));
  decompose();
  for (std::int32_t& code : codes) {
    const std::size_t place = twins.find(static_cast<char32_t>(code));
    if (place != std::u32string_view::npos) code = static_cast<unsigned char>(latin[place]);
  }
  return codes;
}

bool is_word_beyond_ascii(const Token& token) {
  return token.kind == TokenKind::Word && std::ranges::any_of(token.text, [](unsigned char c) { return c >= 0x80; });
}

}  // namespace

void refuse_confusables(std::span<const Token> tokens) {
  if (std::ranges::none_of(tokens, is_word_beyond_ascii)) return;
  std::map<std::vector<std::int32_t>, std::string_view> seen;
  for (const Token& token : tokens) {
    if (token.kind != TokenKind::Word) continue;
    const std::string_view first = seen.try_emplace(skeleton_of(token.text), token.text).first->second;
    if (first == token.text) continue;
    throw Error(status::confusable_identifiers,
                fmt::format("'{}' looks like '{}', but is another name", token.text, first), token.span(),
                "if that is meant, write one of them in backticks");
  }
}

}  // namespace sheaf::gql
