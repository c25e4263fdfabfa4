#include "store/log.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "store/segment.h"

// docs/storage.md describes the format.

namespace sheaf {
namespace {

constexpr std::string_view magic = "SHEAFLOG";
constexpr std::size_t word = sizeof(std::uint64_t);
constexpr std::size_t header_size = magic.size() + (4 * word);
constexpr std::size_t frame_header_size = 3 * word;

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data() + offset, word);
  return value;
}

void set_word(std::string& bytes, std::size_t offset, std::uint64_t value) {
  std::memcpy(bytes.data() + offset, &value, word);
}

void put_word(std::string& bytes, std::uint64_t value) { bytes.append(reinterpret_cast<const char*>(&value), word); }

void put_text(std::string& bytes, std::string_view text) {
  put_word(bytes, text.size());
  bytes += text;
}

std::string_view take_text(std::string_view& bytes, const std::string& path) {
  if (bytes.size() < word || word_at(bytes, 0) > bytes.size() - word) throw_damaged(path, "a commit ends too early");
  const std::string_view text = bytes.substr(word, word_at(bytes, 0));
  bytes.remove_prefix(word + text.size());
  return text;
}

/// The seed ties the bytes to their log and their place in it.
std::uint64_t checksum(std::string_view bytes, std::uint64_t log, std::uint64_t offset) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), log + offset);
}

/// The offset is there twice, so that an update that is seen or stored halfway leaves the old one or the new.
std::string header_of(std::uint64_t log, std::uint64_t published) {
  std::string copy;
  put_word(copy, published);
  put_word(copy, checksum(copy, log, 0));
  return std::string(magic) + copy + copy;
}

/// Zeros to write ahead of the frames: a sync that does not grow the file need not wait for the file system's journal.
std::size_t room_after(std::uint64_t end) {
  constexpr std::uint64_t page = 4096;
  constexpr std::uint64_t most = 64 * page;
  return std::min(end / page * page, most) + page - (end % page);
}

}  // namespace

void throw_in_doubt(const Error& cause) {
  throw Error(cause.gqlstatus(), cause.message() + ", and the change could not be taken back", std::nullopt,
              "the database is whole; open it again to see whether it has the change");
}

std::string Log::file_name(std::uint64_t id) { return fmt::format("{:016x}.log", id); }

bool Log::is_file_name(std::string_view name) {
  std::uint64_t id = 0;
  std::from_chars(name.data(), name.data() + name.size(), id, 16);
  return name == file_name(id);
}

bool Log::is_empty(const std::string& path) {
  const std::optional<File> file = File::open(path);
  return !file || file->size() <= header_size;
}

Log::Log(File file, std::uint64_t id) : file_(std::move(file)), id_(id), end_(header_size), file_size_(header_size) {}

Log Log::create(const std::string& directory, std::uint64_t id) {
  Log log(File::create(directory + '/' + file_name(id)), id);
  log.publish(header_size);
  log.file_.sync_data();
  log.file_.claim();
  return log;
}

Log Log::open(const std::string& directory, std::uint64_t id, bool for_writing) {
  const std::string path = directory + '/' + file_name(id);
  std::optional<File> file = for_writing ? File::open_for_writing(path) : File::open(path);
  if (!file) throw_damaged(path, "the file is missing");
  return {std::move(*file), id};
}

std::uint64_t Log::bytes() const { return end_ - header_size; }

std::uint64_t Log::read_published() const {
  // A read that meets the writer's update could see both copies torn, but not time after time.
  constexpr int most_attempts = 10;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::string header = file_.read_at(0, header_size);
    if (header.size() < header_size || !header.starts_with(magic)) break;
    for (std::size_t copy = magic.size(); copy < header_size; copy += 2 * word) {
      const std::uint64_t published = word_at(header, copy);
      if (word_at(header, copy + word) == checksum(std::string_view(header).substr(copy, word), id_, 0))
        return published;
    }
  }
  throw_damaged(path(), "its header does not match its checksum");
}

void Log::publish(std::uint64_t offset) const { file_.write_at(0, header_of(id_, offset)); }

void Log::add_frames(std::string_view bytes, LoggedCommits& commits) const {
  while (bytes.size() >= frame_header_size) {
    const std::uint64_t size = word_at(bytes, word);
    if (size < frame_header_size || size > bytes.size()) return;
    if (word_at(bytes, 0) != checksum(bytes.substr(word, size - word), id_, commits.end)) return;
    for (std::string_view body = bytes.substr(0, size).substr(frame_header_size); !body.empty();) {
      const std::string graph(take_text(body, path()));
      commits.changes[graph] += take_text(body, path());
    }
    commits.version = word_at(bytes, 2 * word);
    commits.end += size;
    bytes.remove_prefix(size);
  }
}

LoggedCommits Log::read_after(std::uint64_t offset) const {
  LoggedCommits commits{.end = offset};
  const std::uint64_t published = read_published();
  if (published <= offset) return commits;
  if (const std::uint64_t size = file_.size(); size < published) {
    throw_damaged(path(), fmt::format("it has {} bytes, but its commits reach to byte {}", size, published));
  }
  add_frames(file_.read_at(offset, published - offset), commits);
  if (commits.end != published) {
    throw_damaged(path(), fmt::format("the commit at byte {} does not match its checksum", commits.end));
  }
  return commits;
}

std::string Log::read_rest(std::uint64_t offset) const {
  return file_.read_at(offset, std::max(file_.size(), offset) - offset);
}

LoggedCommits Log::read_all() const {
  // A writer claims the log only after it has published what it recovered, and before it appends.
  const bool had_writer = file_.is_claimed();
  LoggedCommits commits = read_after(header_size);
  if (had_writer) return commits;
  const std::string rest = read_rest(commits.end);
  if (file_.is_claimed()) return read_after(header_size);
  const std::uint64_t published = commits.end;
  add_frames(rest, commits);
  if (commits.end > published) file_.sync_data();  // What has been seen must not be lost.
  return commits;
}

LoggedCommits Log::recover() {
  LoggedCommits commits = read_after(header_size);
  const std::uint64_t published = commits.end;
  const std::string rest = read_rest(published);
  add_frames(rest, commits);
  const std::string_view unpublished = std::string_view(rest).substr(0, commits.end - published);
  end_ = commits.end;
  file_size_ = published + rest.size();

  if (rest.find_first_not_of('\0', unpublished.size()) != std::string::npos) {
    file_.truncate(end_);
    file_size_ = end_;
  }
  // After a failed sync the system holds pages for written that are not, so they are written again.
  file_.write_at(published, unpublished);
  file_.sync_data();
  if (end_ > published) publish(end_);
  file_.claim();
  return commits;
}

void Log::append(std::span<const GraphChanges> commits, std::uint64_t last_version) {
  std::string frame(frame_header_size, '\0');
  for (const GraphChanges& commit : commits) {
    for (const auto& [graph, records] : commit) {
      put_text(frame, graph);
      put_text(frame, records);
    }
  }
  set_word(frame, word, frame.size());
  set_word(frame, 2 * word, last_version);
  set_word(frame, 0, checksum(std::string_view(frame).substr(word), id_, end_));
  const std::uint64_t end = end_ + frame.size();
  if (end > file_size_) frame.append(room_after(end), '\0');

  bool may_be_published = false;
  try {
    file_.write_at(end_, frame);
    file_.sync_data();
    may_be_published = true;
    publish(end);
  } catch (const Error& error) {
    // A recovery would keep the frame if it happened to be whole.
    in_doubt_ = true;
    try {
      if (may_be_published) {
        publish(end_);
        file_.sync_data();
      }
      file_.truncate(end_);
      file_.sync_data();
    } catch (const Error&) {
      throw_in_doubt(error);
    }
    in_doubt_ = false;
    file_size_ = end_;
    throw;
  }
  file_size_ = std::max(file_size_, end_ + frame.size());
  end_ = end;
}

}  // namespace sheaf
