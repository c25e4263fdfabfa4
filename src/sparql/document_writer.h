#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sheaf/database.h"

namespace sheaf::sparql {

/// Writes solutions in one of the W3C formats, in pieces of about 64 KB.
class DocumentWriter {
 public:
  DocumentWriter(SparqlFormat format, std::vector<std::string> variables, const TextSink& write);

  /// An encoded term for each variable, or nothing if it is unbound.
  void add(std::span<const std::string_view> terms);
  void finish();

 private:
  void add_json(std::span<const std::string_view> terms);
  void add_xml(std::span<const std::string_view> terms);
  void add_rdf_xml(std::span<const std::string_view> triple);
  void add_line(std::span<const std::string_view> terms);

  SparqlFormat format_;
  std::vector<std::string> variables_;
  const TextSink& write_;
  std::string out_;
  bool has_rows_ = false;
};

/// The whole answer of an ASK.
std::string boolean_document(SparqlFormat format, bool answer);

}  // namespace sheaf::sparql
