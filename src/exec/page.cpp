#include "exec/page.h"

#include <fmt/format.h>

#include <algorithm>

namespace sheaf {
namespace {

std::uint64_t evaluate_bound(const Expr& bound, std::string_view clause, std::span<const Value> parameters) {
  const Value value = evaluate_constant(bound, parameters);
  const bool is_integer = value.type_id() == TypeId::Int64;
  if (!is_integer || value.as<std::int64_t>() < 0) {
    throw Error(is_integer || value.is_null() ? status::negative_limit : status::invalid_value_type,
                fmt::format("{} must be an integer of at least 0, not {}", clause, value.to_string()), bound.span);
  }
  return static_cast<std::uint64_t>(value.as<std::int64_t>());
}

class Pager final : public Operator {
 public:
  Pager(const PageBounds& page, const Lane& lane) : range_(evaluate_page(page, lane.execution.parameters)) {}

  void consume(Batch&& input) override { batch_ = std::move(input); }

  Step produce(Batch& output) override {
    if (std::max(seen_, range_.begin) >= range_.end) return Step::Finished;
    const Selection& rows = batch_.levels[root_level].active;
    const std::uint64_t first = std::exchange(seen_, seen_ + rows.size());
    if (seen_ <= range_.begin) return Step::NeedsInput;
    const auto position = [&](std::uint64_t place) {
      return static_cast<Row>(std::clamp(place, first, seen_) - first);
    };
    batch_.restrict(root_level, rows.slice(position(range_.begin), position(range_.end)));
    output = std::move(batch_);
    // After the last row, one more call finishes the pipeline without waiting for more input.
    return seen_ >= range_.end ? Step::Output : Step::LastOutput;
  }

 private:
  PageRange range_;
  std::uint64_t seen_ = 0;
  Batch batch_;
};

}  // namespace

PageRange evaluate_page(const PageBounds& page, std::span<const Value> parameters) {
  PageRange range;
  if (page.offset) range.begin = evaluate_bound(*page.offset, "OFFSET", parameters);
  if (page.limit) range.end = range.begin + evaluate_bound(*page.limit, "LIMIT", parameters);
  return range;
}

OperatorPlanPtr make_page(PageBounds page) { return plan_of<Pager>(std::move(page)); }

}  // namespace sheaf
