#pragma once

#include <mutex>
#include <string>

#include "vector/vector.h"

namespace sheaf {

/// The working space of one load. It is memory while half of the budget stays free, and beyond that mapped temporary
/// files, which the system pages out as it needs to. So each step of a load is written once, whether it spills or not.
/// Any thread may call it.
class Scratch {
 public:
  /// With an empty `directory` it spills to the system's temporary one.
  explicit Scratch(std::string directory) : directory_(std::move(directory)) {}

  /// Uninitialized, and padded like an owned Buffer.
  template <class T>
  Buffer allocate(std::size_t count) {
    return allocate_bytes(count * sizeof(T));
  }
  /// `vector`, or a spilled copy if memory is short. All of its rows must have meaning.
  VectorPtr keep(VectorPtr vector);
  Selection keep(Selection rows);

 private:
  Buffer allocate_bytes(std::size_t bytes);
  Buffer allocate_in_file(std::size_t bytes);
  Buffer copy_to_file(const void* data, std::size_t bytes);
  VectorPtr copy_to_file(const Vector& flat);

  std::string directory_;
  std::mutex mutex_;
  Buffer free_;  // The unused end of the file that small allocations share.
  std::size_t free_bytes_ = 0;
};

}  // namespace sheaf
