#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/check.h"
#include "gql/query_binder.h"
#include "graph/element_functions.h"

namespace sheaf::gql {
namespace {

using ItemKind = ast::SetItem::Kind;

OnConflict policy_of(ast::Insert::Or written) {
  switch (written) {
    case ast::Insert::Or::Fail:
      return OnConflict::Error;
    case ast::Insert::Or::Ignore:
      return OnConflict::Ignore;
    case ast::Insert::Or::Replace:
      return OnConflict::Replace;
    case ast::Insert::Or::Update:
      return OnConflict::Update;
  }
  std::unreachable();
}

std::string describe(const ast::InsertElement& element) {
  return fmt::format("{}{}{}", element.variable ? element.variable->text : "", element.labels.empty() ? "" : ":",
                     fmt::join(element.labels, "&"));
}

void refuse_repeats(const ast::Set& set) {
  const auto removes = [](const ast::SetItem& item) {
    return item.value->kind == ast::ExprKind::Literal && item.value->value.is_null();
  };
  std::map<std::pair<std::string_view, std::string_view>, const ast::SetItem*> assigned;
  for (const ast::SetItem& item : set.items) {
    if (item.kind != ItemKind::Property) continue;
    const auto [earlier, is_new] = assigned.try_emplace({item.element->name.text, item.name.text}, &item);
    if (is_new || (removes(item) && removes(*earlier->second))) continue;
    throw Error(status::multiple_assignments,
                fmt::format("{}.{} is set twice", item.element->name.text, item.name.text), item.name.span,
                "keep one of them, or start another SET");
  }
}

}  // namespace

/// Binds one write clause. What it needs of each row becomes the outputs of the stage's query.
class WriteBinder {
 public:
  WriteBinder(QueryBinder& binder, const QueryBinder::IsNeeded& is_needed) : binder_(binder), is_needed_(is_needed) {}

  Stage bind(const ast::Write& clause, Span span) {
    write_.span = span;
    for (const Variable& variable : binder_.scope_) {
      if (variable.is_fixed || !is_needed_(variable.name)) continue;
      write_.kept.push_back(output(variable.name, variable.value)->index);
      carried_.push_back(binder_.carried(variable));
    }
    std::visit([&](const auto& held) { add(held); }, clause);
    write_.detail = fmt::to_string(fmt::join(details_, ", "));
    return {.query = std::move(binder_.query_), .write = std::move(write_), .next = {.columns = std::move(carried_)}};
  }

 private:
  /// A node of an INSERT: either bound before it, or one of its new elements.
  struct EndPoint {
    ExprPtr bound;
    std::size_t element = 0;
  };

  ExprPtr output(const std::string& name, const ExprPtr& value) {
    std::vector<logical::Output>& outputs = binder_.query_.outputs;
    auto index = static_cast<Slot>(outputs.size());
    if (value->kind == ExprKind::Column) index = output_of_slot_.try_emplace(value->index, index).first->second;
    if (index == outputs.size()) outputs.push_back({name, value});
    return make_column(index, value->type, name);
  }

  ExprPtr operand(const ExprPtr& value) {
    return value->kind == ExprKind::Constant || value->kind == ExprKind::Parameter ? value : output(value->name, value);
  }

  Assignment assignment(std::string property, const ExprPtr& value, Span span) {
    if (property.empty()) throw Error(status::semantic_error, "a property's name cannot be empty", span);
    if (holds_element(value->type)) {
      throw Error(status::invalid_value_type, fmt::format("property '{}' cannot hold nodes or edges", property), span,
                  "store a key, or insert an edge");
    }
    return {.property = std::move(property), .value = operand(value)};
  }

  void add(const ast::Insert& insert) {
    write_.name = "Insert";
    InsertElements bound{.on_conflict = policy_of(insert.on_conflict), .elements = {}};
    std::map<std::size_t, std::pair<EndPoint, EndPoint>> ends;
    for (const ast::InsertPath& path : insert.paths) {
      std::vector<EndPoint> nodes;
      for (const ast::InsertElement& node : path.nodes) nodes.push_back(add_node(node, path.edges.empty(), bound));
      std::string detail = fmt::format("({})", describe(path.nodes.front()));
      for (std::size_t i = 0; i < path.edges.size(); ++i) {
        const ast::InsertElement& edge = path.edges[i];
        ends[add_element(edge, TypeId::Edge, bound)] =
            edge.points_left ? std::pair(nodes[i + 1], nodes[i]) : std::pair(nodes[i], nodes[i + 1]);
        detail += fmt::format("{}-[{}]-{}({})", edge.points_left ? "<" : "", describe(edge),
                              edge.points_left ? "" : ">", describe(path.nodes[i + 1]));
      }
      details_.push_back(std::move(detail));
    }

    // The columns of the new elements come after all outputs, whose number is known only now.
    const auto position = [&](std::size_t element) {
      return static_cast<Slot>(binder_.query_.outputs.size() + element);
    };
    const auto column = [&](const EndPoint& end) {
      return end.bound ? end.bound : make_column(position(end.element), TypeId::Node, {});
    };
    for (const auto& [edge, nodes] : ends) {
      bound.elements[edge].source = column(nodes.first);
      bound.elements[edge].destination = column(nodes.second);
    }
    std::vector<const Declared*> needed;
    for (const auto& [name, declared] : declared_) {
      if (is_needed_(name)) needed.push_back(&declared);
    }
    std::ranges::sort(needed, {}, [](const Declared* declared) { return declared->name->span.begin; });
    for (const Declared* declared : needed) {
      write_.kept.push_back(position(declared->element));
      carried_.push_back({.name = declared->name->text,
                          .type = declared->kind,
                          .tables = {},
                          .labels = bound.elements[declared->element].labels});
    }
    write_.change = std::move(bound);
  }

  EndPoint add_node(const ast::InsertElement& node, bool alone, InsertElements& insert) {
    const auto declared = node.variable ? declared_.find(node.variable->text) : declared_.end();
    const Variable* variable = node.variable ? binder_.find_variable(node.variable->text) : nullptr;
    if (variable == nullptr && (declared == declared_.end() || declared->second.kind != TypeId::Node)) {
      return {.bound = nullptr, .element = add_element(node, TypeId::Node, insert)};
    }
    if (alone || !node.labels.empty() || !node.properties.empty()) {
      throw Error(status::semantic_error, fmt::format("variable '{}' is already defined", node.variable->text),
                  node.span, "write just the variable to attach an edge to that node, or use SET to change it");
    }
    if (variable == nullptr) return {.bound = nullptr, .element = declared->second.element};
    const ast::Expr reference{.kind = ast::ExprKind::Variable, .span = node.variable->span, .name = *node.variable};
    return {.bound = output(variable->name, binder_.bind_element(reference, TypeId::Node))};
  }

  std::size_t add_element(const ast::InsertElement& element, TypeId kind, InsertElements& insert) {
    NewElement added;
    added.labels = element.labels;
    added.undirected = element.undirected;
    added.span = element.span;
    for (const auto& [name, value] : element.properties) {
      added.properties.push_back(assignment(name.text, bind_property_value(*value), value->span));
    }
    if (const auto& name = element.variable) {
      if (binder_.find_variable(name->text) != nullptr ||
          !declared_.emplace(name->text, Declared{&*name, kind, insert.elements.size()}).second) {
        throw Error(status::semantic_error, fmt::format("variable '{}' is already defined", name->text), name->span,
                    "choose another name");
      }
    }
    insert.elements.push_back(std::move(added));
    return insert.elements.size() - 1;
  }

  ExprPtr bind_property_value(const ast::Expr& value) {
    try {
      return binder_.bind_value(value);
    } catch (const Error& error) {
      const auto is_meant = [&](const auto& declared) {
        return error.message() == fmt::format("unknown variable '{}'", declared.first);
      };
      if (std::ranges::none_of(declared_, is_meant)) throw;
      throw Error(error.gqlstatus(), "an INSERT cannot read the elements that it makes", error.span(),
                  "start another INSERT, or bind the value with LET first");
    }
  }

  void add(const ast::Set& set) {
    write_.name = "Set";
    UpdateElements bound;
    refuse_repeats(set);
    const ast::SetItem* previous = nullptr;
    for (const ast::SetItem& item : set.items) {
      const std::string& variable = item.element->name.text;
      const Span span{item.element->span.begin, std::max(item.name.span.end, item.value ? item.value->span.end : 0)};
      const ExprPtr element = output(variable, binder_.bind_element(*item.element));
      if (!item.value) {
        const bool present = item.kind == ItemKind::AddLabel;
        bound.updates.push_back({element, SetLabel{item.name.text, present}, span});
        details_.push_back(fmt::format("{}:{}{}", variable, present ? "" : "!", item.name.text));
      } else {
        // One change for a run of items, so that the parts of a key change together.
        const bool continues = previous != nullptr && previous->value && previous->element->name.text == variable &&
                               item.kind != ItemKind::AllProperties;
        if (!continues)
          bound.updates.push_back({element, SetProperties{{}, item.kind == ItemKind::AllProperties}, span});
        bound.updates.back().span.end = span.end;
        add_assignments(item, std::get<SetProperties>(bound.updates.back().change).properties);
        details_.push_back(fmt::format("{}.{}", variable, item.kind == ItemKind::Property ? item.name.text : "*"));
      }
      previous = &item;
    }
    write_.change = std::move(bound);
  }

  void add_assignments(const ast::SetItem& item, std::vector<Assignment>& assignments) {
    const Span span = item.value->span;
    const auto assign = [&](const std::string& property, const ExprPtr& value) {
      std::erase_if(assignments, [&](const Assignment& earlier) { return earlier.property == property; });
      assignments.push_back(assignment(property, value, span));
    };
    const ExprPtr value = binder_.bind_value(*item.value);
    if (item.kind == ItemKind::Property) return assign(item.name.text, value);
    if (value->type.id() != TypeId::Record && value->type.id() != TypeId::Null) {
      throw Error(status::invalid_value_type,
                  fmt::format("expected a record such as {{name: 'Ann'}}, found {}", value->type.to_string()), span,
                  value->type.id() == TypeId::Any ? "give all records of a list the same fields" : "");
    }
    const ExprPtr record = binder_.materialize({}, value, span, binder_.query_.clauses);
    for (const Field& field : record->type.fields()) assign(field.name, make_field(record, field.name, span));
  }

  void add(const ast::Delete& erase) {
    write_.name = erase.detach ? "DetachDelete" : "Delete";
    DeleteElements bound{.elements = {}, .detach = erase.detach};
    for (const ast::ExprPtr& item : erase.items) {
      const ExprPtr element = binder_.bind_element(*item);
      bound.elements.push_back(operand(element));
      details_.push_back(to_string(*element));
    }
    write_.change = std::move(bound);
  }

  struct Declared {
    const ast::Name* name;
    TypeId kind;
    std::size_t element;
  };

  QueryBinder& binder_;
  const QueryBinder::IsNeeded& is_needed_;
  Write write_;
  std::vector<Carried> carried_;
  std::vector<std::string> details_;
  std::map<Slot, Slot> output_of_slot_;
  std::map<std::string, Declared> declared_;
};

void refuse_write(const ast::Clause& clause, std::string_view place) {
  if (!ast::writes(clause)) return;
  throw Error(status::semantic_error, fmt::format("a query inside {} cannot write", place), clause.span);
}

Carried QueryBinder::carried(const Variable& variable) const {
  return {.name = variable.name,
          .type = variable.value->type,
          .tables = tables_of(*variable.value),
          .maybe_deleted = may_be_deleted(*variable.value),
          .is_group = variable.is_group};
}

bool QueryBinder::may_be_deleted(const Expr& value) const {
  return after_delete_ && may_hold_elements(value.type) &&
         (value.kind != ExprKind::Column || !existing_.contains(value.index));
}

ExprPtr QueryBinder::readable(ExprPtr value, Span span) const {
  return may_be_deleted(*value) ? make_existing(std::move(value), span) : value;
}

Stage QueryBinder::bind_write(const ast::Write& write, Span span, const IsNeeded& is_needed) {
  return WriteBinder(*this, is_needed).bind(write, span);
}

}  // namespace sheaf::gql
