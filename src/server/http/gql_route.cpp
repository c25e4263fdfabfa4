#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "server/http/query_routes.h"
#include "server/http/table_answer.h"
#include "sheaf/json.h"

namespace sheaf::server::http {
namespace {

constexpr std::string_view usage = R"(send the statement as the body, or {"query": "...", "parameters": {...}})";
constexpr std::array offers{Offer{"json", json_type}, Offer{"arrow", arrow_type}};

/// The name under which a field is kept; empty if it is not one of ours.
std::string_view own_name(std::string_view name) {
  if (name == "statement" || name == "gql") return "query";
  if (name == "params") return "parameters";
  static constexpr auto names = std::to_array<std::string_view>({"query", "parameters", "graph", "format", "max_rows"});
  const auto* found = std::ranges::find(names, name);
  return found == names.end() ? std::string_view() : *found;
}

[[noreturn]] void refuse(std::string message) {
  throw Error(status::protocol_violation, std::move(message), std::nullopt, std::string(usage));
}

/// What a request asks for, in its URL and its body.
class GqlRequest {
 public:
  explicit GqlRequest(const Request& request) {
    add_texts(request.query);
    if (request.method == "POST") add_body(request.body_type(), request);
  }

  Fields fields;
  Parameters parameters;

 private:
  void add_body(const std::string& type, const Request& request) {
    if (type.starts_with("multipart/")) throw Refusal(415, status::protocol_violation, "a body cannot be multipart");
    std::string body = request.read_body();
    const std::string_view text = trimmed(body);
    if (text.empty()) return;
    // curl labels every body a form unless told otherwise, so the body itself decides.
    if (type.ends_with("json") || (text.starts_with('{') && trimmed(text.substr(1)).starts_with('"'))) {
      add_object(parse_json(text));
    } else if (type == form_type && text.contains('=') && !own_name(text.substr(0, text.find('='))).empty()) {
      Fields form;
      form.add_form(text);
      add_texts(form);
    } else {
      fields.entries.emplace_back("query", std::move(body));
    }
  }

  void add_texts(const Fields& given) {
    for (const auto& [name, text] : given.entries) add(name, own_name(name) == "parameters" ? parse_json(text) : text);
  }

  void add_object(const Value& object) {
    if (object.type_id() != TypeId::Record) refuse("the body is JSON, but not an object");
    for (const auto& [name, value] : object.as<Record>()) add(name, value);
  }

  void add(const std::string& given_name, const Value& value) {
    const std::string_view name = own_name(given_name);
    if (name.empty()) {
      const bool is_printable = std::ranges::all_of(given_name, [](char c) { return c >= ' ' && c <= '~'; });
      throw Error(status::protocol_violation, fmt::format("unknown field '{:.40}'", is_printable ? given_name : "?"),
                  std::nullopt, "the fields are query, parameters, graph, format and max_rows");
    }
    if (value.is_null()) return;
    if (name == "parameters") return add_parameters(value);
    if (name != "max_rows" && value.type_id() != TypeId::String) refuse(fmt::format("'{}' must be a string", name));
    fields.entries.emplace_back(name, value.to_string());
  }

  void add_parameters(const Value& object) {
    if (object.type_id() != TypeId::Record) refuse("'parameters' must be an object");
    if (!parameters.empty()) refuse("the request gives 'parameters' more than once");
    for (const auto& [name, value] : object.as<Record>()) {
      parameters.push_back({name.substr(name.starts_with('$') ? 1 : 0), value});
    }
  }
};

}  // namespace

void answer_gql(const Request& request, QueryCall& call) {
  const GqlRequest asked(request);
  const std::optional<std::string> query = asked.fields.one("query");
  if (!query) refuse("the request has no query");
  const std::string format = lower_case(asked.fields.one("format").value_or(""));
  if (!format.empty() && !std::ranges::contains(offers, format, &Offer::name)) refuse("the format is json or arrow");
  const auto write =
      offers[negotiate(request, format, offers)].type == json_type ? write_json_table : write_arrow_table;
  const std::optional<std::size_t> max_rows = parse_max_rows(asked.fields.one("max_rows"));

  call.run([&](Connection& connection) {
    if (const std::optional<std::string> graph = asked.fields.one("graph")) set_graph(connection, *graph);
    write(call, max_rows, [&](const ResultSink& take) { connection.stream(*query, asked.parameters, take); });
  });
}

}  // namespace sheaf::server::http
