#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#define SHEAF_API __attribute__((visibility("default")))

namespace sheaf {

/// GQLSTATUS codes. Classes 00 to 42 and G1, G2 are ISO's, with a few of SQL's subclasses; classes 5x are Sheaf's own.
namespace status {
inline constexpr std::string_view connection_closed = "08003";
inline constexpr std::string_view connection_failure = "08006";
inline constexpr std::string_view commit_in_doubt = "08007";
inline constexpr std::string_view protocol_violation = "08P01";
inline constexpr std::string_view data_exception = "22000";
inline constexpr std::string_view string_truncation = "22001";
inline constexpr std::string_view numeric_out_of_range = "22003";
inline constexpr std::string_view null_not_allowed = "22004";
inline constexpr std::string_view invalid_datetime_format = "22007";
inline constexpr std::string_view datetime_overflow = "22008";
inline constexpr std::string_view substring_error = "22011";
inline constexpr std::string_view division_by_zero = "22012";
inline constexpr std::string_view interval_overflow = "22015";
inline constexpr std::string_view invalid_cast = "22018";
inline constexpr std::string_view invalid_regular_expression = "2201B";
inline constexpr std::string_view invalid_logarithm = "2201E";
inline constexpr std::string_view invalid_power = "2201F";
inline constexpr std::string_view trim_error = "22027";
inline constexpr std::string_view negative_limit = "22G02";
inline constexpr std::string_view invalid_value_type = "22G03";
inline constexpr std::string_view not_comparable = "22G04";
inline constexpr std::string_view invalid_datetime_field_name = "22G05";
inline constexpr std::string_view invalid_datetime_value = "22G06";
inline constexpr std::string_view invalid_duration_field_name = "22G07";
inline constexpr std::string_view list_truncation = "22G0B";
inline constexpr std::string_view list_element_error = "22G0C";
inline constexpr std::string_view invalid_path_count = "22G0F";
inline constexpr std::string_view invalid_duration_format = "22G0H";
inline constexpr std::string_view multiple_assignments = "22G0M";
inline constexpr std::string_view too_many_node_labels = "22G0P";
inline constexpr std::string_view too_many_edge_labels = "22G0R";
inline constexpr std::string_view too_many_node_properties = "22G0S";
inline constexpr std::string_view too_many_edge_properties = "22G0T";
inline constexpr std::string_view record_fields_mismatch = "22G0U";
inline constexpr std::string_view invalid_base_type = "22G0V";
inline constexpr std::string_view invalid_constrained_type = "22G0W";
inline constexpr std::string_view field_unassignable = "22G0X";
inline constexpr std::string_view field_missing = "22G0Y";
inline constexpr std::string_view malformed_path = "22G0Z";
inline constexpr std::string_view path_truncation = "22G10";
inline constexpr std::string_view deleted_element = "22G11";
inline constexpr std::string_view invalid_group_variable = "22G13";
inline constexpr std::string_view incompatible_temporal_units = "22G14";
inline constexpr std::string_view active_transaction = "25G01";
inline constexpr std::string_view mixed_statements = "25G02";
inline constexpr std::string_view read_only = "25G03";
inline constexpr std::string_view multiple_graphs = "25G04";
inline constexpr std::string_view unauthenticated = "28000";
inline constexpr std::string_view no_transaction = "2D000";
inline constexpr std::string_view serialization_failure = "40001";
inline constexpr std::string_view semantic_error = "42000";
inline constexpr std::string_view syntax_error = "42001";
inline constexpr std::string_view invalid_reference = "42002";
inline constexpr std::string_view confusable_identifiers = "42004";
inline constexpr std::string_view too_few_node_key_labels = "42012";
inline constexpr std::string_view too_many_node_key_labels = "42013";
inline constexpr std::string_view too_few_edge_key_labels = "42014";
inline constexpr std::string_view too_many_edge_key_labels = "42015";
inline constexpr std::string_view access_denied = "42501";
inline constexpr std::string_view dependent_object = "G1000";
inline constexpr std::string_view edges_still_exist = "G1001";
inline constexpr std::string_view end_point_deleted = "G1002";
inline constexpr std::string_view graph_type_violation = "G2000";
inline constexpr std::string_view internal_error = "50000";
inline constexpr std::string_view not_supported = "51000";
inline constexpr std::string_view key_violation = "52000";
inline constexpr std::string_view out_of_memory = "53000";
inline constexpr std::string_view limit_exceeded = "54000";
inline constexpr std::string_view locked = "55000";
inline constexpr std::string_view cancelled = "57000";
inline constexpr std::string_view timed_out = "57001";
inline constexpr std::string_view io_error = "58000";
inline constexpr std::string_view corrupt_database = "58001";
inline constexpr std::string_view procedure_failed = "59000";
}  // namespace status

/// A half-open range of bytes in a statement's text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Every failure that Sheaf reports. `what()` is the whole report: status, message, underlined place and hint.
class SHEAF_API Error : public std::exception {
 public:
  Error(std::string_view gqlstatus, std::string message, std::optional<Span> span = std::nullopt,
        std::string hint = {});

  [[nodiscard]] const char* what() const noexcept override { return report_.c_str(); }
  [[nodiscard]] const std::string& gqlstatus() const { return gqlstatus_; }
  [[nodiscard]] const std::string& message() const { return message_; }
  [[nodiscard]] const std::string& hint() const { return hint_; }
  [[nodiscard]] std::optional<Span> span() const { return span_; }

  /// Whether it is no fault of any one row: the statement was stopped, or lost its memory or its storage service.
  [[nodiscard]] bool ends_statement() const {
    return gqlstatus_ == status::out_of_memory || gqlstatus_ == status::cancelled || gqlstatus_ == status::timed_out ||
           gqlstatus_ == status::connection_failure;
  }

  /// What the error is about, as it was written, and what kind of thing that is, such as `variable` or `label`. Both
  /// may be empty.
  [[nodiscard]] const std::string& subject() const { return subject_; }
  [[nodiscard]] const std::string& subject_kind() const { return subject_kind_; }
  /// The current schema of the session in which it arose, if that is known.
  [[nodiscard]] const std::string& schema() const { return schema_; }

  [[nodiscard]] Error about(std::string_view kind, std::string_view name) && {
    subject_kind_ = kind;
    subject_ = name;
    return std::move(*this);
  }
  void set_schema(std::string path) { schema_ = std::move(path); }
  /// Rewrites the report to quote and underline the span in `statement`.
  void quote(std::string_view statement);

 private:
  std::string gqlstatus_;
  std::string message_;
  std::optional<Span> span_;
  std::string hint_;
  std::string subject_;
  std::string subject_kind_;
  std::string schema_;
  std::string report_;
};

}  // namespace sheaf
