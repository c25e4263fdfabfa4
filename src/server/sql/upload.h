#pragma once

#include <memory>

#include "server/flight_call.h"
#include "server/sql/batches.h"

namespace sheaf::server {

/// The batches that a client sends with DoPut, checked. One that breaks off is an error, never a shorter table.
class Upload final : public arrow::RecordBatchReader {
 public:
  Upload(FlightCall& call, flight::FlightMessageReader& reader, std::size_t largest_batch);

  /// Without fields if the client sent nothing.
  [[nodiscard]] SchemaPtr schema() const override { return schema_; }
  arrow::Status ReadNext(Batch* batch) override;

  [[nodiscard]] std::int64_t rows() const { return rows_; }

 private:
  FlightCall& call_;
  flight::FlightMessageReader& reader_;
  std::size_t largest_batch_;
  SchemaPtr schema_;
  std::int64_t rows_ = 0;
};

}  // namespace sheaf::server
