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

std::shared_ptr<const PreparedQuery> PlanCache::find(std::string_view text, const Parameters& parameters) const {
  const auto found = plans_.find(text);
  const auto suits = [](const gql::ParameterInfo& planned, const Parameter& given) {
    const auto* value = std::get_if<Value>(&given.value);
    return planned.name == given.name &&
           (value == nullptr ? planned.is_stream : !planned.is_stream && planned.type == value->type());
  };
  return found != plans_.end() && std::ranges::equal(found->second->parameters, parameters, suits) ? found->second
                                                                                                   : nullptr;
}

void PlanCache::add(std::string_view text, std::shared_ptr<const PreparedQuery> query) {
  // A program that passes these limits writes its values into its texts, and would not meet one again.
  constexpr std::size_t most_plans = 1024;
  constexpr std::size_t most_text_bytes = std::size_t{1} << 20U;
  if (text.size() > most_text_bytes) return;
  if (plans_.size() == most_plans || text_bytes_ + text.size() > most_text_bytes) clear();
  if (plans_.insert_or_assign(std::string(text), std::move(query)).second) text_bytes_ += text.size();
}

void PlanCache::clear() {
  plans_.clear();
  text_bytes_ = 0;
}

}  // namespace sheaf
