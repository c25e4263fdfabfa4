#pragma once

#include <string>
#include <vector>

#include "procedure/kernel/active_set.h"
#include "procedure/kernel/reads.h"

namespace sheaf::procedure {

/// What the rows of one morsel have done that must not show yet. Threads only ever append to their own, so no update
/// is lost, and applying the morsels in order gives the result of one thread.
class Effects {
 public:
  struct Change {
    AggregatorId aggregator = 0;
    std::optional<Span> span;
    bool listed = false;
    bool constant = false;
    std::size_t cells = 0;  ///< Where the list starts, or the first cell.
    std::size_t words = 0;
    std::size_t count = 0;
  };
  struct Export {
    std::uint32_t table = 0;
    Chunk rows;
  };
  struct Message {
    std::string_view level;
    Array<char> text;
  };

  void clear();

  /// `width` is that of an entry.
  void combine(AggregatorId aggregator, const Updates& updates, std::size_t width, std::optional<Span> span);
  /// Puts the cells of the selected rows in `set`.
  void mark(ActiveSet& set, Cells cells, const Selection& rows);

  [[nodiscard]] std::span<const Change> changes() const { return changes_; }
  [[nodiscard]] Updates updates_of(const Change& change) const {
    return {.cells = change.listed ? Cells{.list = cells_.data() + change.cells}
                                   : Cells{.first = static_cast<Cell>(change.cells)},
            .words = words_.data() + change.words,
            .count = change.count,
            .constant = change.constant};
  }
  void apply_marks() const;

  std::vector<Export> exports;
  Array<Message> messages;

 private:
  struct Marks {
    ActiveSet* set = nullptr;
    std::size_t cells = 0;
    std::size_t count = 0;
  };

  Array<Change> changes_;
  Array<Marks> marks_;
  Array<Cell> cells_;
  Array<Word> words_;
};

}  // namespace sheaf::procedure
