#include "exec/write.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "vector/builder.h"

namespace sheaf {
namespace {

using Properties = boost::container::small_vector<PropertyValues, 8>;

std::span<const PropertyValues> view(const Properties& properties) { return {properties.data(), properties.size()}; }

/// Makes an error of the writer point at the part of the statement that caused it.
template <class Body>
decltype(auto) at(Span span, Body body) {
  try {
    return body();
  } catch (const Error& error) {
    throw Error(error.gqlstatus(), error.message(), span, error.hint());
  }
}

/// Whether both set the same properties to values of the same types, on elements of one kind.
bool are_alike(const ElementUpdate& left, const ElementUpdate& right) {
  const auto* first = std::get_if<SetProperties>(&left.change);
  const auto* second = std::get_if<SetProperties>(&right.change);
  return first != nullptr && second != nullptr && left.element->type == right.element->type &&
         first->remove_others == second->remove_others &&
         std::ranges::equal(first->properties, second->properties, [](const Assignment& one, const Assignment& other) {
           return one.property == other.property && one.value->type == other.value->type;
         });
}

class Application {
 public:
  Application(Chunk& rows, std::span<const Value> parameters, GraphWriter& writer, const WorkContext& work)
      : rows_(rows), all_(Selection::all(rows.size)), parameters_(parameters), writer_(writer), work_(work) {}

  void apply(const InsertElements& insert, Span /*span*/) {
    for (const NewElement& element : insert.elements) {
      work_.cancellation.check();
      rows_.columns.push_back(at(element.span, [&] { return add(element, insert.on_conflict); }));
    }
  }

  void apply(const UpdateElements& update, Span /*span*/) {
    for (auto first = update.updates.begin(), last = first; first != update.updates.end(); first = last) {
      work_.cancellation.check();
      // Items that are alike go in one call, so that two nodes can swap their keys.
      const std::size_t most = no_row / rows_.size;
      for (++last; last != update.updates.end() && std::cmp_less(last - first, most) && are_alike(*first, *last);)
        ++last;
      if (first->element->type.is_element()) at({first->span.begin, last[-1].span.end}, [&] { change({first, last}); });
    }
  }

  void apply(const DeleteElements& erase, Span span) {
    // An edge that goes with its node does not dangle.
    for (const TypeId kind : {TypeId::Edge, TypeId::Node}) {
      for (const ExprPtr& element : erase.elements) {
        work_.cancellation.check();
        if (element->type.id() == kind) at(span, [&] { writer_.remove(values_of(*element), all_, erase.detach); });
      }
    }
  }

 private:
  [[nodiscard]] VectorPtr values_of(const Expr& operand) const {
    if (operand.kind == ExprKind::Column) return rows_.columns[operand.index];
    return make_constant(operand.type, operand.kind == ExprKind::Constant ? operand.value : parameters_[operand.index],
                         rows_.size);
  }

  VectorPtr add(const NewElement& element, OnConflict on_conflict) {
    Properties properties;
    for (const auto& [name, value] : element.properties) properties.push_back({name, values_of(*value)});
    const InsertRows input{
        .rows = all_, .properties = view(properties), .on_conflict = on_conflict, .undirected = element.undirected};
    const bool merges = on_conflict != OnConflict::Error;
    if (element.source) {
      const EdgeKey key{.source = merges, .destination = merges, .properties = {}};
      return writer_
          .insert_edges(element.labels, values_of(*element.source), values_of(*element.destination), key, input)
          .elements;
    }
    if (merges) require_key(element.labels);
    return writer_.insert_nodes(element.labels, input).elements;
  }

  /// Without a key nothing would conflict, and each run would add the same nodes again.
  void require_key(const std::vector<std::string>& labels) const {
    const GraphSchema& schema = writer_.definitions();
    const auto table = std::ranges::find(schema.nodes, labels, &NodeTable::labels);
    if (table == schema.nodes.end() ? schema.closed : !table->key.empty()) return;
    throw Error(status::semantic_error,
                fmt::format("nodes ({}{}) have no key to tell which exist already", labels.empty() ? "" : ":",
                            fmt::join(labels, "&")),
                std::nullopt, "declare a PRIMARY KEY, load them with COPY ... KEY, or use a plain INSERT");
  }

  /// The operand that `pick` takes from each update, one after another.
  template <class Pick>
  [[nodiscard]] VectorPtr joined(std::span<const ElementUpdate> updates, Pick pick) const {
    if (updates.size() == 1) return values_of(*pick(updates.front()));
    VectorBuilder builder(pick(updates.front())->type);
    for (const ElementUpdate& update : updates) builder.append(values_of(*pick(update)), all_);
    return builder.finish();
  }

  void change(std::span<const ElementUpdate> updates) {
    const VectorPtr elements = joined(updates, [](const ElementUpdate& update) { return update.element.get(); });
    if (const auto* label = std::get_if<SetLabel>(&updates.front().change)) {
      writer_.set_label(elements, all_, label->label, label->present);
      return;
    }
    const auto& set = std::get<SetProperties>(updates.front().change);
    Properties properties;
    for (std::size_t i = 0; i < set.properties.size(); ++i) {
      properties.push_back({set.properties[i].property, joined(updates, [&](const ElementUpdate& update) {
                              return std::get<SetProperties>(update.change).properties[i].value.get();
                            })});
    }
    writer_.set_properties(elements, Selection::all(elements->size), view(properties), set.remove_others);
  }

  Chunk& rows_;
  Selection all_;
  std::span<const Value> parameters_;
  GraphWriter& writer_;
  const WorkContext& work_;
};

}  // namespace

Chunk apply_write(const Write& write, Chunk rows, std::span<const Value> parameters, GraphWriter& writer,
                  const WorkContext& work) {
  Application application(rows, parameters, writer, work);
  std::visit([&](const auto& change) { application.apply(change, write.span); }, write.change);
  Chunk kept{.size = rows.size, .columns = {}};
  for (const std::uint32_t column : write.kept) kept.columns.push_back(rows.columns[column]);
  return kept;
}

}  // namespace sheaf
