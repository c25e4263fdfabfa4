#include "rdf/turtle.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "rdf/lexer.h"

namespace sheaf::rdf {
namespace {

constexpr unsigned deepest_nesting = 100;

class TurtleParser {
 public:
  explicit TurtleParser(std::string_view text) : text_(text), lexer_(text, Dialect::Turtle) {}

  TurtleDocument parse() {
    take();
    while (token_.kind != TokenKind::End) {
      if (!directive()) statement();
    }
    return std::move(document_);
  }

 private:
  Token take() {
    Token taken = std::exchange(token_, lexer_.next());
    line_ += static_cast<std::size_t>(
        std::ranges::count(text_.substr(taken.span.begin, token_.span.begin - taken.span.begin), '\n'));
    return taken;
  }

  [[noreturn]] void expected(std::string_view what) const {
    constexpr std::size_t most_shown = 60;
    const std::string_view found = text_.substr(token_.span.begin, token_.span.end - token_.span.begin);
    std::string shown = found.size() > most_shown ? "a long token" : fmt::format("'{}'", found);
    if (token_.kind == TokenKind::End) shown = "the end of the file";
    throw Error(status::syntax_error, fmt::format("expected {}, but found {}", what, shown), token_.span);
  }

  bool accept(std::string_view symbol) {
    if (!token_.is(symbol)) return false;
    take();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) expected(fmt::format("'{}'", symbol));
  }

  bool directive() {
    const bool has_mark = token_.kind == TokenKind::LanguageTag;
    const bool is_prefix = has_mark ? token_.text == "prefix" : token_.is_keyword("PREFIX");
    if (!is_prefix && !(has_mark ? token_.text == "base" : token_.is_keyword("BASE"))) return false;
    take();
    if (is_prefix && (token_.kind != TokenKind::PrefixedName || !token_.text.empty())) expected("a prefix");
    std::string& target = is_prefix ? prefixes_[take().prefix] : document_.base;
    if (token_.kind != TokenKind::Iri) expected("an IRI in angle brackets");
    target = resolve_iri(document_.base, take().text);
    if (has_mark) expect(".");
    return true;
  }

  void statement() {
    const bool is_bracketed = token_.is("[");
    const std::size_t before = document_.triples.size();
    const Term subject = resource("a subject");
    if (!is_bracketed || document_.triples.size() == before || !token_.is(".")) properties(subject);
    expect(".");
  }

  void properties(const Term& subject) {
    for (bool more = true; more;) {
      Term predicate = iri(rdf_type);
      if (token_.kind == TokenKind::Word && token_.text == "a") {
        take();
      } else {
        predicate = iri(named("a predicate"));
      }
      add_object(subject, predicate);
      while (accept(",")) add_object(subject, predicate);
      more = false;
      while (accept(";")) more = !token_.is(".") && !token_.is("]");
    }
  }

  void add_object(const Term& subject, const Term& predicate) {
    const std::size_t line = line_;
    Term value = object();
    document_.triples.push_back({subject, predicate, std::move(value), line});
  }

  std::string named(std::string_view what) {
    if (token_.kind == TokenKind::Iri) return resolve_iri(document_.base, take().text);
    if (token_.kind != TokenKind::PrefixedName) expected(what);
    const auto prefix = prefixes_.find(token_.prefix);
    if (prefix == prefixes_.end()) {
      throw Error(status::syntax_error, fmt::format("the prefix '{}:' is not declared", token_.prefix), token_.span);
    }
    return prefix->second + take().text;
  }

  /// No written label starts with a hyphen.
  Term new_blank() { return blank(fmt::format("-{}", ++blanks_)); }

  Term resource(std::string_view what) {
    if (token_.kind == TokenKind::BlankLabel) return blank(take().text);
    if (!token_.is("[") && !token_.is("(")) return iri(named(what));
    if (++depth_ > deepest_nesting) {
      throw Error(status::limit_exceeded, fmt::format("brackets nest more than {} deep", deepest_nesting), token_.span);
    }
    Term nested = take().is("[") ? property_list() : collection();
    --depth_;
    return nested;
  }

  Term property_list() {
    Term node = new_blank();
    if (!token_.is("]")) properties(node);
    expect("]");
    return node;
  }

  Term collection() {
    if (accept(")")) return iri(rdf_nil);
    Term head = new_blank();
    for (Term cell = head; cell != iri(rdf_nil);) {
      add_object(cell, iri(rdf_first));
      Term rest = accept(")") ? iri(rdf_nil) : new_blank();
      document_.triples.push_back({cell, iri(rdf_rest), rest, line_});
      cell = std::move(rest);
    }
    return head;
  }

  Term object() {
    if (token_.kind == TokenKind::Integer) return xsd_literal("integer", take().text);
    if (token_.kind == TokenKind::Decimal) return xsd_literal("decimal", take().text);
    if (token_.kind == TokenKind::Double) return xsd_literal("double", take().text);
    if (token_.kind == TokenKind::Word && (token_.text == "true" || token_.text == "false")) {
      return xsd_literal("boolean", take().text);
    }
    if (token_.kind != TokenKind::String) return resource("an object");
    const std::string text = take().text;
    if (token_.kind == TokenKind::LanguageTag) return language_literal(take().text, text);
    return accept("^^") ? typed_literal(named("a datatype"), text) : string_literal(text);
  }

  std::string_view text_;
  Lexer lexer_;
  Token token_;
  std::size_t line_ = 1;
  unsigned depth_ = 0;
  std::size_t blanks_ = 0;
  std::map<std::string, std::string> prefixes_;
  TurtleDocument document_;
};

}  // namespace

TurtleDocument parse_turtle(std::string_view text, std::string_view file) {
  try {
    return TurtleParser(text).parse();
  } catch (const Error& error) {
    std::string place = fmt::format("'{}'", file);
    if (const auto span = error.span()) {
      place += fmt::format(", line {}", std::ranges::count(text.substr(0, span->begin), '\n') + 1);
    }
    throw Error(error.gqlstatus(), fmt::format("{}: {}", place, error.message()));
  }
}

}  // namespace sheaf::rdf
