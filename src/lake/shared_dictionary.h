#pragma once

#include <mutex>
#include <optional>

#include "lake/page.h"

namespace sheaf::lake {

/// The strings of all the small dictionaries of a column, each once, so that rows of any row groups and files come as
/// one dictionary vector. It only grows, so a code is right in every later version.
class SharedDictionary {
 public:
  struct Joined {
    VectorPtr entries;
    Words codes;  ///< For each string that was offered.
  };

  explicit SharedDictionary(Type type);

  /// `texts` is flat and has no null. Nothing if there is no room for them.
  std::optional<Joined> join(const Vector& texts);
  /// The latest version, which is recurring. `with_null` adds a last row that is null.
  [[nodiscard]] VectorPtr entries(bool with_null) const;

 private:
  Row& place_of(const StringView& text);
  void publish();

  Type type_;
  std::mutex joining_;  // Guards all but the versions.
  Array<StringView> texts_;
  Array<Row> places_;  // An open hash table of codes.
  StringHeap heap_;
  std::size_t bytes_ = 0;
  bool ascii_ = true;

  mutable std::mutex mutex_;
  VectorPtr entries_;
  VectorPtr entries_with_null_;
};

}  // namespace sheaf::lake
