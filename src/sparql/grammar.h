#pragma once

#include <map>

#include "rdf/lexer.h"
#include "sparql/ast.h"

namespace sheaf::sparql {

/// Recursive descent over the grammar of SPARQL 1.1 Query.
class Parser {
 public:
  explicit Parser(std::string_view text);

  ast::Query query();

 private:
  /// A bound on one query, which keeps the stack and the time of every later stage in check.
  struct Limit {
    std::size_t most;
    std::string_view what;
  };
  static constexpr Limit most_depth{100, "levels of nesting"};
  static constexpr Limit most_patterns{2000, "patterns, path steps and clauses"};
  static constexpr Limit most_items{1000, "variables or arguments in one list"};

  /// Counts a level of nesting for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : parser_(parser), outer_(parser.depth_) { deepen(); }
    ~Nesting() { parser_.depth_ = outer_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    void deepen() { parser_.require(most_depth, ++parser_.depth_); }

   private:
    Parser& parser_;
    std::size_t outer_;
  };

  /// Where triples go, and what they may hold.
  struct Triples {
    std::vector<ast::Element>& out;
    bool is_template = false;
  };

  // parser.cpp: tokens, terms and whole queries.
  rdf::Token take();
  bool accept(std::string_view symbol);
  bool accept_keyword(std::string_view keyword);
  void expect(std::string_view symbol);
  void expect_keyword(std::string_view keyword);
  [[noreturn]] void expected(std::string_view what) const;
  void require(const Limit& limit, std::size_t count) const;
  [[nodiscard]] Span since(std::size_t begin) const { return {begin, previous_end_}; }
  [[nodiscard]] bool at_iri() const;
  [[nodiscard]] bool at_literal() const;
  std::string iri();
  std::string variable();
  rdf::Term literal();
  PatternTerm variable_or_iri();
  void prologue();
  void dataset();
  void construct();
  void describe();
  ast::Select select(bool is_whole_query);
  void where_and_modifiers(ast::Select& select);
  void modifiers(ast::Select& select);
  ast::Item grouping_key();
  std::int64_t row_count();

  // parse_pattern.cpp
  ast::Group group();
  bool other_than_triples(ast::Group& group);
  ast::Element bind(const ast::Group& group);
  ast::Values values();
  std::vector<ast::Element> triples_template();
  void triples(const Triples& into);
  void properties(const PatternTerm& subject, const Triples& into);
  [[nodiscard]] bool at_verb(const Triples& into) const;
  PatternTerm node(const Triples& into, bool* had_triples = nullptr);
  PatternTerm collection(const Triples& into);
  PatternTerm blank_node();
  PatternTerm fresh_variable();
  void add_triple(TriplePattern triple, std::vector<ast::Element>& out);
  void add_path(const PatternTerm& subject, const ast::Path& path, const PatternTerm& object,
                std::vector<ast::Element>& out);
  ast::Path path();
  ast::Path path_sequence();
  ast::Path path_element();
  ast::Path negated_set();
  rdf::Term predicate();

  // parse_expression.cpp
  ast::Expression expression() { return connective("||"); }
  ast::Expression connective(std::string_view symbol);
  ast::Expression relation();
  ast::Expression sum();
  ast::Expression product(ast::Expression first);
  ast::Expression unary();
  ast::Expression primary();
  ast::Expression constraint();
  [[nodiscard]] bool at_constraint() const;
  ast::Expression built_in();
  ast::Expression aggregate(std::string name, std::size_t begin);
  void argument_list(ast::Expression& call);

  rdf::Lexer lexer_;
  rdf::Token token_;
  std::size_t previous_end_ = 0;
  std::size_t tokens_ = 0;
  std::size_t depth_ = 0;
  std::size_t patterns_ = 0;
  std::size_t fresh_variables_ = 0;
  std::map<std::string, std::string> prefixes_;
  std::map<std::string, std::size_t> blank_labels_;  // The basic graph pattern of each.
  std::size_t basic_patterns_ = 0;
  std::size_t basic_pattern_ = 0;
  bool* saw_aggregate_ = nullptr;  // Null where none may stand.
  std::optional<Error> unsupported_;
  ast::Query query_;
};

}  // namespace sheaf::sparql
