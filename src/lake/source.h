#pragma once

#include <memory>
#include <span>
#include <string>

#include "graph/table_source.h"
#include "sheaf/arrow_abi.h"
#include "sheaf/value.h"

namespace sheaf {

/// The files that `patterns`, which are paths, globs or folders, match, as one table whose columns go by name; or
/// an Iceberg table. Reads only headers and footers. docs/files.md lists the options.
std::unique_ptr<TableSource> open_files(std::span<const std::string> patterns, const Record& options);

/// Whether the local file `path`, which is about to be written, exists and `patterns` match it, or name a folder that
/// it is in.
bool is_among_files(const std::string& path, std::span<const std::string> patterns);

/// Moves from `stream`, even on failure. `name` appears in messages as it is: `$people`. The only option is `types`.
std::unique_ptr<TableSource> open_stream(ArrowArrayStream* stream, std::string name, const Record& options = {});

}  // namespace sheaf
