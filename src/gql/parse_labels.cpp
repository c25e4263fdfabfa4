#include <algorithm>
#include <utility>

#include "gql/grammar.h"
#include "gql/limits.h"

namespace sheaf::gql {
namespace {

using ast::LabelExpr;

LabelExpr parse_label_factor(Cursor& in) {
  const Cursor::Nested nested(in);
  LabelExpr factor;
  if (in.accept("!")) {
    factor.kind = LabelExpr::Kind::Not;
    factor.operands.push_back(parse_label_factor(in));
  } else if (in.accept("(")) {
    factor = parse_label_expression(in);
    in.expect(")");
  } else if (!in.accept("%")) {
    factor = parse_label(in);
  }
  return factor;
}

LabelExpr parse_label_chain(Cursor& in, LabelExpr::Kind kind) {
  const bool disjunction = kind == LabelExpr::Kind::Or;
  LabelExpr chain;
  chain.kind = kind;
  do {
    chain.operands.push_back(disjunction ? parse_label_chain(in, LabelExpr::Kind::And) : parse_label_factor(in));
  } while (in.accept(disjunction ? "|" : "&"));
  if (chain.operands.size() == 1) return std::move(chain.operands.front());
  return chain;
}

}  // namespace

LabelExpr parse_label(Cursor& in) {
  if (!in.accept("$ (")) return {.kind = LabelExpr::Kind::Label, .label = in.name("a label")};
  LabelExpr label{.kind = LabelExpr::Kind::Label, .value = parse_expression(in)};
  in.expect(")");
  return label;
}

LabelExpr parse_label_expression(Cursor& in) { return parse_label_chain(in, LabelExpr::Kind::Or); }

std::vector<std::string> parse_label_set(Cursor& in) {
  std::vector<std::string> labels;
  do {
    limits::items.check(labels.size() + 1, in.peek().span());
    labels.push_back(in.name("a label").text);
  } while (in.accept("&"));
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
  return labels;
}

}  // namespace sheaf::gql
