#include "rdf/term.h"

#include <fmt/format.h>

#include <iterator>

#include "rdf/characters.h"

namespace sheaf::rdf {
namespace {

Term tagged(char mark, std::string_view tag, std::string_view text) { return fmt::format("{}{} {}", mark, tag, text); }

void append_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') {
      (out += '\\') += letter;
    } else if (letter == '\n') {
      out += "\\n";
    } else if (letter == '\r') {
      out += "\\r";
    } else if (letter == '\t') {
      out += "\\t";
    } else if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7F') {
      fmt::format_to(std::back_inserter(out), "\\u{:04X}", static_cast<unsigned>(letter));
    } else {
      out += letter;
    }
  }
  out += '"';
}

}  // namespace

std::string TermView::datatype() const {
  if (!is_literal()) return {};
  if (has_language()) return std::string(rdf_lang_string);
  if (encoded_[0] == '^') return std::string(tag());
  return std::string(xsd_namespace).append(xsd_type());
}

Term iri(std::string_view text) { return Term("<").append(text); }
Term blank(std::string_view label) { return Term("_").append(label); }
Term string_literal(std::string_view text) { return Term("\"").append(text); }

Term language_literal(std::string_view language, std::string_view text) {
  return tagged('@', lower_case(language), text);
}

Term typed_literal(std::string_view datatype, std::string_view text) {
  if (datatype.starts_with(xsd_namespace)) return xsd_literal(datatype.substr(xsd_namespace.size()), text);
  return tagged('^', datatype, text);
}

Term xsd_literal(std::string_view local_name, std::string_view text) {
  return local_name == "string" ? string_literal(text) : tagged('#', local_name, text);
}

void append_blank_label(std::string& out, std::string_view label) {
  if (label.empty()) out += '_';
  for (const char c : label) {
    if (is_alpha(c) || is_digit(c)) {
      out += c;
    } else {
      fmt::format_to(std::back_inserter(out), "_{:02X}", static_cast<unsigned char>(c));
    }
  }
}

void append_ntriples(std::string& out, TermView term) {
  if (term.is_iri()) {
    ((out += '<') += term.text()) += '>';
  } else if (term.is_blank()) {
    append_blank_label(out += "_:", term.text());
  } else {
    append_string(out, term.text());
    if (term.has_language()) {
      (out += '@') += term.language();
    } else if (!term.is_string()) {
      ((out += "^^<") += term.datatype()) += '>';
    }
  }
}

}  // namespace sheaf::rdf
