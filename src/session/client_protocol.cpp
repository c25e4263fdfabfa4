#include "session/client_protocol.h"

#include <algorithm>

#include "vector/conversion.h"

namespace sheaf::client {
namespace {

using std::chrono::milliseconds;

std::uint64_t count_of(milliseconds time) { return std::clamp<std::int64_t>(time.count(), 0, UINT32_MAX); }
std::uint32_t get_word(remote::Decoder& in) { return in.below(std::uint64_t{UINT32_MAX} + 1); }

}  // namespace

void put_options(remote::Encoder& out, const ConnectionOptions& options) {
  out.number(options.read_only ? 1 : 0).number(count_of(options.max_timeout)).number(options.max_threads);
  out.number(options.max_batch_size).number(options.max_session_bytes);
  for (const std::optional<milliseconds>& time : {options.timeout, options.write_timeout}) {
    out.number(time ? 1 : 0);
    if (time) out.number(count_of(*time));
  }
}

ConnectionOptions get_options(remote::Decoder& in) {
  const auto optional_time = [&] { return in.flag() ? std::optional(milliseconds(get_word(in))) : std::nullopt; };
  return {.read_only = in.flag(),
          .max_timeout = milliseconds(get_word(in)),
          .max_threads = get_word(in),
          .max_batch_size = get_word(in),
          .max_session_bytes = in.number(),
          .timeout = optional_time(),
          .write_timeout = optional_time()};
}

void put_parameters(remote::Encoder& out, const Parameters& parameters) {
  out.number(parameters.size());
  for (const Parameter& parameter : parameters) {
    const auto* value = std::get_if<Value>(&parameter.value);
    out.text(parameter.name).number(value != nullptr ? 1 : 0);
    if (value != nullptr) out.value(*value);
  }
}

Parameters get_parameters(remote::Decoder& in) {
  Parameters parameters;
  for (std::uint32_t left = in.count(); left > 0; --left) {
    Parameter& parameter = parameters.emplace_back(in.string(), static_cast<ArrowArrayStream*>(nullptr));
    if (!in.flag()) continue;
    const Value& value = parameter.value.emplace<Value>(in.value());
    // The binder goes by the type, which does not show one among other values, and its identity may be made up.
    if (holds_element(value)) {
      throw Error(status::not_supported, "not supported yet: nodes and edges as parameters", std::nullopt,
                  "pass the node's key instead");
    }
  }
  return parameters;
}

void put_description(remote::Encoder& out, const Description& description) {
  out.number(description.parameters.size());
  for (std::size_t i = 0; i < description.parameters.size(); ++i) {
    out.text(description.parameters[i]).type(description.parameter_types[i]);
  }
  out.number(description.writes ? 1 : 0).number(description.columns ? 1 : 0);
  if (description.columns) out.fields(*description.columns);
}

Description get_description(remote::Decoder& in) {
  Description description;
  for (std::uint32_t left = in.count(); left > 0; --left) {
    description.parameters.push_back(in.string());
    description.parameter_types.push_back(in.type());
  }
  description.writes = in.flag();
  if (in.flag()) description.columns = in.fields();
  return description;
}

}  // namespace sheaf::client
