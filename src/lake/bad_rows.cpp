#include "lake/bad_rows.h"

#include "vector/builder.h"

namespace sheaf {
namespace {

void append_range(Row first, Row count, const ReadRange& read, VectorBuilder& out, std::vector<BadRow>& bad) {
  auto values = read(first, count);
  if (values) {
    out.append(*values, Selection::all(count));
  } else if (count == 1) {
    out.append_nulls(1);
    bad.push_back({.row = first, .reason = std::move(values.error())});
  } else {
    append_range(first, count / 2, read, out, bad);
    append_range(first + (count / 2), count - (count / 2), read, out, bad);
  }
}

}  // namespace

VectorPtr read_around_bad_rows(Row size, const ReadRange& read, const Type& type, std::vector<BadRow>& bad) {
  VectorBuilder builder(type);
  append_range(0, size, read, builder, bad);
  return builder.finish();
}

}  // namespace sheaf
