#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace sheaf::python {

/// Lets other Python threads run until destroyed.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // An exiting interpreter ends daemon threads here by unwinding them, which would abort the process.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace sheaf::python
