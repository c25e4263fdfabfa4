#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sheaf/value.h"

/// RDF terms, Turtle and R2RML.
namespace sheaf::rdf {

inline constexpr std::string_view rdf_namespace = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
inline constexpr std::string_view rdf_type = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";
inline constexpr std::string_view rdf_first = "http://www.w3.org/1999/02/22-rdf-syntax-ns#first";
inline constexpr std::string_view rdf_rest = "http://www.w3.org/1999/02/22-rdf-syntax-ns#rest";
inline constexpr std::string_view rdf_nil = "http://www.w3.org/1999/02/22-rdf-syntax-ns#nil";
inline constexpr std::string_view rdf_lang_string = "http://www.w3.org/1999/02/22-rdf-syntax-ns#langString";
inline constexpr std::string_view xsd_namespace = "http://www.w3.org/2001/XMLSchema#";

enum class TermKind : std::uint8_t { Blank, Iri, Literal };

/// A term is one string, a header and then its text, so two are the same term exactly if their bytes are equal. A
/// STRING column of them can be joined, grouped and deduplicated as it is.
///
///   _label    <iri    "text of an xsd:string    @lower-case-tag text    #xsdLocalName text    ^datatypeIri text
///
/// This is a view of such a string. A header alone, which is a term with no text, stands for a type of terms.
class TermView {
 public:
  explicit TermView(std::string_view encoded) : encoded_(encoded) {}

  [[nodiscard]] std::string_view encoded() const { return encoded_; }
  [[nodiscard]] TermKind kind() const {
    if (encoded_[0] == '<') return TermKind::Iri;
    return encoded_[0] == '_' ? TermKind::Blank : TermKind::Literal;
  }
  [[nodiscard]] bool is_iri() const { return encoded_[0] == '<'; }
  [[nodiscard]] bool is_blank() const { return encoded_[0] == '_'; }
  [[nodiscard]] bool is_literal() const { return kind() == TermKind::Literal; }
  /// A simple literal, which is the same as an xsd:string.
  [[nodiscard]] bool is_string() const { return encoded_[0] == '"'; }
  [[nodiscard]] bool has_language() const { return encoded_[0] == '@'; }

  [[nodiscard]] std::string_view header() const {
    const bool is_short = is_iri() || is_blank() || is_string();
    return encoded_.substr(0, is_short ? 1 : encoded_.find(' ') + 1);
  }
  /// The IRI, the label or the lexical form.
  [[nodiscard]] std::string_view text() const { return encoded_.substr(header().size()); }
  /// Empty if it has none.
  [[nodiscard]] std::string_view language() const { return has_language() ? tag() : std::string_view(); }
  /// The local name of a datatype of XML Schema, such as `integer` or `string`; else empty.
  [[nodiscard]] std::string_view xsd_type() const {
    if (is_string()) return "string";
    return encoded_[0] == '#' ? tag() : std::string_view();
  }
  /// The whole IRI; empty if it is no literal.
  [[nodiscard]] std::string datatype() const;

 private:
  [[nodiscard]] std::string_view tag() const { return encoded_.substr(1, encoded_.find(' ') - 1); }

  std::string_view encoded_;
};

/// An encoded term, or a header.
using Term = std::string;

// Without a text, each of these gives a header. Tags and datatypes must hold no space.
Term iri(std::string_view text = {});
Term blank(std::string_view label = {});
Term string_literal(std::string_view text = {});
Term language_literal(std::string_view language, std::string_view text = {});
Term typed_literal(std::string_view datatype, std::string_view text = {});
Term xsd_literal(std::string_view local_name, std::string_view text = {});

/// As N-Triples spells it. Labels of blank nodes are made legal, and distinct ones stay distinct.
void append_ntriples(std::string& out, TermView term);
void append_blank_label(std::string& out, std::string_view label);

/// The header of the literals that R2RML's natural mapping makes of a type.
Term natural_header(const Type& type);
/// The canonical lexical form of a value that is not null: `1.0E0`, `4.5`, `2020-01-01T00:00:00Z`, `0AFF`.
void append_lexical(std::string& out, const Value& value);
void append_double(std::string& out, double value);
/// With the fewest digits that tell a 32-bit float.
void append_float(std::string& out, float value);
/// False only if the datatype is one of XML Schema's that R2RML validates, and the text is not in its lexical space.
bool is_well_typed(TermView literal);
/// By BCP 47's grammar, and with a primary language of two or three letters.
bool is_language_tag(std::string_view tag);

bool has_scheme(std::string_view iri);
/// Whether it is free of the characters that no IRI may hold, and its `%` signs start escapes.
bool has_iri_characters(std::string_view iri);
/// By RFC 3986. A reference that has a scheme, or any if `base` is empty, stays as it is.
std::string resolve_iri(std::string_view base, std::string_view reference);
/// Percent-encodes all but RFC 3987's `iunreserved`, as a template does.
void append_iri_safe(std::string& out, std::string_view text);

}  // namespace sheaf::rdf
