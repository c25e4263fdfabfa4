// A Flight server that does nothing but send batches from memory: the floor for Sheaf's server.
// Its arguments are Arrow IPC files, and a ticket is the path of one. It prints its port.

#include <arrow/flight/server.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include <iostream>
#include <map>
#include <span>

namespace {

namespace flight = arrow::flight;

class BareServer final : public flight::FlightServerBase {
 public:
  arrow::Status load(const std::string& path) {
    ARROW_ASSIGN_OR_RAISE(const auto file, arrow::io::ReadableFile::Open(path));
    ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::RecordBatchFileReader::Open(file));
    ARROW_ASSIGN_OR_RAISE(tables_[path], reader->ToRecordBatches());
    return arrow::Status::OK();
  }

  arrow::Status DoGet(const flight::ServerCallContext& /*context*/, const flight::Ticket& ticket,
                      std::unique_ptr<flight::FlightDataStream>* stream) override {
    ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::RecordBatchReader::Make(tables_.at(ticket.ticket)));
    *stream = std::make_unique<flight::RecordBatchStream>(reader);
    return arrow::Status::OK();
  }

 private:
  std::map<std::string, arrow::RecordBatchVector> tables_;
};

arrow::Status serve(std::span<char*> paths) {
  BareServer server;
  for (const char* path : paths) ARROW_RETURN_NOT_OK(server.load(path));
  ARROW_ASSIGN_OR_RAISE(const auto location, flight::Location::ForGrpcTcp("127.0.0.1", 0));
  ARROW_RETURN_NOT_OK(server.Init(flight::FlightServerOptions(location)));
  std::cout << server.port() << '\n' << std::flush;
  return server.Serve();
}

}  // namespace

int main(int count, char** arguments) {
  const arrow::Status status = serve(std::span(arguments, static_cast<std::size_t>(count)).subspan(1));
  std::cerr << status.ToString() << '\n';
  return status.ok() ? 0 : 1;
}
