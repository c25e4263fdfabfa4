#include "lake/source.h"
#include "session/table_input.h"

namespace sheaf {

Result read_arrow(ArrowArrayStream* stream) {
  const std::unique_ptr<TableSource> source = open_stream(stream, "the Arrow stream");
  Scheduler this_thread(1);
  Cancellation cancellation;
  cancellation.start(nullptr);
  const WorkContext work{.scheduler = this_thread, .cancellation = cancellation};
  std::vector<ColumnRequest> requests;
  while (requests.size() < source->columns().size()) requests.push_back({.column = requests.size()});
  const std::unique_ptr<TableScan> scan = source->scan(requests, work);
  auto fields = std::make_shared<std::vector<Field>>();
  for (const SourceColumn& column : source->columns()) fields->push_back({column.name, scan->types()[fields->size()]});
  return Result(std::make_shared<ResultData>(ResultData{.fields = fields, .chunks = in_memory(read_all(*scan, work))}));
}

}  // namespace sheaf
