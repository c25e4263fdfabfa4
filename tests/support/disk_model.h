#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "base/file.h"

namespace sheaf::testing {

/// The files of a directory, by name.
using DiskImage = std::map<std::string, std::string>;

inline DiskImage read_image(const std::string& directory) {
  DiskImage image;
  const std::vector<std::string> names = list_directory(directory).value();
  for (const std::string& name : names) image[name] = File::open(directory + '/' + name).value().read_all();
  return image;
}

inline void write_image(const DiskImage& image, const std::string& directory) {
  std::filesystem::remove_all(directory);
  std::filesystem::create_directories(directory);
  for (const auto& [name, bytes] : image) std::ofstream(directory + '/' + name, std::ios::binary) << bytes;
}

/// Knows what of one directory has been synced, and so what a loss of power could leave of it. Only a file's sync keeps
/// its bytes, and only the directory's keeps its names. Whatever else has changed may or may not be kept, by the
/// sector and by the name.
class DiskModel {
 public:
  /// What the directory holds at the start is durable.
  explicit DiskModel(std::string directory) : directory_(std::move(directory)), synced_names_(current_names()) {
    for (const auto& entry : synced_names_) entry.second->synced = entry.second->file.read_all();
  }

  void sync(const std::string& path) {
    const Names names = current_names();
    if (path == directory_) synced_names_ = names;
    for (const auto& [name, inode] : names) {
      if (path == directory_ + '/' + name) inode->synced = inode->file.read_all();
    }
  }

  /// Each name and each sector that is not synced is kept with its chance.
  DiskImage after_power_cut(double chance_of_name, double chance_of_sector, std::mt19937& random) {
    const auto happens = [&](double chance) { return std::bernoulli_distribution(chance)(random); };
    const Names current = current_names();
    Names kept = synced_names_;
    std::erase_if(kept, [&](const auto& entry) { return !current.contains(entry.first) && happens(chance_of_name); });
    for (const auto& [name, inode] : current) {
      if (happens(chance_of_name)) kept[name] = inode;
    }
    DiskImage image;
    for (const auto& [name, inode] : kept) {
      constexpr std::size_t sector = 512;
      const std::string written = inode->file.read_all();
      std::string& bytes = image[name] = inode->synced;
      if (happens(chance_of_sector)) bytes.resize(written.size(), '?');
      for (std::size_t at = 0; at < std::min(bytes.size(), written.size()); at += sector) {
        if (happens(chance_of_sector)) written.copy(&bytes[at], std::min(sector, bytes.size() - at), at);
      }
    }
    return image;
  }

 private:
  struct Inode {
    File file;  // Held open, so that its number is not reused.
    std::string synced;
  };
  using Names = std::map<std::string, std::shared_ptr<Inode>>;

  Names current_names() {
    Names names;
    for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
      struct stat status{};
      ::stat(entry.path().c_str(), &status);
      std::shared_ptr<Inode>& inode = inodes_[status.st_ino];
      if (!inode) inode = std::make_shared<Inode>(File::open(entry.path()).value());
      names[entry.path().filename()] = inode;
    }
    return names;
  }

  std::string directory_;
  std::map<ino_t, std::shared_ptr<Inode>> inodes_;
  Names synced_names_;
};

}  // namespace sheaf::testing
