#include "sheaf/sparql_dataset.h"

#include "rdf/term.h"
#include "sparql/parser.h"

namespace sheaf {

std::string with_sparql_dataset(std::string_view query, std::span<const std::string> default_graphs,
                                std::span<const std::string> named_graphs) {
  std::string clauses;
  const auto add = [&](std::string_view keywords, const std::string& graph) {
    if (!rdf::has_scheme(graph) || !rdf::has_iri_characters(graph)) {
      throw Error(status::data_exception, "a graph of the dataset must be named by an absolute IRI");
    }
    clauses.append(keywords).append(" <").append(graph).append(">");
  };
  for (const std::string& graph : default_graphs) add(" FROM", graph);
  for (const std::string& graph : named_graphs) add(" FROM NAMED", graph);
  if (clauses.empty()) return std::string(query);
  const Span own = sparql::parse(query).dataset_span;
  // The line break ends a comment that the query may end in.
  return std::string(query).replace(own.begin, own.end - own.begin, '\n' + clauses + ' ');
}

}  // namespace sheaf
