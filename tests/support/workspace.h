#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sheaf::testing {

/// An empty temporary folder that is the working directory while it lives, so statements can use short paths.
class Workspace {
 public:
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  Workspace(Workspace&&) = delete;
  Workspace& operator=(Workspace&&) = delete;

 private:
  std::filesystem::path previous_;
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);
/// Creates the folders above `path` too.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace sheaf::testing
