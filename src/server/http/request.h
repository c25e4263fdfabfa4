#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sheaf/error.h"

namespace sheaf::server::http {

/// Headers, or the fields of a query string or a form. A name may repeat.
struct Fields {
  std::vector<std::pair<std::string, std::string>> entries;

  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  /// Throws if it is given twice with different values.
  [[nodiscard]] std::optional<std::string> one(std::string_view name) const;
  /// Adds those of `application/x-www-form-urlencoded` text.
  void add_form(std::string_view text);
};

struct Request {
  std::string method;
  std::string path;
  Fields query;
  Fields headers;  ///< With names in lower case.
  /// No body is read until its sender is known. Call it once at most. Throws.
  std::function<std::string()> read_body;

  /// Empty if there is none.
  [[nodiscard]] std::string header(std::string_view name) const { return headers.one(name).value_or(""); }
  /// The body's media type in lower case, without parameters. Throws if the charset is not UTF-8.
  [[nodiscard]] std::string body_type() const;
};

inline constexpr std::string_view form_type = "application/x-www-form-urlencoded";

/// An error whose HTTP status does not follow from its GQLSTATUS.
class Refusal : public Error {
 public:
  Refusal(int http_status, std::string_view gqlstatus, std::string message, std::string hint = {})
      : Error(gqlstatus, std::move(message), std::nullopt, std::move(hint)), http_status_(http_status) {}
  [[nodiscard]] int http_status() const { return http_status_; }

 private:
  int http_status_;
};

/// A form that an answer can take.
struct Offer {
  std::string_view name;  ///< For the field `format`.
  std::string_view type;
};

/// The position of the offer that `format` names, or else of the one that Accept likes best. Throws if it likes none.
[[nodiscard]] std::size_t negotiate(const Request& request, std::string_view format, std::span<const Offer> offers);

[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] std::string_view trimmed(std::string_view text);

}  // namespace sheaf::server::http
