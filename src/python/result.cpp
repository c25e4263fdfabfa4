#include "python/result.h"

#include <algorithm>
#include <cerrno>
#include <limits>
#include <optional>

#include "python/gil.h"
#include "python/values.h"

namespace sheaf::python {
namespace {

/// Tuples are filled a column at a time, in groups small enough to stay in the cache.
constexpr std::size_t rows_per_group = 1024;
/// Exporting fewer rows is quicker than handing the GIL over.
constexpr std::size_t rows_worth_releasing_gil = 4096;

struct StreamDeleter {
  void operator()(ArrowArrayStream* stream) const {
    if (stream->release != nullptr) stream->release(stream);
    delete stream;
  }
};
using Stream = std::unique_ptr<ArrowArrayStream, StreamDeleter>;

Stream export_stream(const Result& result) {
  Stream stream(new ArrowArrayStream{});
  std::optional<ReleasedGil> released;
  if (result.row_count() >= rows_worth_releasing_gil) released.emplace();
  result.to_arrow(stream.get());
  return stream;
}

/// An ArrowSchema or ArrowArray that is released unless pyarrow takes it.
template <class Struct>
struct Exported : Struct {
  Exported(ArrowArrayStream& stream, int (*get)(ArrowArrayStream*, Struct*)) : Struct{} {
    const int failure = get(&stream, this);
    if (failure == 0) return;
    const char* message = stream.get_last_error(&stream);
    const std::string_view cause = failure == EIO      ? status::io_error
                                   : failure == ENOMEM ? status::out_of_memory
                                                       : status::data_exception;
    throw Error(cause, message != nullptr ? message : "cannot export the result to Arrow");
  }
  Exported(const Exported&) = delete;
  Exported& operator=(const Exported&) = delete;
  ~Exported() {
    if (this->release != nullptr) this->release(this);
  }
  [[nodiscard]] nb::object address() { return checked(PyLong_FromVoidPtr(static_cast<Struct*>(this))); }
};

/// Builds pyarrow tables batch by batch. Against a stream reader this halves the cost of a small result, because
/// repeated queries share one imported schema.
class TableImporter {
 public:
  static TableImporter& instance() {
    // Importing runs Python code, which must not happen under the lock of a static initializer.
    static TableImporter* importer = nullptr;
    if (importer == nullptr) importer = new TableImporter(nb::module_::import_("pyarrow"));
    return *importer;
  }

  nb::object import_table(std::span<const Field> columns, ArrowArrayStream& stream) {
    const nb::object schema = import_schema(columns, stream);
    nb::list batches;
    while (true) {
      Exported<ArrowArray> batch(stream, stream.get_next);
      if (batch.release == nullptr) return from_batches_(batches, schema);
      batches.append(import_batch_(batch.address(), schema));
    }
  }

 private:
  explicit TableImporter(const nb::module_& pyarrow)
      : import_schema_(pyarrow.attr("Schema").attr("_import_from_c")),
        import_batch_(pyarrow.attr("RecordBatch").attr("_import_from_c")),
        from_batches_(pyarrow.attr("Table").attr("from_batches")) {}

  nb::object import_schema(std::span<const Field> columns, ArrowArrayStream& stream) {
    if (last_schema_ && std::ranges::equal(columns, last_columns_)) return last_schema_;
    nb::object schema = import_schema_(Exported<ArrowSchema>(stream, stream.get_schema).address());
    last_columns_.assign(columns.begin(), columns.end());
    last_schema_ = schema;
    return schema;
  }

  nb::object import_schema_;
  nb::object import_batch_;
  nb::object from_batches_;
  std::vector<Field> last_columns_;
  nb::object last_schema_;
};

/// Sets item `position` of each tuple from the rows of `chunk` that start at `first`.
void fill_column(std::span<PyObject* const> tuples, std::size_t position, TypeId type, const ColumnChunk& chunk,
                 std::size_t first) {
  const auto fill = [&](auto convert) {
    for (std::size_t i = 0; i < tuples.size(); ++i) {
      nb::object item = chunk.is_null(first + i) ? nb::none() : convert(first + i);
      PyTuple_SET_ITEM(tuples[i], position, item.release().ptr());
    }
  };
  switch (type) {
    case TypeId::Int64:
      return fill([&](std::size_t row) { return checked(PyLong_FromLongLong(chunk.integer(row))); });
    case TypeId::Float64:
      return fill([&](std::size_t row) { return checked(PyFloat_FromDouble(chunk.real(row))); });
    case TypeId::String:
      return fill([&](std::size_t row) { return to_python(chunk.text(row)); });
    default:
      return fill([&](std::size_t row) { return to_python(chunk.value(row)); });
  }
}

nb::object next_row_or_none(ResultCursor& cursor) {
  const nb::list rows = cursor.fetch(1);
  return rows.empty() ? nb::none() : nb::object(rows[0]);
}

nb::list describe_columns(const ResultCursor& cursor, std::string (*describe)(const Field&)) {
  nb::list list;
  for (const Field& column : cursor.result().columns()) list.append(to_python(std::string_view(describe(column))));
  return list;
}

}  // namespace

bool ResultCursor::advance() {
  while (!chunk_ || next_row_ == chunk_->front().size()) {
    if (result_.columns().empty() || next_chunk_ == result_.chunk_count()) return false;
    auto columns = std::make_shared<Columns>();
    columns->reserve(result_.columns().size());
    while (columns->size() < result_.columns().size()) columns->push_back(result_.chunk(next_chunk_, columns->size()));
    chunk_ = std::move(columns);
    ++next_chunk_;
    next_row_ = 0;
  }
  return true;
}

nb::list ResultCursor::fetch(std::size_t limit) {
  const std::span<const Field> fields = result_.columns();
  const bool may_form_cycles = std::ranges::any_of(fields, [](const Field& field) { return field.type.is_nested(); });
  nb::list rows;
  while (rows.size() < limit && advance()) {
    const std::shared_ptr<const Columns> chunk = chunk_;
    const std::size_t count = std::min({limit - rows.size(), chunk->front().size() - next_row_, rows_per_group});
    const std::size_t first = std::exchange(next_row_, next_row_ + count);
    for (std::size_t row = 0; row < count; ++row) {
      const nb::object tuple = checked(PyTuple_New(std::ssize(fields)));
      if (!may_form_cycles) PyObject_GC_UnTrack(tuple.ptr());
      rows.append(tuple);
    }
    const std::span tuples = std::span(PySequence_Fast_ITEMS(rows.ptr()), rows.size()).last(count);
    for (std::size_t column = 0; column < fields.size(); ++column) {
      fill_column(tuples, column, fields[column].type.id(), (*chunk)[column], first);
    }
    if (PyErr_CheckSignals() != 0) nb::raise_python_error();
  }
  return rows;
}

nb::object ResultCursor::to_arrow() const {
  return TableImporter::instance().import_table(result_.columns(), *export_stream(result_));
}

nb::object ResultCursor::stream_capsule() const {
  return nb::capsule(export_stream(result_).release(), stream_capsule_name,
                     [](void* stream) noexcept { StreamDeleter()(static_cast<ArrowArrayStream*>(stream)); });
}

void bind_result(nb::module_& module) {
  nb::class_<ResultCursor> result(module, "Result", "The complete answer of a statement.");
  result.def("fetchall", [](ResultCursor& self) { return self.fetch(std::numeric_limits<std::size_t>::max()); })
      .def("fetchmany", &ResultCursor::fetch, nb::arg("size"))
      .def("fetchone", next_row_or_none)
      .def("__iter__", [](nb::handle self) { return nb::borrow(self); })
      .def("__next__",
           [](ResultCursor& self) {
             nb::object row = next_row_or_none(self);
             if (row.is_none()) throw nb::stop_iteration();
             return row;
           })
      .def("to_arrow", &ResultCursor::to_arrow)
      .def(
          "__arrow_c_stream__", [](const ResultCursor& self, nb::handle) { return self.stream_capsule(); },
          nb::arg("requested_schema") = nb::none())
      .def_prop_ro("row_count", [](const ResultCursor& self) { return self.result().row_count(); })
      .def_prop_ro("changes",
                   [](const ResultCursor& self) {
                     const std::optional<std::uint64_t> changes = self.result().changes();
                     return changes ? nb::object(nb::int_(*changes)) : nb::none();
                   })
      .def("_repr_html_",
           [](const ResultCursor& self) {
             return import_attribute("sheafdb._notebook", "to_html")(ResultCursor(self.result()));
           })
      .def("show",
           [](const ResultCursor& self, const nb::kwargs& options) {
             return import_attribute("sheafdb._notebook", "show")(ResultCursor(self.result()), **options);
           })
      .def_prop_ro("columns",
                   [](const ResultCursor& self) {
                     return describe_columns(self, [](const Field& column) { return column.name; });
                   })
      .def_prop_ro("types", [](const ResultCursor& self) {
        return describe_columns(self, [](const Field& column) { return column.type.to_string(); });
      });
  for (const char* name : {"to_pandas", "to_polars", "to_networkx"}) {
    // The conversion gets a cursor of its own, so that it sees every row and consumes none.
    result.def(name, [name](const ResultCursor& self) {
      return import_attribute("sheafdb._export", name)(ResultCursor(self.result()));
    });
  }
}

}  // namespace sheaf::python
