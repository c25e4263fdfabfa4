#include "sparql/document_writer.h"

#include <fmt/ranges.h>

#include <utility>

#include "rdf/term.h"
#include "vector/scalar_text.h"

namespace sheaf::sparql {
namespace {

using rdf::TermView;

constexpr std::string_view xml_declaration = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
constexpr std::string_view xml_start = "<sparql xmlns=\"http://www.w3.org/2005/sparql-results#\">\n";

/// As JSON and XML have it.
std::string_view kind_name(TermView term) { return term.is_iri() ? "uri" : term.is_blank() ? "bnode" : "literal"; }
bool shows_datatype(TermView term) { return term.is_literal() && !term.is_string() && !term.has_language(); }

/// The label that N-Triples gives it, without `_:`.
std::string label_of(TermView blank) {
  std::string spelled;
  rdf::append_ntriples(spelled, blank);
  return spelled.substr(2);
}

void append_xml(std::string& out, std::string_view text) {
  for (const char c : text) {
    if (c == '<' || c == '>' || c == '&' || c == '"') {
      out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : "&quot;";
    } else if (c == '\r') {
      out += "&#13;";
    } else if (static_cast<unsigned char>(c) >= ' ' || c == '\n' || c == '\t') {
      out += c;
    } else {
      throw Error(status::data_exception, fmt::format("XML cannot hold the character U+{:04X}", static_cast<int>(c)),
                  std::nullopt, "write the answer as JSON or TSV");
    }
  }
}

/// RDF/XML has an element for a predicate, so its IRI must end in a name.
std::size_t name_start(std::string_view predicate) {
  constexpr std::string_view first = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_";
  static const std::string any = std::string(first) + "0123456789-.";
  const std::size_t start = predicate.find_first_of(first, predicate.find_last_not_of(any) + 1);
  if (start != std::string_view::npos) return start;
  throw Error(status::data_exception, fmt::format("RDF/XML cannot hold the predicate <{}>", predicate), std::nullopt,
              "write the answer as N-Triples");
}

void append_node_attribute(std::string& out, std::string_view attribute_of_iri, TermView node) {
  out.append(" rdf:").append(node.is_blank() ? "nodeID" : attribute_of_iri).append("=\"");
  node.is_blank() ? append_xml(out, 'n' + label_of(node)) : append_xml(out, node.text());
  out += '"';
}

void append_literal_attributes(std::string& out, std::string_view datatype_attribute, TermView term) {
  if (!term.has_language() && !shows_datatype(term)) return;
  out.append(" ").append(term.has_language() ? "xml:lang" : datatype_attribute).append("=\"");
  term.has_language() ? append_xml(out, term.language()) : append_xml(out, term.datatype());
  out += '"';
}

void append_csv(std::string& out, TermView term) {
  if (term.is_blank()) return rdf::append_ntriples(out, term);
  const bool quoted = term.text().find_first_of(",\"\r\n") != std::string_view::npos;
  if (quoted) out += '"';
  for (const char c : term.text()) out.append(c == '"' ? 2 : 1, c);
  if (quoted) out += '"';
}

void append_tsv(std::string& out, TermView term) {
  const std::size_t start = out.size();
  rdf::append_ntriples(out, term);
  if (out.find('\t', start) == std::string::npos) return;
  const std::string spelled = out.substr(start);
  out.resize(start);
  for (const char& c : spelled) out += c == '\t' ? "\\t" : std::string_view(&c, 1);
}

}  // namespace

DocumentWriter::DocumentWriter(SparqlFormat format, std::vector<std::string> variables, const TextSink& write)
    : format_(format), variables_(std::move(variables)), write_(write) {
  // The name of a variable needs no escape in any format.
  const auto listed = [&](std::string_view before, std::string_view after, std::string_view between) {
    std::string list;
    for (const std::string& name : variables_)
      list += fmt::format("{}{}{}{}", list.empty() ? "" : between, before, name, after);
    return list;
  };
  if (format == SparqlFormat::Json)
    out_ = R"({"head":{"vars":[)" + listed("\"", "\"", ",") + R"(]},"results":{"bindings":[)";
  if (format == SparqlFormat::Xml)
    out_ = fmt::format("{}{}<head>{}</head>\n<results>\n", xml_declaration, xml_start,
                       listed("<variable name=\"", "\"/>", ""));
  if (format == SparqlFormat::RdfXml)
    out_ = fmt::format("{}<rdf:RDF xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\">\n", xml_declaration);
  if (format == SparqlFormat::Csv) out_ = listed("", "", ",") + "\r\n";
  if (format == SparqlFormat::Tsv) out_ = listed("?", "", "\t") + '\n';
}

void DocumentWriter::add(std::span<const std::string_view> terms) {
  constexpr std::size_t piece_size = 1U << 16U;
  if (format_ == SparqlFormat::Json) {
    add_json(terms);
  } else if (format_ == SparqlFormat::Xml) {
    add_xml(terms);
  } else if (format_ == SparqlFormat::RdfXml) {
    add_rdf_xml(terms);
  } else {
    add_line(terms);
  }
  if (out_.size() < piece_size) return;
  write_(out_);
  out_.clear();
}

void DocumentWriter::finish() {
  if (format_ == SparqlFormat::Json) out_ += "]}}\n";
  if (format_ == SparqlFormat::Xml) out_ += "</results>\n</sparql>\n";
  if (format_ == SparqlFormat::RdfXml) out_ += "</rdf:RDF>\n";
  write_(out_);
}

void DocumentWriter::add_json(std::span<const std::string_view> terms) {
  out_ += std::exchange(has_rows_, true) ? ",\n{" : "\n{";
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (terms[i].empty()) continue;
    const TermView term(terms[i]);
    if (out_.back() != '{') out_ += ',';
    out_.append("\"").append(variables_[i]).append(R"(":{"type":")").append(kind_name(term)).append(R"(","value":)");
    term.is_blank() ? append_json_string(out_, label_of(term)) : append_json_string(out_, term.text());
    if (term.has_language()) append_json_string(out_ += R"(,"xml:lang":)", term.language());
    if (shows_datatype(term)) append_json_string(out_ += R"(,"datatype":)", term.datatype());
    out_ += '}';
  }
  out_ += '}';
}

void DocumentWriter::add_xml(std::span<const std::string_view> terms) {
  out_ += "<result>";
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (terms[i].empty()) continue;
    const TermView term(terms[i]);
    out_.append("<binding name=\"").append(variables_[i]).append("\"><").append(kind_name(term));
    append_literal_attributes(out_, "datatype", term);
    out_ += '>';
    term.is_blank() ? append_xml(out_, label_of(term)) : append_xml(out_, term.text());
    out_.append("</").append(kind_name(term)).append("></binding>");
  }
  out_ += "</result>\n";
}

void DocumentWriter::add_rdf_xml(std::span<const std::string_view> triple) {
  const std::string_view predicate = TermView(triple[1]).text();
  const std::size_t split = name_start(predicate);
  const TermView object(triple[2]);
  append_node_attribute(out_ += "<rdf:Description", "about", TermView(triple[0]));
  append_xml(out_.append("><p:").append(predicate.substr(split)).append(" xmlns:p=\""), predicate.substr(0, split));
  out_ += '"';
  if (object.is_literal()) {
    append_literal_attributes(out_, "rdf:datatype", object);
    append_xml(out_ += '>', object.text());
    out_.append("</p:").append(predicate.substr(split)).append(">");
  } else {
    append_node_attribute(out_, "resource", object);
    out_ += "/>";
  }
  out_ += "</rdf:Description>\n";
}

void DocumentWriter::add_line(std::span<const std::string_view> terms) {
  const bool is_csv = format_ == SparqlFormat::Csv;
  const bool is_tsv = format_ == SparqlFormat::Tsv;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (i != 0) out_ += is_csv ? ',' : is_tsv ? '\t' : ' ';
    if (terms[i].empty()) continue;
    const TermView term(terms[i]);
    is_csv ? append_csv(out_, term) : is_tsv ? append_tsv(out_, term) : rdf::append_ntriples(out_, term);
  }
  out_ += is_csv ? "\r\n" : is_tsv ? "\n" : " .\n";
}

std::string boolean_document(SparqlFormat format, bool answer) {
  if (format == SparqlFormat::Json) return fmt::format("{{\"head\":{{}},\"boolean\":{}}}\n", answer);
  if (format == SparqlFormat::Xml)
    return fmt::format("{}{}<head/>\n<boolean>{}</boolean>\n</sparql>\n", xml_declaration, xml_start, answer);
  return fmt::format("{}{}", answer, format == SparqlFormat::Csv ? "\r\n" : "\n");
}

}  // namespace sheaf::sparql
