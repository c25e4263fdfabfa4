#pragma once

#include <histedit.h>

#include <cstdint>
#include <memory>
#include <string>

namespace sheaf::shell {

/// Reads lines from the terminal with editing, and keeps their history in ~/.sheaf_history.
class LineEditor {
 public:
  enum class Event : std::uint8_t { Line, Interrupt, End };

  LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  /// For `Event::Line`, appends the line and its line break to `text`.
  Event read(std::string prompt, std::string& text);
  void remember(const std::string& entry);

 private:
  std::string prompt_;
  std::string history_path_;
  std::unique_ptr<History, decltype(&history_end)> history_;
  std::unique_ptr<EditLine, decltype(&el_end)> editor_;
};

}  // namespace sheaf::shell
