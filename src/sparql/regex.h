#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace sheaf::sparql {

/// XPath's regular expressions, run by RE2. It keeps the last pattern compiled.
class Regex {
 public:
  /// False if XPath has no such pattern or flags. Throws `status::not_supported` for what RE2 cannot do.
  bool use(std::string_view pattern, std::string_view flags);

  [[nodiscard]] bool matches(std::string_view text) const;
  /// Nothing if the pattern matches the empty string, or the replacement is malformed.
  [[nodiscard]] std::optional<std::string> replace(std::string_view text, std::string_view replacement) const;

 private:
  std::optional<std::string> pattern_;
  std::string flags_;
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace sheaf::sparql
