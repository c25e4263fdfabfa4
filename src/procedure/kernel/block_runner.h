#pragma once

#include "procedure/kernel/effects.h"
#include "procedure/kernel/frame.h"

namespace sheaf::procedure {

/// One lane's run of a program's block. Control flow changes the selection: an instruction runs once for a batch, on
/// the rows that reach it.
class BlockRunner {
 public:
  explicit BlockRunner(const RowProgram& program) : frame(program) {}

  /// On the selected rows of the frame's batch.
  void run(const Selection& rows, Effects& effects);

  Frame frame;

 private:
  /// Gives the rows that reach the end, and adds to `continued` those that go on to the loop's next round.
  Selection run(std::span<const Instruction> block, Selection rows, Selection& continued);
  Selection branch(const Instruction& instruction, const Selection& rows, Selection& continued);
  void repeat(const Instruction& instruction, Selection rows);
  void set_local(const Instruction& instruction, const Selection& rows);
  void update(const Instruction& instruction, const Selection& rows);
  void export_rows(const Instruction& instruction, const Selection& rows);
  void log(const Instruction& instruction, const Selection& rows);

  Effects* effects_ = nullptr;
  EntryCodec::Room room_;
  Array<Cell> cells_;
};

}  // namespace sheaf::procedure
