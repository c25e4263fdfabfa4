#pragma once

#include <compare>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "sheaf/value.h"

/// What GQL's operators and functions do to single values, written without the engine's code.
namespace sheaf::oracle {

/// An error that the query itself causes, such as a division by zero.
struct DataError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The total order of sorting, grouping and DISTINCT. Null is largest.
std::weak_ordering order(const Value& left, const Value& right);

struct ListLess {
  bool operator()(const List& left, const List& right) const;
};

bool is_true(const Value& value);
/// Three-valued.
Value equal(const Value& left, const Value& right);
/// Null if the record has no such field.
const Value& field(const Record& record, std::string_view name);
Value cast(const Value& value, const Type& type);
/// Of any number.
double real(const Value& value);

/// `name` is as the parser gives it. Throws std::logic_error for a function that the oracle lacks.
Value call(std::string_view name, const List& arguments);

bool is_aggregate(std::string_view name);
/// `setting` is the second argument, if there is one.
Value aggregate(std::string_view name, bool distinct, List values, const Value& setting = {});

}  // namespace sheaf::oracle
