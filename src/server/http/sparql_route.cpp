#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "server/http/query_routes.h"
#include "server/http/table_answer.h"
#include "sheaf/sparql_dataset.h"

namespace sheaf::server::http {
namespace {

struct Form {
  Offer offer;
  std::optional<SparqlFormat> format;  ///< None for a table of values, as /gql gives.
};

// Each list goes on to the end of this one. N-Triples is a subset of Turtle and of N3.
constexpr auto graph_forms = std::to_array<Form>({
    {{"turtle", "text/turtle"}, SparqlFormat::NTriples},
    {{"ntriples", "application/n-triples"}, SparqlFormat::NTriples},
    {{"xml", "application/rdf+xml"}, SparqlFormat::RdfXml},
    {{"n3", "text/n3"}, SparqlFormat::NTriples},
    {{"nt", "text/plain"}, SparqlFormat::NTriples},
    {{"json", "application/sparql-results+json"}, SparqlFormat::Json},
    {{"xml", "application/sparql-results+xml"}, SparqlFormat::Xml},
    {{"csv", "text/csv"}, SparqlFormat::Csv},
    {{"tsv", "text/tab-separated-values"}, SparqlFormat::Tsv},
    {{"json", json_type}, SparqlFormat::Json},
    {{"xml", "application/xml"}, SparqlFormat::Xml},
    {{"table", json_type}, std::nullopt},
    {{"arrow", arrow_type}, std::nullopt},
});
constexpr std::span<const Form> solution_forms = std::span(graph_forms).subspan(5);
constexpr std::span<const Form> plan_forms = std::span(graph_forms).last(2);

std::span<const Form> forms_of(std::string_view query) {
  const std::string start = lower_case(trimmed(query).substr(0, 7));
  if (start == "explain" || start == "profile") return plan_forms;
  const SparqlForm form = sparql_form(query);
  return form == SparqlForm::Construct || form == SparqlForm::Describe ? graph_forms : solution_forms;
}

Fields fields_of(const Request& request) {
  Fields fields = request.query;
  if (request.method == "POST") {
    const std::string type = request.body_type();
    if (type == form_type) {
      std::string body = request.read_body();
      const bool is_form = body.starts_with("query=") || body.contains("&query=") || body.starts_with("update=");
      // curl labels every body a form unless told otherwise.
      if (is_form || fields.one("query")) {
        fields.add_form(body);
      } else if (!body.empty()) {
        fields.entries.emplace_back("query", std::move(body));
      }
    } else if (type == "application/sparql-query" || type == "text/plain") {
      fields.entries.emplace_back("query", request.read_body());
    } else if (type == "application/sparql-update") {
      fields.entries.emplace_back("update", "");
    } else {
      throw Refusal(415, status::protocol_violation, "the body's Content-Type is not one of SPARQL's",
                    fmt::format("it is application/sparql-query or {}", form_type));
    }
  }
  if (fields.one("update")) {
    throw Error(status::not_supported, "SPARQL Update is not supported", std::nullopt,
                "a mapped graph changes when its tables do");
  }
  return fields;
}

std::string only_virtual_graph(Connection& connection) {
  std::vector<std::string> paths;
  for (const std::vector<Value>& graph : connection.execute("SHOW GRAPHS").rows()) {
    if (graph[1].as<std::string>() == "virtual") paths.push_back(graph[0].as<std::string>());
  }
  if (paths.size() == 1) return paths.front();
  if (paths.empty()) {
    throw Error(status::invalid_reference, "this database has no graph that SPARQL can read", std::nullopt,
                "run CREATE VIRTUAL GRAPH g FROM R2RML 'mapping.ttl' TABLES 'folder'");
  }
  throw Error(status::invalid_reference, "the request does not say which graph to read", std::nullopt,
              fmt::format("add ?graph=NAME, with one of {}", fmt::join(paths, ", ")));
}

}  // namespace

void answer_sparql(const Request& request, QueryCall& call) {
  Fields fields = fields_of(request);
  // What has no scheme is no IRI, and names a graph of the catalog.
  for (auto& [name, value] : fields.entries) {
    if (name == "default-graph-uri" && !value.contains(':')) name = value.empty() ? "" : "graph";
  }
  std::optional<std::string> query = fields.one("query");
  if (!query) {
    throw Error(status::protocol_violation, "the request has no query", std::nullopt,
                "send it as the field 'query', or as a body of type application/sparql-query");
  }
  query = with_sparql_dataset(*query, fields.all("default-graph-uri"), fields.all("named-graph-uri"));

  const std::span<const Form> forms = forms_of(*query);
  std::vector<Offer> offers;
  for (const Form& form : forms) offers.push_back(form.offer);
  // SPARQLWrapper may send several, of which servers know different ones.
  const std::vector<std::string> formats = fields.all("format");
  const Form& form = forms[negotiate(request, formats.empty() ? "" : formats.front(), offers)];
  const std::optional<std::size_t> max_rows = parse_max_rows(fields.one("max_rows"));
  if (max_rows && form.format) throw Error(status::protocol_violation, "max_rows needs format=table; use LIMIT");

  call.run([&](Connection& connection) {
    const std::optional<std::string> graph = fields.one("graph");
    set_graph(connection, graph ? *graph : only_virtual_graph(connection));
    if (form.format) {
      call.reply().start(200, form.offer.type, "Vary: Accept\r\n");
      return connection.sparql(*query, *form.format, [&](std::string_view piece) { call.reply().write(piece); });
    }
    const auto write = form.offer.type == json_type ? write_json_table : write_arrow_table;
    write(call, max_rows, [&](const ResultSink& take) { connection.stream_sparql(*query, take); });
  });
}

}  // namespace sheaf::server::http
