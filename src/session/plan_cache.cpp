#include "session/plan_cache.h"

#include <algorithm>

namespace sheaf {

std::vector<gql::ParameterInfo> describe_parameters(const Parameters& parameters) {
  std::vector<gql::ParameterInfo> described;
  for (const Parameter& parameter : parameters) {
    const auto* value = std::get_if<Value>(&parameter.value);
    described.push_back(
        {.name = parameter.name, .type = value != nullptr ? value->type() : Type(), .is_stream = value == nullptr});
  }
  return described;
}

PreparedQuery* PlanCache::find(std::string_view text, const Parameters& parameters) {
  const auto found = plans_.find(text);
  if (found == plans_.end()) return nullptr;
  const auto suits = [](const gql::ParameterInfo& planned, const Parameter& given) {
    const auto* value = std::get_if<Value>(&given.value);
    return planned.name == given.name &&
           (value == nullptr ? planned.is_stream : !planned.is_stream && planned.type == value->type());
  };
  for (PreparedQuery& query : found->second) {
    if (std::ranges::equal(query.parameters, parameters, suits)) return &query;
  }
  return nullptr;
}

void PlanCache::add(std::string_view text, PreparedQuery query) {
  // A program that passes these limits writes its values into its texts, and would not meet one again.
  constexpr std::size_t most_plans = 1024;
  constexpr std::size_t most_text_bytes = std::size_t{1} << 20U;
  if (text.size() > most_text_bytes) return;
  if (count_ == most_plans || text_bytes_ + text.size() > most_text_bytes) clear();
  plans_[std::string(text)].push_back(std::move(query));
  ++count_;
  text_bytes_ += text.size();
}

void PlanCache::clear() {
  plans_.clear();
  count_ = 0;
  text_bytes_ = 0;
}

}  // namespace sheaf
