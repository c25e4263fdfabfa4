#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What the server reads from the text of a statement, and how it writes names into one. Nothing here decides what a
// client may do.

namespace sheaf::server {

enum class Language : std::uint8_t { Detect, Gql, Sparql };

/// Reads `auto`, `gql` or `sparql`.
Language parse_language(std::string_view name);
std::string_view name_of(Language language);
/// SPARQL for a text that could not be GQL.
Language detect_language(std::string_view text);

/// Whether `keyword`, in upper case, comes first.
bool starts_with_keyword(std::string_view text, std::string_view keyword);
/// False only if `keyword` is nowhere a keyword.
bool may_have_keyword(std::string_view text, std::string_view keyword);

/// A GQL identifier or string that says exactly `text`.
std::string quote_text(std::string_view text, char quote = '`');
/// A reference to the graph with this path, as SHOW GRAPHS writes it. The first slash may be left out.
std::string graph_reference(std::string_view path);
/// `A&B` as a label expression.
std::string label_expression(std::string_view table);
/// The names that `separator` parts, each quoted, and joined by it again.
std::string quoted_list(std::string_view names, char separator);

/// SQL's LIKE, with a backslash as its escape.
bool is_like(std::string_view text, std::string_view pattern);

}  // namespace sheaf::server
