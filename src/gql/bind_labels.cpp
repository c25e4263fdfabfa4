#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/check.h"
#include "gql/literal.h"
#include "gql/query_binder.h"
#include "graph/element_functions.h"

namespace sheaf::gql {
namespace {

using LabelKind = ast::LabelExpr::Kind;

/// Which of a table's elements satisfy a label expression. In this order, AND is the minimum and OR the maximum.
enum class Share : std::uint8_t { None, Some, All };

Share share_with(const ElementTable& table, std::string_view label) {
  if (table.find_label_column(label)) return Share::Some;
  return table.has_label(label) ? Share::All : Share::None;
}

Share share_satisfying(const ElementTable& table, const ast::LabelExpr& labels) {
  Share share = labels.kind == LabelKind::And ? Share::All : Share::None;
  switch (labels.kind) {
    case LabelKind::Label:
      return share_with(table, labels.label.text);
    case LabelKind::Wildcard:
      if (table.has_label_columns()) share = Share::Some;
      for (const std::string& label : table.labels) share = std::max(share, share_with(table, label));
      return share;
    case LabelKind::Not:
      share = share_satisfying(table, labels.operands.front());
      if (share == Share::Some) return share;
      return share == Share::All ? Share::None : Share::All;
    case LabelKind::And:
      for (const ast::LabelExpr& operand : labels.operands) share = std::min(share, share_satisfying(table, operand));
      return share;
    case LabelKind::Or:
      for (const ast::LabelExpr& operand : labels.operands) share = std::max(share, share_satisfying(table, operand));
      return share;
  }
  std::unreachable();
}

void check_labels_are_declared(const ast::LabelExpr& labels, TypeId kind, const std::vector<std::string>& declared) {
  for (const ast::LabelExpr& operand : labels.operands) check_labels_are_declared(operand, kind, declared);
  const ast::Name& label = labels.label;
  if (labels.kind != LabelKind::Label || std::ranges::contains(declared, label.text)) return;
  throw Error(status::invalid_reference,
              fmt::format("this graph has no {} label '{}'", kind == TypeId::Node ? "node" : "edge", label.text),
              label.span, suggest_nearest(label.text, declared))
      .about("label", label.text);
}

ExprPtr make_row_test(const ExprPtr& element, const ast::LabelExpr& labels, const GraphSchema& schema) {
  std::vector<ExprPtr> operands;
  for (const ast::LabelExpr& operand : labels.operands) operands.push_back(make_row_test(element, operand, schema));
  switch (labels.kind) {
    case LabelKind::Label:
      return make_has_label(element, labels.label.text, schema);
    case LabelKind::Wildcard:
      return make_call(">", {make_call("size", {make_labels(element, schema)}), make_literal(0)});
    case LabelKind::Not:
      return make_call("not", std::move(operands));
    case LabelKind::And:
      return make_form(ExprKind::And, std::move(operands));
    case LabelKind::Or:
      return make_form(ExprKind::Or, std::move(operands));
  }
  std::unreachable();
}

}  // namespace

Value QueryBinder::fixed_value(const ast::Expr& expr) {
  const ExprPtr value = bind_standalone(expr);
  if (value->kind == ExprKind::Constant) return value->value;
  if (dialect_ != nullptr) return dialect_->fixed_value(value, expr.span);
  throw Error(status::semantic_error, "outside a procedure, this must be a constant", expr.span);
}

ast::LabelExpr QueryBinder::spelled_out(const ast::LabelExpr& labels) {
  if (!labels.value) {
    ast::LabelExpr same{.kind = labels.kind, .label = labels.label};
    for (const ast::LabelExpr& operand : labels.operands) same.operands.push_back(spelled_out(operand));
    return same;
  }
  const Value value = fixed_value(*labels.value);
  if (value.is_null()) return {.kind = LabelKind::And};
  ast::LabelExpr any{.kind = LabelKind::Or};
  for (const Value& label : value.type_id() == TypeId::List ? std::span(value.as<List>()) : std::span(&value, 1)) {
    if (label.type_id() != TypeId::String) {
      throw Error(status::invalid_value_type,
                  fmt::format("expected a label or a list of labels, found {}", value.to_string()), labels.value->span);
    }
    any.operands.push_back({.kind = LabelKind::Label, .label = {label.as<std::string>(), labels.value->span}});
  }
  return any;
}

ast::EdgeDirection QueryBinder::direction_of(const ast::PathTerm& edge) {
  if (!edge.heading) return edge.direction;
  const Value value = fixed_value(*edge.heading);
  const std::string word = lower_case(value.to_string());
  if (word != "out" && word != "in" && word != "both") {
    throw Error(status::data_exception, fmt::format("a direction is 'out', 'in' or 'both', not {}", value.to_string()),
                edge.heading->span);
  }
  return {.left = word != "out", .undirected = true, .right = word != "in"};
}

TableSet QueryBinder::tables_with(const ast::LabelExpr& written, TypeId kind) {
  const ast::LabelExpr labels = spelled_out(written);
  TableSet tables = schema_.all_tables(kind);
  if (schema_.closed) {
    std::vector<std::string> declared;
    for (const TableId id : tables) std::ranges::copy(schema_.table(kind, id).labels, std::back_inserter(declared));
    check_labels_are_declared(labels, kind, declared);
  }
  std::erase_if(tables, [&](TableId id) { return share_satisfying(schema_.table(kind, id), labels) == Share::None; });
  return tables;
}

ExprPtr QueryBinder::label_test_by_row(const ExprPtr& element, const ast::LabelExpr& written) {
  const ast::LabelExpr labels = spelled_out(written);
  const bool varies = std::ranges::any_of(tables_of(*element), [&](TableId id) {
    return share_satisfying(schema_.table(element->type.id(), id), labels) == Share::Some;
  });
  return varies ? make_row_test(element, labels, schema_) : nullptr;
}

}  // namespace sheaf::gql
