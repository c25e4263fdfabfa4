#include "support/settings.h"

#include <fmt/format.h>

#include <string_view>

namespace sheaf::testing {

std::string Settings::script() const {
  std::string text;
  const auto set = [&](std::string_view name, const auto& value) {
    text += fmt::format("SESSION SET OPTION {} = {}; ", name, value);
  };
  set("threads", parallel ? several_threads : 1);
  if (parallel) set("eager_parallelism", true);
  if (!optimize) set("optimize", false);
  if (plan_seed != 0) set("plan_seed", plan_seed);
  if (batch_size) set("batch_size", *batch_size);
  for (const std::string& name : switches_off) set(name, false);
  return text;
}

Connection Settings::connect(const Database& database) const {
  Connection connection = database.connect();
  connection.execute(script());
  return connection;
}

const std::string& default_options_script() {
  static const std::string script = [] {
    std::string text;
    for (const auto& row : Database().connect().execute("SHOW OPTIONS").rows()) {
      text += fmt::format("SESSION SET OPTION {} = {}; ", row[0].to_string(), row[1].to_string());
    }
    return text;
  }();
  return script;
}

std::vector<std::string> optimization_switches() {
  std::vector<std::string> names;
  for (const auto& row : Database().connect().execute("SHOW OPTIONS").rows()) {
    const auto& name = row[0].as<std::string>();
    const std::string value = row[1].to_string();
    if (name != "optimize" && (value == "true" || value == "TRUE")) names.push_back(name);
  }
  return names;
}

}  // namespace sheaf::testing
