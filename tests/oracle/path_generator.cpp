#include "oracle/path_generator.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace sheaf::oracle {
namespace {

enum class Selector : std::uint8_t { None, Groups, Any, Shortest, Cheapest };

bool is_single(const Term& term) { return term.kind == Kind::Node || term.kind == Kind::Edge; }

class PathGenerator {
 public:
  PathGenerator(Random& random, ExpressionGenerator& expressions, const Scope& outer, bool shows_ties)
      : random_(&random),
        expressions_(&expressions),
        outer_(&outer),
        selector_(
            static_cast<Selector>(shows_ties ? 2 + random.weighted({2, 4, 3}) : random.weighted({9, 3, 2, 4, 3}))),
        names_path_(shows_ties || random.percent(selector_ == Selector::Shortest ? 60 : 25)),
        name_percent_(random.pick<std::size_t>({0, 0, 30, 80})),
        filter_percent_(random.pick<std::size_t>({0, 0, 15, 40})),
        label_percent_(random.pick<std::size_t>({0, 30, 80})),
        totals_cost_(shows_ties || random.percent(80)),
        cost_form_(random.below(3)) {}

  GeneratedPath generate() {
    const std::string match_mode =
        random_->pick({"", "", "", "", "", "", "", "", "", "", "DIFFERENT EDGES ", "REPEATABLE ELEMENTS "});
    const std::string mode = random_->percent(selector_ == Selector::None ? 55 : 70) ? "" : path_mode();
    restricted_ = match_mode.starts_with('D') || (!mode.empty() && mode != "WALK ");
    follows_order_ = selector_ == Selector::None && match_mode.empty() && mode.empty() && random_->percent(20);

    const std::string path = names_path_ ? expressions_->fresh('p') : "";
    const Term source = end_node(60);
    const Term target = random_->percent(7) ? source : end_node(25);
    std::string pattern = end_pattern(source, 45);
    visible_ = {source};
    if (!outer_->empty()) visible_.push_back(random_->pick(*outer_));
    if (random_->percent(6)) visible_.push_back(target);
    pattern += random_->percent(50) ? concat({edge(), quantifier()}) : chain(2);
    visible_.push_back(target);
    pattern += end_pattern(target, 20);
    if (random_->percent(10)) pattern = concat({"(", pattern, " WHERE ", closing_condition(), ")"});

    const std::string prefix = selector_text(mode);
    const bool keeps = !prefix.empty() && random_->percent(8);
    GeneratedPath result;
    result.text = concat(
        {match_mode, names_path_ ? path + " = " : "", keeps ? "" : prefix, pattern, keeps ? " KEEP " + prefix : ""});
    result.ends = {source, target};
    sort_variables(result, path);
    return result;
  }

 private:
  std::string path_mode() { return random_->pick({"WALK ", "TRAIL ", "TRAIL ", "SIMPLE ", "ACYCLIC ", "ACYCLIC "}); }

  std::string selector_text(const std::string& mode) {
    const bool counts = random_->percent(35);
    const std::string count = counts ? expressions_->constant(random_->pick({1, 2, 2, 3})) + " " : "";
    switch (selector_) {
      case Selector::None:
        return (random_->percent(5) ? "ALL " : "") + mode;
      case Selector::Groups:
        return counts ? concat({"SHORTEST ", count, mode, "GROUPS "}) : "ALL SHORTEST " + mode;
      case Selector::Any:
        return "ANY " + count + mode;
      case Selector::Shortest:
        return (counts ? "SHORTEST " + count : "ANY SHORTEST ") + mode;
      case Selector::Cheapest:
        return (counts ? "CHEAPEST " + count : "ANY CHEAPEST ") + mode;
    }
    std::unreachable();
  }

  void sort_variables(GeneratedPath& result, const std::string& path) const {
    for (const Term& end : result.ends) {
      if (!is_outer(end) && !std::ranges::contains(result.fixed, end.text, &Term::text)) result.fixed.push_back(end);
    }
    Scope& inner = selector_ <= Selector::Groups ? result.fixed : result.open;
    if (names_path_) inner.emplace_back(path, Kind::Path);
    inner.insert(inner.end(), declared_.begin(), declared_.end());
    if (selector_ == Selector::Shortest && names_path_)
      result.fixed.emplace_back("PATH_LENGTH(" + path + ")", Kind::Integer);
    if (selector_ != Selector::Cheapest || !totals_cost_) return;
    Names costs;
    for (const Term& edge : declared_) {
      if (!std::ranges::contains(costed_, edge.text)) continue;
      costs.push_back(is_single(edge)
                          ? concat({"CASE WHEN ", edge.text, " IS NULL THEN 0 ELSE ", cost_of(edge.text), " END"})
                          : concat({"COALESCE(SUM(", cost_of(edge.text), "), 0)"}));
    }
    result.fixed.emplace_back("CAST(" + joined(costs, " + ") + " AS FLOAT64)", Kind::Float);
  }

  [[nodiscard]] bool is_outer(const Term& node) const { return std::ranges::contains(*outer_, node.text, &Term::text); }

  Term end_node(std::size_t reuse_percent) {
    const Names earlier = names_of(*outer_, Kind::Node);
    const bool reuses = !earlier.empty() && random_->percent(reuse_percent + 30);
    return {reuses ? random_->pick(earlier) : expressions_->fresh('n'), Kind::Node};
  }

  /// One node, found by its key or by a scan, or many.
  std::string end_pattern(const Term& node, std::size_t single_percent) {
    if (is_outer(node)) return "(" + node.text + ")";
    if (!random_->percent(single_percent)) return concat({"(", node.text, filler(node), ")"});
    if (random_->percent(50)) return concat({"(", node.text, " {uid: ", expressions_->existing("uid"), "})"});
    return concat({"(", node.text, random_->pick({":A", ":A|B|C", ""}), " {id: ", expressions_->existing("id"), "})"});
  }

  /// Labels and a condition.
  std::string filler(const Term& element) {
    const bool is_edge = element.kind == Kind::Edge;
    std::string text;
    if (is_edge && follows_order_) {
      text = ":F";
    } else if (random_->percent(is_edge ? label_percent_ : label_percent_ / 3)) {
      text = ":" + (random_->percent(50) ? expressions_->labels(element.kind)
                    : is_edge            ? random_->pick({"R", "R|S", "!T"})
                                         : random_->pick({"A", "A|B", "!C"}));
    }
    if (!random_->percent(filter_percent_)) return text;
    if (element.text.empty())
      return is_edge ? concat({text, " {w: ", expressions_->constant(random_->between(0, 3)), "}"}) : text;
    if (random_->percent(50)) return text + " WHERE " + expressions_->element_condition(element);
    return text + " WHERE " + condition_on(element);
  }

  /// Mostly relates `element` to another variable.
  std::string condition_on(const Term& element) {
    Scope singles = visible_;
    std::erase_if(singles, [](const Term& term) { return !is_single(term) && term.kind != Kind::Integer; });
    const Term other = singles.empty() ? element : random_->pick(singles);
    if (random_->percent(50)) return expressions_->safe_condition({element, other}, random_->pick({0, 0, 1}));
    return concat({expressions_->integer({element}, 0), random_->pick({" <> ", " <= ", " >= ", " < "}),
                   expressions_->integer({other}, 0)});
  }

  /// Before a selector, it may read a group variable only if that has a bound.
  std::string closing_condition() {
    Scope scope = declared_;
    if (has_endless_walk_) std::erase_if(scope, [](const Term& term) { return !is_single(term); });
    scope.push_back(visible_.front());
    scope.push_back(visible_.back());
    return expressions_->safe_condition(scope, 1);
  }

  Term declare(Kind kind) {
    const Term element{expressions_->fresh(kind == Kind::Node ? 'n' : 'e'), kind};
    declared_.push_back(element);
    visible_.push_back(element);
    return element;
  }

  Term element(Kind kind) {
    return random_->percent(std::max(name_percent_, filter_percent_)) ? declare(kind) : Term{"", kind};
  }

  std::string node() {
    const Term variable = element(Kind::Node);
    return concat({"(", variable.text, filler(variable), ")"});
  }

  /// Never null or negative, and sums exactly.
  [[nodiscard]] std::string cost_of(const std::string& edge) const {
    if (cost_form_ == 0) return "COALESCE(" + edge + ".w + 2, 3)";
    return cost_form_ == 1 ? "COALESCE(ABS(" + edge + ".w), 0)" : "COALESCE(" + edge + ".w + 1.25, 0.5)";
  }

  std::string edge() {
    const bool costs = selector_ == Selector::Cheapest && (!std::exchange(has_cost_, true) || random_->percent(85));
    const Term variable = costs && totals_cost_ ? declare(Kind::Edge) : element(Kind::Edge);
    if (costs && !variable.text.empty()) costed_.push_back(variable.text);
    return edge_named(variable, costs);
  }

  std::string edge_named(const Term& variable, bool costs) {
    const std::string cost = !costs ? "" : " COST " + (variable.text.empty() ? "2" : cost_of(variable.text));
    return directed("[" + variable.text + filler(variable) + cost + "]");
  }

  std::string directed(const std::string& inside) {
    switch (follows_order_ ? 0 : random_->weighted({12, 4, 6, 1, 1, 1, 1})) {
      case 0:
        return "-" + inside + "->";
      case 1:
        return "<-" + inside + "-";
      case 2:
        return "-" + inside + "-";
      case 3:
        return "~" + inside + "~";
      case 4:
        return "~" + inside + "~>";
      case 5:
        return "<~" + inside + "~";
      default:
        return "<-" + inside + "->";
    }
  }

  /// Makes the variables from number `first` on group variables.
  std::string quantifier(std::size_t first = 0) {
    for (std::size_t i = first; i < declared_.size(); ++i) {
      Term& variable = declared_[i];
      std::erase_if(visible_, [&](const Term& term) { return term.text == variable.text; });
      if (is_single(variable)) variable.kind = variable.kind == Kind::Node ? Kind::NodeGroup : Kind::EdgeGroup;
    }
    const bool may_be_endless = restricted_ || follows_order_ || selector_ != Selector::None;
    if (!may_be_endless || random_->percent(restricted_ ? 60 : 30)) {
      return random_->pick({"{1,2}", "{1,2}", "{1,3}", "{0,2}", "{,1}", "{2}", "{2,3}", "{1}", "{0,3}", "{3,4}"});
    }
    has_endless_walk_ = has_endless_walk_ || !restricted_;
    return random_->pick({"+", "+", "*", "*", "{1,}", "{2,}", "{3,}"});
  }

  /// Starts and ends with something other than a node pattern. If `needs_edge`, every match has one.
  std::string chain(int depth, bool needs_edge = false) {
    std::string text = needs_edge ? (random_->percent(75) ? edge() : choice(depth, true)) : link(depth);
    for (std::size_t more = random_->weighted({6, 4, depth == 2 ? 1U : 0U}); more > 0; --more) {
      text += concat({random_->percent(85) ? node() : " ", link(depth)});
    }
    return text;
  }

  std::string link(int depth) {
    const std::size_t first = declared_.size();
    const std::size_t nests = depth > 0 ? 1 : 0;
    const bool may_simplify = selector_ != Selector::Cheapest && !follows_order_;
    switch (random_->weighted({5, 6, 1, 7 * nests, 2 * nests, nests, 4 * nests, 2 * nests, may_simplify ? 1U : 0U})) {
      case 0:
        return edge();
      case 1:
        return concat({edge(), quantifier(first)});
      case 2:
        return edge() + "?";
      case 3:
        return concat({sub_path(depth - 1, true), quantifier(first)});
      case 4:
        return sub_path(depth - 1, true) + "?";
      case 5:
        return sub_path(depth - 1, false);
      case 6:
        return choice(depth - 1, false);
      case 7:
        return concat({choice(depth - 1, true), quantifier(first)});
      default:
        return directed("/" + simplified() + "/");
    }
  }

  std::string sub_path(int depth, bool is_quantified) {
    const std::size_t first = declared_.size();
    const std::string variable =
        !is_quantified && quantified_ == 0 && random_->percent(50) ? expressions_->fresh('p') : "";
    const std::string mode = random_->percent(is_quantified ? 8 : 60) && !follows_order_ ? path_mode() : "";
    const bool was_restricted = std::exchange(restricted_, restricted_ || (!mode.empty() && mode != "WALK "));
    const bool has_nodes = random_->percent(75);
    quantified_ += is_quantified ? 1 : 0;
    std::string text = concat({"(", variable.empty() ? "" : variable + " = ", mode, has_nodes ? node() : "",
                               chain(depth, is_quantified), has_nodes ? node() : ""});
    quantified_ -= is_quantified ? 1 : 0;
    restricted_ = was_restricted;
    if (declared_.size() > first && is_single(declared_.back()) && random_->percent(filter_percent_ + 15)) {
      text += " WHERE " + condition_on(declared_.back());
    }
    if (!variable.empty()) declared_.emplace_back(variable, Kind::Path);
    return text + ")";
  }

  std::string choice(int depth, bool needs_edge) {
    const char* symbol = random_->percent(65) ? " | " : " |+| ";
    Names operands;
    ++quantified_;
    if (random_->percent(35) && selector_ != Selector::Cheapest) {
      const Term shared = element(Kind::Edge);
      operands = {edge_named(shared, false), edge_named(shared, false)};
    } else {
      const Scope before = visible_;
      for (int i = random_->pick({2, 2, 2, 3}); i > 0; --i) {
        operands.push_back(needs_edge ? edge() : chain(std::min(depth, 0)));
        if (needs_edge && random_->percent(30)) operands.back() += concat({node(), link(0)});
        visible_ = before;
      }
    }
    --quantified_;
    return "(" + joined(operands, symbol) + ")";
  }

  std::string simplified() {
    const auto factor = [&] {
      return concat({random_->pick({"R", "R", "S", "!T", "(R | S)", "(R |+| S)", "<R", "-S", "(R S>)", "~R"}),
                     random_->pick({"", "", "?", "{1,2}"})});
    };
    return random_->percent(40) ? factor() : concat({factor(), random_->pick({" ", " | ", " |+| "}), factor()});
  }

  Random* random_;
  ExpressionGenerator* expressions_;
  const Scope* outer_;
  Selector selector_;
  bool names_path_;
  std::size_t name_percent_;
  std::size_t filter_percent_;
  std::size_t label_percent_;
  bool totals_cost_;
  std::size_t cost_form_;

  bool restricted_ = false;     ///< A mode ends any repetition here.
  bool follows_order_ = false;  ///< It follows only edges of the label that has no cycles.
  bool has_endless_walk_ = false;
  bool has_cost_ = false;
  int quantified_ = 0;  ///< How many quantifiers and choices are around this place.
  Scope declared_;      ///< Between the ends.
  Scope visible_;       ///< To a condition at this place.
  Names costed_;
};

}  // namespace

GeneratedPath generate_path(Random& random, ExpressionGenerator& expressions, const Scope& outer, bool shows_ties) {
  return PathGenerator(random, expressions, outer, shows_ties).generate();
}

}  // namespace sheaf::oracle
