#include "gql/aggregate_scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "function/aggregate.h"
#include "function/registry.h"

namespace sheaf::gql {
namespace {

using Kind = ast::ExprKind;

bool calls_aggregate(const ast::Expr& expr) { return expr.kind == Kind::Call && find_aggregate(expr.name.text); }

/// Walks an expression, knowing which names its lambdas and LETs hide.
class Search {
 public:
  explicit Search(const Scope& scope) : scope_(scope) {}

  std::vector<Variable> group_variables(const ast::Expr& call) {
    Search inner(scope_);
    inner.hidden_ = hidden_;
    std::vector<Variable> found;
    for (const ast::ExprPtr& argument : call.arguments) inner.collect(*argument, found);
    return found;
  }

  bool has_vertical(const ast::Expr& expr) {
    if (calls_aggregate(expr) && group_variables(expr).empty()) return true;
    bool found = false;
    for_each_argument(expr, [&](const ast::Expr& argument, std::size_t) { found = found || has_vertical(argument); });
    return found;
  }

  void refuse_aggregate_of_local(const ast::Expr& expr) {
    if (calls_aggregate(expr) && group_variables(expr).empty()) {
      Search inner(scope_);
      return inner.refuse_reads(expr, hidden_);
    }
    for_each_argument(expr, [&](const ast::Expr& argument, std::size_t) { refuse_aggregate_of_local(argument); });
  }

 private:
  void refuse_reads(const ast::Expr& expr, const std::vector<std::string_view>& locals) {
    const std::string& name = expr.name.text;
    if (expr.kind == Kind::Variable && std::ranges::contains(locals, name) && !std::ranges::contains(hidden_, name)) {
      throw Error(status::semantic_error,
                  fmt::format("an aggregate cannot read '{}', which is local to an expression", name), expr.span,
                  "aggregate a list with a function such as list_sum");
    }
    for_each_argument(expr, [&](const ast::Expr& argument, std::size_t) { refuse_reads(argument, locals); });
  }

  template <class Visit>
  void for_each_argument(const ast::Expr& expr, Visit visit) {
    // Nested simple CASEs would multiply the visits to their operands.
    if (expr.shared && !seen_.insert(&expr).second) return;
    const std::size_t outside = hidden_.size();
    if (expr.kind == Kind::Lambda) hidden_.insert(hidden_.end(), expr.fields.begin(), expr.fields.end());
    for (std::size_t i = 0; i < expr.arguments.size(); ++i) {
      if (expr.kind == Kind::Let && i == 1) hidden_.emplace_back(expr.name.text);
      visit(*expr.arguments[i], i);
    }
    hidden_.resize(outside);
  }

  void collect(const ast::Expr& expr, std::vector<Variable>& found) {
    if (calls_aggregate(expr)) return;
    if (expr.kind == Kind::Variable) return add(expr.name.text, found);
    for_each_argument(expr, [&](const ast::Expr& argument, std::size_t position) {
      // `size(e)` and `e[0]` read the list, not each of its elements.
      const bool as_list =
          expr.kind == Kind::Call && argument.kind == Kind::Variable && takes_list(expr.name.text, position);
      if (!as_list) collect(argument, found);
    });
  }

  void add(const std::string& name, std::vector<Variable>& found) const {
    if (std::ranges::contains(hidden_, name) || std::ranges::contains(found, name, &Variable::name)) return;
    const auto latest_first = std::views::reverse(scope_);
    const auto variable = std::ranges::find(latest_first, name, &Variable::name);
    if (variable != latest_first.end() && variable->is_group) found.push_back(*variable);
  }

  const Scope& scope_;
  std::vector<std::string_view> hidden_;
  std::set<const ast::Expr*> seen_;
};

}  // namespace

std::vector<Variable> group_variables_of(const ast::Expr& call, const Scope& scope) {
  return Search(scope).group_variables(call);
}

void refuse_aggregate_of_local(const ast::Expr& expr, const Scope& scope) {
  Search(scope).refuse_aggregate_of_local(expr);
}

bool has_vertical_aggregate(const ast::Expr& expr, const Scope& scope) { return Search(scope).has_vertical(expr); }

}  // namespace sheaf::gql
