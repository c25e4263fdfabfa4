#pragma once

#include <compare>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "sheaf/value.h"

/// What GQL's operators and functions do to single values, written without the engine's code.
namespace sheaf::oracle {

/// An error that the query itself causes, such as a division by zero.
struct DataError : std::runtime_error {
  using runtime_error::runtime_error;
};

// arithmetic.cpp

bool is_number(const Value& value);
double real(const Value& number);
std::weak_ordering order_numbers(const Value& left, const Value& right);
/// `symbol` is one of `+ - * / %`. Takes numbers, times and durations.
Value arithmetic(char symbol, const Value& left, const Value& right);

// operations.cpp

/// The total order of sorting, grouping and DISTINCT. Null is largest.
std::weak_ordering order(const Value& left, const Value& right);

struct ListLess {
  bool operator()(const List& left, const List& right) const;
};

/// Whether `<` has an answer for values of these types.
bool are_comparable(const Value& left, const Value& right);
bool is_true(const Value& value);
/// Three-valued.
Value equal(const Value& left, const Value& right);
/// Null if the record has no such field.
const Value& field(const Record& record, std::string_view name);
Value cast(const Value& value, const Type& type);

bool is_aggregate(std::string_view name);
/// `setting` is the second argument, if there is one.
Value aggregate(std::string_view name, bool distinct, List values, const Value& setting = {});

// functions.cpp

/// `name` is as the parser gives it. Throws std::logic_error for a function that the oracle lacks.
Value call(std::string_view name, const List& arguments);

}  // namespace sheaf::oracle
