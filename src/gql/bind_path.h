#pragma once

#include <deque>
#include <map>
#include <set>

#include "gql/query_binder.h"

namespace sheaf::gql {

/// A WHERE, or the value that a property of `element` must equal.
struct PatternCondition {
  const ast::Expr* value = nullptr;
  ExprPtr element;
  const ast::Name* property = nullptr;
};

/// Binds the part of a path pattern that becomes one link: first its shape, and later, when all variables of the MATCH
/// are declared, its conditions. It also lends the MATCH what both need.
class PathBinder {
 public:
  struct Setting {
    /// Node patterns that the MATCH has taken as the link's ends, and those whose variable alone it has taken.
    std::set<const ast::PathTerm*> ends;
    std::set<const ast::PathTerm*> end_names;
    Slot first_slot = 0;     ///< Of the MATCH.
    bool bounded = false;    ///< A mode around the link keeps its paths finite.
    bool says_walk = false;  ///< WALK or REPEATABLE ELEMENTS is written around it.
  };

  /// `link` has its ends, selector and modes. `term` keeps its own mode and variable only if it is not the whole
  /// pattern.
  PathBinder(QueryBinder& binder, logical::Clauses& out, logical::PathLink link, Setting setting,
             const ast::PathTerm& term, bool is_whole);
  PathBinder(const PathBinder&) = delete;
  PathBinder& operator=(const PathBinder&) = delete;

  [[nodiscard]] const logical::PathLink& link() const { return link_; }
  /// Outputs that are made on first use.
  ExprPtr path(const std::string& name = {});
  ExprPtr length();
  [[nodiscard]] const TableSet& edge_tables() const { return edge_tables_; }
  /// A list of all edges of the path, if a variable is that.
  [[nodiscard]] std::optional<Slot> edge_list() const;

  /// Takes a condition on an end that reads the inside of the link. Returns false for any other.
  bool take_condition(const ExprPtr& condition, Span span);
  /// Binds the conditions, and leaves in `outside` those that concern only the ends.
  void bind_conditions(std::vector<ExprPtr>& outside);

  /// Applies what it can of a condition that every path must meet afterwards. `whole_path` holds the link's paths.
  void prune_by(const ast::Expr& condition, std::optional<Slot> whole_path);

  static TableSet tables_for(QueryBinder& binder, const ast::PathTerm& element);
  static void list_conditions(const ast::PathTerm& term, const ExprPtr& element, std::vector<PatternCondition>& out);
  static ExprPtr bind_condition(QueryBinder& binder, const PatternCondition& condition);
  /// The column of an element's variable, if that is bound already.
  static ExprPtr find_bound(QueryBinder& binder, const ast::PathTerm& element, logical::Clauses& out);

 private:
  /// A sequence of the link, with what its conditions see and need.
  struct Region {
    const Region* outer = nullptr;
    const ast::PathTerm* quantifier = nullptr;  ///< The innermost around it.
    std::vector<std::size_t> place;             ///< The way to it through `parts`.
    Scope variables;                            ///< They hide lists, and ends, of the same names.
    std::vector<PatternCondition> conditions;
    std::vector<std::pair<std::size_t, const ast::Expr*>> costs;  ///< By part.
    ExprPtr taken;                                                ///< Null where a path does not pass through it.
  };

  struct Declared {
    ExprPtr column;
    const ast::PathTerm* quantifier = nullptr;
  };

  /// The names that every path has bound so far, and those that some have.
  struct Seen {
    std::set<std::string> surely;
    std::set<std::string> perhaps;
  };

  void add(const ast::PathTerm& term, Region& region, logical::PathTerm& sequence);
  void add_sequence(const ast::PathTerm& term, Region& region, logical::PathTerm& sequence);
  void add_element(const ast::PathTerm& element, Region& region, logical::PathTerm& sequence);
  void add_choice(const ast::PathTerm& term, Region& region, logical::PathTerm& sequence);
  void add_repeat(const ast::PathTerm& term, Region& region, logical::PathTerm& sequence);
  Region& add_region(Region& outer, const logical::PathTerm& sequence, std::size_t branch);
  /// The element that a variable stands for already, or null if this pattern binds it.
  ExprPtr earlier_value(const ast::PathTerm& element, const Region& region);
  ExprPtr declare(const ast::PathTerm& element, const TableSet& tables, Region& region);
  ExprPtr add_output(logical::PathOutput::Kind kind, std::uint32_t source, const std::string& name, const Type& type,
                     bool is_list, std::optional<TableSet> tables = std::nullopt);

  // In path_pruning.cpp.
  [[nodiscard]] bool is_variable_for(const ast::Expr& expr, Slot slot) const;
  void bound_repeats(std::int64_t length);
  void require(const ast::Expr& quantified, Slot element, TypeId kind, logical::PathTerm& sequence);

  logical::PathTerm& sequence_of(const Region& region);
  void place(const ExprPtr& condition, Region& region, Span span);
  [[nodiscard]] bool reads_inside(const Expr& expr) const;
  [[nodiscard]] bool reads_whole_path(const Expr& expr) const;

  QueryBinder& binder_;
  logical::Clauses& out_;
  logical::PathLink link_;
  Setting setting_;
  std::deque<Region> regions_;
  std::map<std::string, Declared> declared_;
  Seen seen_;
  std::vector<const ast::Name*> joined_;  // Those that the rest of the MATCH declares.
  std::set<Slot> inside_;
  /// The outputs that are known only for a whole path, and those among them that an endless loop can make longer.
  std::set<Slot> whole_;
  std::set<Slot> endless_;
  bool in_endless_loop_ = false;
  bool has_endless_loop_ = false;
  TableSet edge_tables_;
  ExprPtr path_;
  ExprPtr length_;
};

}  // namespace sheaf::gql
