#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "algo/projection.h"
#include "exec/procedure.h"

namespace sheaf::algo {

/// The last parameter of every algorithm: a record that may be left out.
Procedure::Parameter options_parameter();

/// An algorithm's record of options. Names ignore case, and a null counts as left out. Each reader throws an Error that
/// names the option if its value is not one that it takes.
class Options {
 public:
  /// `given` is a record, a map or null. It may have `nodes`, `edges` and the names in `known`.
  Options(std::string_view procedure, const Value& given, std::span<const std::string> known);

  /// `nodes` and `edges`: each a label or a list of labels, which `schema` must know.
  [[nodiscard]] GraphFilter filter(const GraphSchema& schema) const;
  /// `direction`: 'out', 'in' or 'both'.
  [[nodiscard]] Way direction(Way otherwise) const;
  /// `weight`: the name of a property, which some table of the edges that `filter` chooses must have.
  [[nodiscard]] std::optional<std::string> weight(const GraphSchema& schema) const;
  /// `seed`: any integer, and 0 if it is left out.
  [[nodiscard]] std::uint64_t seed() const;

  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t otherwise, std::int64_t least,
                                     std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
  [[nodiscard]] double number(std::string_view name, double otherwise, double least,
                              double most = std::numeric_limits<double>::max()) const;
  [[nodiscard]] bool flag(std::string_view name, bool otherwise) const;
  /// Null if it is left out.
  [[nodiscard]] const Value& find(std::string_view name) const;

  /// Throws "the option 'name' of algo.x() must be `wanted`, not ...".
  [[noreturn]] void refuse(std::string_view name, std::string_view wanted) const;

 private:
  [[nodiscard]] LabelChoice labels(std::string_view name, TypeId kind, const GraphSchema& schema) const;

  std::string procedure_;
  Record given_;
};

}  // namespace sheaf::algo
