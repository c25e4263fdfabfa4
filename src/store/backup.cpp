#include "store/backup.h"

#include <algorithm>

#include "store/catalog.h"
#include "store/check.h"
#include "store/directory.h"

namespace sheaf {
namespace {

/// From the mapping, since the writer may have removed the file.
void copy_segment(const Segment& segment, const std::string& path, const WorkContext& work) {
  constexpr std::uint64_t piece_size = std::uint64_t{4} << 20U;
  const std::string_view bytes(segment.bytes.as<char>(), segment.size);
  const File file = File::create(path);
  work.parallel_for((bytes.size() + piece_size - 1) / piece_size, [&](std::size_t index, unsigned /*lane*/) {
    const std::string_view piece = bytes.substr(index * piece_size, piece_size);
    file.write_at(index * piece_size, piece);
    file.start_sync(index * piece_size, piece.size());
  });
  file.sync();
}

void refuse_unless_empty(const std::string& path) {
  for (const std::string& name : list_directory(path).value_or(std::vector<std::string>())) {
    if (name == Directory::lock_name) continue;
    throw Error(status::io_error, fmt::format("cannot back up to '{}': it holds '{}'", path, name), std::nullopt,
                "name a directory that is empty or does not exist yet");
  }
}

}  // namespace

void write_backup(const Catalog& catalog, const std::string& path, const WorkContext& work) {
  if (path.empty()) throw Error(status::io_error, "a backup needs the name of a directory");
  refuse_unless_empty(path);
  Directory directory(path, false);
  refuse_unless_empty(path);  // Again, now that no writer can come between.
  try {
    const Manifest manifest = fold_catalog(catalog, directory.path(), work);
    const std::vector<RegionPtr> regions = encode_manifest(manifest).regions;
    verify_regions(regions, work);
    std::set<std::string> copied;
    for (const RegionPtr& region : regions) {
      const std::string target = directory.path() + '/' + Segment::file_name(region->segment().id);
      if (target != region->segment().path && copied.insert(target).second) {
        copy_segment(region->segment(), target, work);
      }
    }
    directory.commit(manifest);
  } catch (...) {
    directory.remove_unused();
    throw;
  }
  directory.remove_unused();
}

}  // namespace sheaf
