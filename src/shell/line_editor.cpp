#include "shell/line_editor.h"

#include <clocale>
#include <cstdio>
#include <cstdlib>

#include "shell/interrupt.h"

namespace sheaf::shell {
namespace {

constexpr int history_entries = 1000;

EditLine* open_editor() {
  // Statements are UTF-8 whatever the user's locale, and in the C locale libedit drops all but ASCII.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("sheaf", stdin, stdout, stderr);
}

char* current_prompt(EditLine* editor) {
  void* prompt = nullptr;
  el_get(editor, EL_CLIENTDATA, &prompt);
  return static_cast<std::string*>(prompt)->data();
}

}  // namespace

LineEditor::LineEditor() : history_(history_init(), history_end), editor_(open_editor(), el_end) {
  if (const char* home = std::getenv("HOME")) history_path_ = std::string(home) + "/.sheaf_history";
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, history_entries);
  history(history_.get(), &event, H_SETUNIQUE, 1);
  history(history_.get(), &event, H_LOAD, history_path_.c_str());

  EditLine* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, &prompt_);
  el_set(editor, EL_PROMPT, current_prompt);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(editor, nullptr);
}

LineEditor::Event LineEditor::read(std::string prompt, std::string& text) {
  prompt_ = std::move(prompt);
  const InterruptScope interrupts(InterruptScope::BlockedCalls::Fail);
  int length = 0;
  const char* line = el_gets(editor_.get(), &length);
  if (InterruptScope::interrupted()) return Event::Interrupt;
  if (line == nullptr) return Event::End;
  text += line;
  return Event::Line;
}

void LineEditor::remember(const std::string& entry) {
  HistEvent event;
  history(history_.get(), &event, H_ENTER, entry.c_str());
  history(history_.get(), &event, H_SAVE, history_path_.c_str());
}

}  // namespace sheaf::shell
