#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sparql/unfold.h"

/// A SPARQL query with its IRIs resolved. Blank nodes of patterns are variables, and every path but a closure has been
/// rewritten to triples, unions and filters.
namespace sheaf::sparql::ast {

struct Group;
struct Select;

struct Expression {
  enum class Kind : std::uint8_t {
    Constant,  ///< `name` is the term.
    Variable,
    Call,       ///< `name` is an operator, or a built-in function in upper case. `&&` and `||` take two or more.
    Extension,  ///< `name` is the function's IRI.
    Aggregate,  ///< `COUNT(*)` has no argument.
    Exists,
  };
  Kind kind = Kind::Constant;
  std::string name;
  std::vector<Expression> arguments;
  bool distinct = false;
  std::string separator;
  std::shared_ptr<const Group> pattern;
  Span span;
};

struct Path {
  enum class Kind : std::uint8_t { Step, Sequence, Alternative, ZeroOrOne, ZeroOrMore, OneOrMore };
  Kind kind = Kind::Step;
  PathStep step;
  bool backward = false;  ///< Of a step. Inversion is moved down to the steps.
  std::vector<Path> parts;
};

struct Values {
  std::vector<std::string> variables;
  std::vector<std::vector<rdf::Term>> rows;  ///< UNDEF is empty.
};

struct Element {
  enum class Kind : std::uint8_t { Triple, Closure, Union, Optional, Minus, Graph, Bind, Values, Select };
  Kind kind = Kind::Triple;
  TriplePattern triple;  ///< Of a closure, its ends.
  Path path;
  std::vector<Group> groups;  ///< A nested group is a union of one.
  PatternTerm term;           ///< The graph, or the variable of a BIND.
  Expression expression;
  Values values;
  std::shared_ptr<const Select> select;
};

struct Group {
  std::vector<Element> elements;
  std::vector<Expression> filters;
};

struct Item {
  std::string variable;  ///< Empty for a grouping key without a name.
  Expression value;
  bool is_computed = false;  ///< Otherwise `value` is the variable itself.
};

struct OrderKey {
  Expression value;
  bool descending = false;
};

struct Select {
  std::vector<Item> items;  ///< `*` has been spelled out.
  bool distinct = false;
  Group where;
  bool aggregates = false;
  std::vector<Item> keys;
  std::vector<Expression> having;
  std::optional<Values> values;
  std::vector<OrderKey> order;
  std::optional<std::int64_t> offset;
  std::optional<std::int64_t> limit;
};

enum class Form : std::uint8_t { Select, Ask, Construct, Describe };
enum class Mode : std::uint8_t { Run, Explain, Profile };

struct Query {
  Form form = Form::Select;
  Mode mode = Mode::Run;
  std::string base;
  std::optional<Dataset> dataset;
  Span dataset_span;  ///< Where its FROM clauses are, or would be.
  Select select;      ///< In the other forms it projects every variable.
  std::vector<TriplePattern> constructed;
  std::vector<PatternTerm> described;
};

using Names = std::set<std::string, std::less<>>;

/// False for the variables that stand for blank nodes, and for those that the query does not name.
inline bool is_visible(std::string_view variable) { return !variable.contains(':'); }

/// Appends the variables that it may bind, in written order and with repeats.
void list_in_scope(const Element& element, std::vector<std::string>& out);
/// Without repeats.
std::vector<std::string> in_scope(const Group& group);
/// Adds the variables that every one of its solutions binds.
void add_certain(const Element& element, Names& out);
Names certain_in(const Group& group);
/// Adds the variables that it names anywhere, but for those that a subquery keeps to itself.
void add_mentioned(const Group& group, Names& out);
void add_mentioned(const Expression& expression, Names& out);

}  // namespace sheaf::sparql::ast
