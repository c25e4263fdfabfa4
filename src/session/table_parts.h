#pragma once

#include <list>
#include <map>
#include <mutex>

#include "lake/table_bytes.h"
#include "sheaf/database.h"
#include "sheaf/wire.h"

// The tables among a statement's parameters, on their way to the process that runs it. That one asks for each part.

namespace sheaf {

class TableSender {
 public:
  explicit TableSender(const Parameters& parameters) : parameters_(parameters) {}

  /// The next bytes of the parameter at `position`. A failure to read them travels too, so that the statement fails
  /// in its own words.
  wire::Message next(std::size_t position, std::size_t most_bytes);

 private:
  const Parameters& parameters_;
  std::map<std::size_t, std::unique_ptr<TableBytes>> tables_;
};

/// Gives each table among the parameters a stream that fetches its parts as it is read.
class TableReceiver {
 public:
  /// Any thread may call it, one at a time.
  using Fetch = std::function<wire::Message(std::size_t position)>;
  /// `failed` learns why a stream has failed.
  TableReceiver(Parameters& parameters, Fetch fetch, const std::function<void(const Error&)>& failed);
  ~TableReceiver();
  TableReceiver(const TableReceiver&) = delete;
  TableReceiver& operator=(const TableReceiver&) = delete;

 private:
  std::vector<ByteRange> next(std::size_t position);

  Fetch fetch_;
  std::mutex mutex_;
  std::list<ArrowArrayStream> streams_;
};

}  // namespace sheaf
