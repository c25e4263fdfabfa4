#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rdf/sql_name.h"

namespace sheaf::rdf {

/// The tokens of a query, and a place among them.
class SqlCursor {
 public:
  enum class Kind : std::uint8_t { End, Word, Delimited, String, Number, Symbol };
  struct Token {
    Kind kind = Kind::End;
    std::string text;
    std::string spelling;  ///< Of a symbol, or of a word in upper case; else empty.
  };

  explicit SqlCursor(std::string_view text);

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] bool is(std::string_view spelling, std::size_t ahead = 0) const {
    return peek(ahead).spelling == spelling;
  }
  /// An identifier that is not reserved.
  [[nodiscard]] bool is_name() const;
  const Token& take();
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  SqlName name();

  [[noreturn]] void expected(std::string_view what) const;
  [[noreturn]] static void refuse(std::string_view what);

  /// Counts a level of nesting for as long as it lives.
  class Level {
   public:
    explicit Level(SqlCursor& cursor);
    ~Level() { --cursor_.depth_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    SqlCursor& cursor_;
  };

  std::size_t position = 0;

 private:
  std::vector<Token> tokens_;
  unsigned depth_ = 0;
};

}  // namespace sheaf::rdf
