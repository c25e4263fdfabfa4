#include "lake/csv_blocks.h"

#include <fmt/format.h>

#include <algorithm>

namespace sheaf::csv {
namespace {

std::size_t size_without_empty_lines(std::string_view rows, char newline) {
  const std::size_t last = rows.find_last_not_of("\r\n");
  return last == std::string_view::npos ? 0 : std::min(rows.find(newline, last), rows.size() - 1) + 1;
}

}  // namespace

void BlockReader::open(std::size_t file) {
  file_ = file;
  input_.emplace(files_[file].path);
  input_->check_version(files_[file].version);
}

std::optional<Block> BlockReader::next() {
  while (file_ < files_.size()) {
    const Layout& layout = files_[file_];
    if (!input_) {
      open(file_);
      position_ = layout.rows_start;
      input_->seek(position_);
    }
    const std::size_t wanted = std::max(block_bytes_, rest_.size());
    PaddedText text(rest_.size() + wanted);
    std::ranges::copy(rest_, text.data());
    const std::size_t count = input_->read(text.data() + rest_.size(), wanted);
    text.resize(rest_.size() + count);

    const bool at_end = count < wanted;
    BlockPlace place{
        .file = file_, .position = position_, .size = at_end ? text.size() : whole_rows_size(text, layout.dialect)};
    // Empty lines at the end of a file are never rows, so they wait until something follows them.
    if (layout.dialect.blank_rows && (at_end || text.size() <= longest_row_)) {
      place.size = size_without_empty_lines(text.view().substr(0, place.size), layout.dialect.newline);
    }
    if (place.size == 0 && text.size() > longest_row_) {
      layout.fail({.message = fmt::format("the row {} is longer than {} bytes", excerpt(text.view()), longest_row_),
                   .hint = "look for a quote that is never closed"},
                  position_);
    }
    const std::string_view rest = text.view().substr(at_end ? text.size() : place.size);
    rest_.resize(rest.size());
    std::ranges::copy(rest, rest_.data());
    position_ += place.size;
    if (at_end) {
      input_->check_version(layout.version);
      input_.reset();
      finished_bytes_ += layout.version.size;
      ++file_;
    }
    if (place.size == 0) continue;
    text.resize(place.size);
    text.end_line(layout.dialect.newline);
    return Block{.place = place, .text = std::move(text)};
  }
  return std::nullopt;
}

Block BlockReader::read(const BlockPlace& place) {
  if (!input_ || file_ != place.file) open(place.file);
  input_->seek(place.position);
  PaddedText text(place.size);
  text.resize(input_->read(text.data(), place.size));
  input_->check_version(files_[file_].version);
  text.end_line(files_[file_].dialect.newline);
  return {.place = place, .text = std::move(text)};
}

std::uint64_t BlockReader::stored_bytes_read() const {
  return finished_bytes_ + (input_ ? input_->stored_position() : 0);
}

}  // namespace sheaf::csv
