#include "procedure/kernel/variables.h"

#include "vector/builder.h"

namespace sheaf::procedure {
namespace {

VectorPtr read_global(AggregatorVariable& variable, ReadKind kind, const KernelCall& call) {
  const Aggregator& states = variable.visible();
  if (!call.arguments.empty()) {
    const Buffer zeros = Buffer::of_zeros<Cell>(call.size);
    return states.read(kind, {.list = zeros.as<Cell>()}, call.arguments[0], call.rows, call.size);
  }
  static constexpr Cell only = 0;
  const auto read = [&] { return states.read(kind, {.list = &only}, nullptr, Selection::all(1), 1); };
  return make_constant(kind == ReadKind::Aggregator ? variable.global.get(read) : read(), call.size);
}

/// Calls `read(cells, rows)` for the rows whose first argument is a node, and makes the result null at the others.
template <class ReadNodes>
VectorPtr read_nodes(const Topology& topology, const KernelCall& call, const Type& type, std::optional<Span> span,
                     ReadNodes read) {
  const Buffer cells = Buffer::of<Cell>(call.size);
  Selection present;
  try {
    present = topology.find_cells(call.arguments[0], call.rows, cells.as<Cell>());
  } catch (const Error& error) {
    throw located(error, span);
  }
  if (present.empty()) return make_constant(type, {}, call.size);
  const Piece piece{.rows = present, .vector = read(Cells{.list = cells.as<Cell>()}, present)};
  return present.size() == call.rows.size() ? piece.vector : assemble(type, call.size, {&piece, 1});
}

/// For the rows between the selected ones too, if they are few and hold nodes: loops over a range vectorize, and a read
/// that follows from this one can do the same. Otherwise null.
VectorPtr read_range(const Topology& topology, const KernelCall& call, const Aggregator& states) {
  const Vector& nodes = *call.arguments[0];
  const Selection range = Selection::range(call.rows.begin_row(), call.rows.end_row());
  if (call.rows.is_dense() || call.rows.size() < range.size() / 2 || nodes.encoding != Encoding::Flat ||
      nodes.validity) {
    return nullptr;
  }
  const Buffer cells = Buffer::of<Cell>(call.size);
  if (!topology.try_find_cells(nodes, range, cells.as<Cell>())) return nullptr;
  return states.read(ReadKind::Aggregator, {.list = cells.as<Cell>()}, nullptr, range, call.size);
}

/// Nodes as their numbers, or the reverse.
VectorPtr retyped(const KernelCall& call, const Type& type) {
  const VectorPtr flat = flatten(call.arguments[0], call.rows);
  const MutableVectorPtr result = make_flat(type, call.size, flat->values);
  result->validity = flat->validity;
  return result;
}

std::function<VectorPtr(const KernelCall&)> reader_of(Variables& variables, const Expr& expr, bool at_once) {
  const Read read = *as_read(expr);
  const Topology& topology = variables.topology;
  const Type type = expr.type;
  const std::optional<Span> span = expr.span;
  switch (read.kind) {
    case ReadKind::Scalar:
      return [type, &scalar = variables.scalar(read.variable)](const KernelCall& call) {
        return make_constant(scalar.vector.get([&] { return make_constant(type, scalar.value, 1); }), call.size);
      };
    case ReadKind::SetSize:
      return [&set = variables.set(read.variable)](const KernelCall& call) {
        return make_constant(TypeId::Int64, std::int64_t{set.size()}, call.size);
      };
    case ReadKind::Membership:
      return [=, &topology, &set = variables.set(read.variable)](const KernelCall& call) {
        return read_nodes(topology, call, type, span, [&](Cells cells, const Selection& rows) -> VectorPtr {
          const MutableVectorPtr result = make_flat(type, call.size);
          rows.for_each([&, out = result->data<std::uint8_t>()](std::size_t row) {
            out[row] = test_bit(set.bits(), cells.list[row]) ? 1 : 0;
          });
          return result;
        });
      };
    case ReadKind::NodeId:
      return [type](const KernelCall& call) { return retyped(call, type); };
    case ReadKind::NodeOf:
      return [=, &topology](const KernelCall& call) {
        return read_nodes(topology, call, type, span,
                          [&](Cells /*cells*/, const Selection& /*rows*/) { return retyped(call, type); });
      };
    default:
      return [=, &topology, &variable = variables.aggregator(read.variable)](const KernelCall& call) {
        check(variable.current != nullptr, "an aggregator is declared before it is read");
        if (!read.per_node) return read_global(variable, read.kind, call);
        if (!at_once && read.kind == ReadKind::Aggregator && variable.type().is_plain()) {
          if (VectorPtr values = read_range(topology, call, variable.visible())) return values;
        }
        return read_nodes(topology, call, type, span, [&](Cells cells, const Selection& rows) {
          const Aggregator& states = at_once ? *variable.current : variable.visible();
          return states.read(read.kind, cells, call.arguments.size() > 1 ? call.arguments[1] : nullptr, rows,
                             call.size);
        });
      };
  }
}

}  // namespace

Error located(const Error& error, std::optional<Span> span) {
  if (error.span() || error.ends_statement()) return error;
  return {error.gqlstatus(), error.message(), span, error.hint()};
}

void AggregatorVariable::update(Action action, const VectorPtr& operand, const Selection& rows, Cells cells,
                                EntryCodec::Room& room, std::optional<Span> span) const try {
  if (action == Action::Assign && type().is_plain()) {
    const Updates updates = codec->encode(operand, rows, cells, room);
    if (updates.count < rows.size()) {
      throw Error(status::null_not_allowed, type().to_string() + " cannot be null", std::nullopt,
                  "give a value for that case with coalesce()");
    }
    return current->assign(updates);
  }
  if (action != Action::Combine) current->clear(cells.at(rows, room.cells), rows.size());
  if (action == Action::Clear) return;
  const Updates updates = codec->encode(operand, rows, cells, room);
  if (updates.count == 0) return;
  current->combine(updates);
  current->settle(updates);
} catch (const Error& error) {
  throw located(error, span);
}

Variables::Variables(Environment given)
    : environment(std::move(given)),
      execution{.work = environment.work,
                .graph = environment.graph,
                .parameters = environment.parameters,
                .now = environment.now,
                .batch_size = environment.settings.batch_size,
                .slot_count = 0},
      topology(execution) {}

ScalarVariable& Variables::scalar(ScalarId id) {
  while (scalars_.size() <= id) scalars_.emplace_back();
  return scalars_[id];
}

AggregatorVariable& Variables::aggregator(AggregatorId id) {
  while (aggregators_.size() <= id) aggregators_.emplace_back();
  return aggregators_[id];
}

ActiveSet& Variables::set(SetId id) {
  while (sets_.size() <= id) sets_.emplace_back(topology.size());
  return sets_[id];
}

ExprPtr Variables::bind(const Expr& read, std::vector<ExprPtr> arguments, bool at_once) {
  auto bound = std::make_shared<Expr>(read);
  bound->arguments = std::move(arguments);
  bound->kernel = make_kernel(read.kernel->traits(), reader_of(*this, read, at_once));
  return bound;
}

ExprPtr Variables::resolve(const ExprPtr& expr) {
  return rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (as_read(*part) == nullptr) return nullptr;
    std::vector<ExprPtr> arguments;
    for (const ExprPtr& argument : part->arguments) arguments.push_back(resolve(argument));
    return bind(*part, std::move(arguments), false);
  });
}

}  // namespace sheaf::procedure
