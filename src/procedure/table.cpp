#include "procedure/table.h"

#include <fmt/format.h>

#include "graph/snapshot.h"
#include "procedure/program.h"

namespace sheaf::procedure {

Table::Table(Type row) : row_(std::move(row)) {
  for (const Field& field : row_.fields()) columns_.push_back({.latest = VectorBuilder(field.type)});
}

void Table::append(std::span<const Value> row) {
  count(1);
  for (std::size_t i = 0; i < row.size(); ++i) columns_[i].latest.append(row[i]);
}

void Table::append(Chunk rows) {
  // A small vector would cost more to keep than its rows.
  constexpr Row most_copied = 1024;
  count(rows.size);
  if (rows.size > most_copied) close_latest();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (rows.size > most_copied) {
      columns_[i].parts.push_back(std::move(rows.columns[i]));
    } else {
      columns_[i].latest.append(rows.columns[i], Selection::all(rows.size));
    }
  }
}

VectorPtr Table::records() {
  close_latest();
  const MutableVectorPtr records = make_flat(row_, size_);
  for (auto& [parts, latest] : columns_) {
    if (parts.empty()) {
      records->children.push_back(latest.finish());
    } else {
      parts = {flatten(parts.size() == 1 ? parts[0] : make_concat(latest.type(), parts))};
      records->children.push_back(parts[0]);
    }
  }
  return records;
}

void Table::count(Row rows) {
  if (rows >= no_row - size_) {
    throw Error(status::limit_exceeded, fmt::format("a table can hold at most {} rows", no_row - 1));
  }
  size_ += rows;
}

void Table::close_latest() {
  for (auto& [parts, latest] : columns_) {
    if (latest.size() != 0) parts.push_back(latest.finish());
  }
}

VectorPtr list_of(VectorPtr elements) {
  const MutableVectorPtr list = make_flat(Type::list(elements->type), 1);
  *list->data<ListRef>() = {.offset = 0, .size = elements->size};
  list->children = {std::move(elements)};
  return list;
}

ExprPtr make_list_read(bool is_set, std::uint32_t variable, const Type& element, std::string name,
                       std::vector<ListRead>& reads) {
  const auto list = std::make_shared<VectorPtr>();
  // To say that it reads the graph keeps it from being folded or remembered.
  KernelPtr kernel =
      make_kernel({.reads_graph = true}, [list](const KernelCall& call) { return make_constant(*list, call.size); });
  ExprPtr expr = make_kernel_call(ExprKind::Call, fmt::format("{}[{}]", is_set ? "nodes" : "rows", name),
                                  Type::list(element), std::move(kernel), {});
  reads.push_back({.is_set = is_set, .variable = variable, .list = list, .expr = expr});
  return expr;
}

}  // namespace sheaf::procedure
