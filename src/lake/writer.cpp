#include "lake/writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>

#include "base/access.h"
#include "lake/options.h"
#include "lake/rows_that_fit.h"
#include "lake/turns.h"
#include "lake/writer_format.h"

namespace sheaf {
namespace {

constexpr auto format_names = std::to_array<std::string_view>({"csv", "tsv", "parquet", "jsonl", "ndjson"});
/// Formats other than CSV take only the first.
constexpr auto option_names = std::to_array<std::string_view>({"format", "delimiter", "header", "escape_formulas"});

std::string choose_format(const std::string& path, const Record& options) {
  const auto option = std::ranges::find(options, "format", &Record::value_type::first);
  std::string format = option != options.end() ? option->second.to_string() : path.substr(path.rfind('.') + 1);
  for (char& c : format) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (std::ranges::contains(format_names, format)) return format;
  throw Error(status::semantic_error,
              option != options.end() ? fmt::format("there is no output format '{}'", format)
                                      : fmt::format("the name '{}' does not say which format to write", path),
              std::nullopt,
              fmt::format("the extension or the option 'format' must be one of: {}", fmt::join(format_names, ", ")));
}

CsvDialect parse_dialect(const Record& options, char delimiter) {
  CsvDialect dialect{.delimiter = delimiter};
  for (const auto& option : options) {
    const auto& [name, value] = option;
    if (name == "delimiter") dialect.delimiter = *parse_read_options({option}, InputFormat::Csv).delimiter;
    if (name != "header" && name != "escape_formulas") continue;
    if (value.type_id() != TypeId::Bool) {
      throw Error(status::semantic_error,
                  fmt::format("the option '{}' must be TRUE or FALSE, not {}", name, value.to_json()));
    }
    (name == "header" ? dialect.header : dialect.escape_formulas) = value.as<bool>();
  }
  return dialect;
}

std::unique_ptr<TableEncoder> make_encoder(const std::string& path, std::span<const Field> fields,
                                           const Record& options) {
  const std::string format = choose_format(path, options);
  const bool is_csv = format == "csv" || format == "tsv";
  const auto known = std::span(option_names).first(is_csv ? option_names.size() : 1);
  for (const auto& [name, value] : options) {
    if (std::ranges::contains(known, name)) continue;
    throw Error(status::semantic_error, fmt::format("there is no option '{}' for writing {}", name, format),
                std::nullopt, fmt::format("the options are: {}", fmt::join(known, ", ")));
  }
  if (is_csv) return make_csv_encoder(fields, parse_dialect(options, format == "tsv" ? '\t' : ','));
  return format == "parquet" ? make_parquet_encoder(fields, path) : make_json_lines_encoder(fields);
}

/// Judges by a few rows, spread over the table.
std::size_t estimate_row_bytes(std::span<const StoredChunk> chunks) {
  constexpr std::size_t samples = 32;
  std::size_t bytes = 0;
  std::size_t rows = 0;
  for (std::size_t i = 0; i < samples && !chunks.empty(); ++i) {
    const Chunk chunk = chunks[i * chunks.size() / samples].load();
    if (chunk.size == 0) continue;
    const auto row = static_cast<Row>(i * chunk.size / samples);
    for (const VectorPtr& column : chunk.columns)
      bytes += sizeof(std::int64_t) + value_at(*column, row).to_json().size();
    ++rows;
  }
  return bytes / std::max<std::size_t>(rows, 1);
}

void write_blocks(const std::string& path, TableEncoder& encoder, std::size_t blocks,
                  const std::function<std::vector<Chunk>(std::size_t)>& read_block, const WorkContext& work) {
  check_writable_path(path);
  OutputFile file(path);
  encoder.start(file);
  Turns turns(1);
  // The scheduler may drop an index that it has handed out. A block is numbered only once its task runs.
  std::atomic<std::size_t> next = 0;
  work.parallel_for(blocks, [&](std::size_t /*index*/, unsigned /*lane*/) {
    const std::size_t block = next++;
    try {
      const std::vector<Chunk> chunks = read_block(block);
      TableEncoder::Append append = encoder.encode(chunks);
      turns.take(block, 0, [&] { append(file); });
    } catch (...) {
      turns.abandon(block);
      throw;
    }
    work.cancellation.report_progress(block + 1, blocks);
  });
  encoder.finish(file);
  work.cancellation.check();
  file.commit();
}

}  // namespace

void write_table(const std::string& path, std::span<const Field> fields, std::span<const Chunk> chunks,
                 const Record& options, const WorkContext& work) {
  write_stored_table(path, fields, in_memory({chunks.begin(), chunks.end()}), options, work);
}

void write_stored_table(const std::string& path, std::span<const Field> fields, std::span<const StoredChunk> chunks,
                        const Record& options, const WorkContext& work) {
  const std::unique_ptr<TableEncoder> encoder = make_encoder(path, fields, options);
  const auto blocks =
      cut_into_blocks(chunks, rows_that_fit(estimate_row_bytes(chunks), work.threads(), encoder->block_rows()));
  write_blocks(path, *encoder, blocks.size(), [&](std::size_t block) { return load_block(blocks[block]); }, work);
}

void write_parquet(const std::string& path, std::span<const Field> fields, std::size_t blocks,
                   const std::function<std::vector<Chunk>(std::size_t)>& read_block, const WorkContext& work) {
  write_blocks(path, *make_parquet_encoder(fields, path), blocks, read_block, work);
}

}  // namespace sheaf
