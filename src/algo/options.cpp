#include "algo/options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "algo/reading.h"
#include "vector/decimal.h"

namespace sheaf::algo {
namespace {

std::string folded(std::string name) {
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return name;
}

std::string describe(const Value& value) {
  constexpr std::size_t longest = 60;
  const std::string text = value.type_id() == TypeId::String ? "'" + value.as<std::string>() + "'" : value.to_string();
  return text.size() <= longest ? text : "this " + value.type().to_string();
}

/// The nearest of `names`, or else a list of them.
std::string hint_for(std::string_view name, const std::set<std::string>& names, std::string_view what) {
  constexpr std::size_t most_listed = 20;
  const std::vector<std::string> listed(names.begin(), names.end());
  std::string nearest = suggest_nearest(name, listed);
  if (!nearest.empty() || listed.size() > most_listed) return nearest;
  return listed.empty() ? fmt::format("there are no {}", what)
                        : fmt::format("the {} are {}", what, fmt::join(listed, ", "));
}

}  // namespace

Procedure::Parameter options_parameter() { return {.name = "options", .type = TypeId::Any, .otherwise = Value()}; }

Options::Options(std::string_view procedure, const Value& given, std::span<const std::string> known)
    : procedure_(procedure) {
  if (given.type_id() == TypeId::Record) {
    given_ = given.as<Record>();
  } else if (given.type_id() == TypeId::Map) {
    for (const auto& [key, value] : given.as<Map>()) given_.emplace_back(key.to_string(), value);
  } else if (!given.is_null()) {
    throw Error(status::invalid_value_type,
                fmt::format("the options of {}() must be a record, not {}", procedure, describe(given)), std::nullopt,
                "write them as {edges: 'KNOWS'}");
  }
  std::set<std::string> names{"nodes", "edges"};
  for (const std::string& name : known) names.insert(folded(name));
  std::set<std::string> seen;
  for (auto& [name, value] : given_) {
    const std::string written = std::exchange(name, folded(name));
    if (!names.contains(name)) {
      throw Error(status::invalid_reference, fmt::format("{}() has no option '{}'", procedure, written), std::nullopt,
                  hint_for(name, names, "options"))
          .about("option", written);
    }
    if (!seen.insert(name).second) {
      throw Error(status::semantic_error, fmt::format("the option '{}' of {}() is given twice", name, procedure));
    }
  }
}

const Value& Options::find(std::string_view name) const {
  static const Value none;
  const auto found = std::ranges::find(given_, folded(std::string(name)), &Record::value_type::first);
  return found == given_.end() ? none : found->second;
}

void Options::refuse(std::string_view name, std::string_view wanted) const {
  throw Error(status::data_exception,
              fmt::format("the option '{}' of {}() must be {}, not {}", name, procedure_, wanted, describe(find(name))))
      .about("option", name);
}

LabelChoice Options::labels(std::string_view name, TypeId kind, const GraphSchema& schema) const {
  const Value& given = find(name);
  if (given.is_null()) return std::nullopt;
  std::set<std::string> known;
  for (const TableId id : schema.all_tables(kind)) {
    const ElementTable& table = schema.table(kind, id);
    known.insert(table.labels.begin(), table.labels.end());
    for (const PropertyColumn& column : table.columns) {
      if (column.is_label) known.insert(column.name);
    }
  }
  std::set<std::string> chosen;
  for (const Value& item : given.type_id() == TypeId::List ? given.as<List>() : List{given}) {
    if (item.type_id() != TypeId::String) refuse(name, "a label or a list of labels");
    const auto& label = item.as<std::string>();
    if (!known.contains(label)) {
      throw Error(status::invalid_reference, fmt::format("{}(): no {} have the label '{}'", procedure_, name, label),
                  std::nullopt, hint_for(label, known, fmt::format("labels of {}", name)))
          .about("label", label);
    }
    chosen.insert(label);
  }
  return std::vector(chosen.begin(), chosen.end());
}

GraphFilter Options::filter(const GraphSchema& schema) const {
  return {.nodes = labels("nodes", TypeId::Node, schema), .edges = labels("edges", TypeId::Edge, schema)};
}

Way Options::direction(Way otherwise) const {
  const Value& given = find("direction");
  if (given.is_null()) return otherwise;
  const std::string text = given.type_id() == TypeId::String ? folded(given.as<std::string>()) : "";
  if (text == "out") return Way::Out;
  if (text == "in") return Way::In;
  if (text == "both") return Way::Both;
  refuse("direction", "'out', 'in' or 'both'");
}

std::optional<std::string> Options::weight(const GraphSchema& schema) const {
  const Value& given = find("weight");
  if (given.is_null()) return std::nullopt;
  if (given.type_id() != TypeId::String) refuse("weight", "the name of a property");
  const auto& name = given.as<std::string>();
  const LabelChoice chosen = labels("edges", TypeId::Edge, schema);
  std::set<std::string> known;
  bool has_edges = false;
  for (const EdgeTable& table : schema.edges) {
    if (!may_have(table, chosen)) continue;
    has_edges = true;
    for (const PropertyColumn& column : table.columns) {
      if (!column.is_label) known.insert(column.name);
    }
  }
  if (!has_edges || known.contains(name)) return name;
  throw Error(status::invalid_reference, fmt::format("{}(): the edges have no property '{}'", procedure_, name),
              std::nullopt, hint_for(name, known, "properties of these edges"))
      .about("property", name);
}

std::uint64_t Options::seed() const {
  return static_cast<std::uint64_t>(integer("seed", 0, std::numeric_limits<std::int64_t>::min()));
}

std::int64_t Options::integer(std::string_view name, std::int64_t otherwise, std::int64_t least,
                              std::int64_t most) const {
  const Value& given = find(name);
  if (given.is_null()) return otherwise;
  if (given.type_id() == TypeId::Int64) {
    const std::int64_t value = given.as<std::int64_t>();
    if (value >= least && value <= most) return value;
  }
  using Limits = std::numeric_limits<std::int64_t>;
  if (most != Limits::max()) refuse(name, fmt::format("an integer from {} to {}", least, most));
  refuse(name, least == Limits::min() ? "a 64-bit integer" : fmt::format("an integer of at least {}", least));
}

double Options::number(std::string_view name, double otherwise, double least, double most) const {
  const Value& given = find(name);
  if (given.is_null()) return otherwise;
  double value = std::numeric_limits<double>::quiet_NaN();
  if (given.type_id() == TypeId::Int64) value = static_cast<double>(given.as<std::int64_t>());
  if (given.type_id() == TypeId::Float64) value = given.as<double>();
  if (given.type_id() == TypeId::Decimal) value = to_float(given.as<Decimal>());
  if (value >= least && value <= most) return value;
  refuse(name, most == std::numeric_limits<double>::max() ? fmt::format("a finite number of at least {}", least)
                                                          : fmt::format("a number from {} to {}", least, most));
}

bool Options::flag(std::string_view name, bool otherwise) const {
  const Value& given = find(name);
  if (given.is_null()) return otherwise;
  if (given.type_id() != TypeId::Bool) refuse(name, "TRUE or FALSE");
  return given.as<bool>();
}

}  // namespace sheaf::algo
