#include <nanobind/nanobind.h>

#include <exception>
#include <optional>
#include <string>

#include "python/gil.h"
#include "python/parameters.h"
#include "python/result.h"
#include "python/values.h"
#include "sheaf/sheaf.h"

namespace sheaf::python {
namespace {

/// What a signal handler raised while this thread ran a statement, usually KeyboardInterrupt.
thread_local std::exception_ptr raised_by_signal;
unsigned long main_thread = 0;

bool run_signal_handlers(std::optional<double> /*fraction*/) {
  if (PyThread_get_thread_ident() != main_thread) return true;
  if (raised_by_signal) return false;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return true;
  raised_by_signal = std::make_exception_ptr(nb::python_error());
  return false;
}

void write_log(std::string_view level, std::string_view message) {
  const nb::gil_scoped_acquire gil;
  try {
    import_attribute("sheafdb._log", "write")(to_python(level), to_python(message));
  } catch (const nb::python_error&) {
    // Signal handlers run in any Python code, so this too is usually KeyboardInterrupt.
    if (!raised_by_signal) raised_by_signal = std::current_exception();
  }
}

void throw_if_signalled() {
  if (raised_by_signal) std::rethrow_exception(std::exchange(raised_by_signal, nullptr));
}

/// Runs `body` without the GIL. What a signal handler raised meanwhile wins over its outcome.
template <class Body>
void run_released(Body body) {
  try {
    const ReleasedGil released;
    body();
  } catch (const Error&) {
    throw_if_signalled();
    throw;
  }
  throw_if_signalled();
}

/// One session on a database. The GIL guards `open_`; a running statement works on its own copy of the connection.
class Handle {
 public:
  enum class Role : bool { Owner, Cursor };

  /// Call it without the GIL, since it may wait for a server.
  Handle(const Database& database, const ConnectionOptions& options, Role role)
      : open_(Open{database, database.connect(options)}), options_(options), role_(role) {
    open_->connection.set_monitor(run_signal_handlers);
    open_->connection.set_log(write_log);
  }

  ResultCursor execute(const nb::str& statement, nb::handle mapping) {
    const std::string_view text = text_of(statement);
    const ParameterSet parameters(mapping);
    Connection session = connection();
    std::optional<Result> result;
    run_released([&] { result = session.execute(text, parameters.get()); });
    return ResultCursor(*std::move(result));
  }

  /// A Result, or with a format the document as a str.
  nb::object sparql(const nb::str& query, nb::handle format) {
    const std::string_view text = text_of(query);
    Connection session = connection();
    if (format.is_none()) {
      std::optional<Result> result;
      run_released([&] { result = session.sparql(text); });
      return nb::cast(ResultCursor(*std::move(result)));
    }
    const SparqlFormat wanted = parse_sparql_format(text_of(nb::str(format)));
    std::string document;
    run_released([&] { session.sparql(text, wanted, [&](std::string_view piece) { document += piece; }); });
    return to_python(std::string_view(document));
  }

  Connection connection() { return open().connection; }

  bool in_transaction() {
    if (!open_) return false;
    const Connection session = connection();
    const ReleasedGil released;
    return session.in_transaction();
  }

  void check() {
    const Database database = open().database;
    run_released([&] { database.check(run_signal_handlers); });
  }

  void backup(nb::handle path) {
    const auto encoded = nb::cast<nb::bytes>(import_attribute("os", "fsencode")(path));
    const std::string directory(encoded.c_str(), encoded.size());
    if (directory.contains('\0')) throw Error(status::io_error, "the path holds a null character");
    const Database database = open().database;
    run_released([&] { database.backup(directory, run_signal_handlers); });
  }

  Handle cursor() {
    const Database database = open().database;
    const ReleasedGil released;
    return {database, options_, Role::Cursor};
  }

  void interrupt() {
    if (open_) open_->connection.interrupt();
  }

  void close() {
    std::optional<Open> closing = std::exchange(open_, std::nullopt);
    if (!closing) return;
    const ReleasedGil released;
    role_ == Role::Owner ? closing->database.close() : closing->connection.close();
  }

 private:
  struct Open {
    Database database;
    Connection connection;
  };

  Open& open() {
    if (!open_) throw Error(status::connection_closed, "the connection is closed");
    return *open_;
  }

  std::optional<Open> open_;
  ConnectionOptions options_;
  Role role_;
};

/// What `with db.transaction():` enters. Its scope is taken out under the GIL and ended without it.
class TransactionBlock {
 public:
  TransactionBlock(Connection connection, bool read_only)
      : connection_(std::move(connection)),
        mode_(read_only ? TransactionScope::Mode::ReadOnly : TransactionScope::Mode::ReadWrite) {}

  void enter() {
    std::shared_ptr<TransactionScope> scope;
    run_released([&] { scope = std::make_shared<TransactionScope>(connection_, mode_); });
    scope_ = std::move(scope);
  }

  void exit(nb::handle exception_type, const nb::args& /*rest*/) {
    const bool commit = exception_type.is_none();
    std::shared_ptr<TransactionScope> taken = std::move(scope_);
    run_released([&] {
      const std::shared_ptr<TransactionScope> scope = std::move(taken);
      if (scope && commit) scope->commit();
    });
  }

 private:
  Connection connection_;
  TransactionScope::Mode mode_;
  std::shared_ptr<TransactionScope> scope_;
};

Handle open_database(const nb::bytes& path, unsigned threads, const nb::str& memory_limit, bool read_only,
                     std::uint32_t write_timeout_ms, std::uint32_t timeout_ms, const nb::str& token,
                     const nb::bytes& tls_roots, const nb::str& storage, const nb::str& cache_size) {
  Options options{.threads = threads,
                  .read_only = read_only,
                  .write_timeout = std::chrono::milliseconds(write_timeout_ms),
                  .token = std::string(text_of(token)),
                  .tls_roots = std::string(tls_roots.c_str(), tls_roots.size()),
                  .storage = std::string(text_of(storage))};
  if (const std::string_view size = text_of(cache_size); !size.empty()) {
    options.cache_size = size == "0" ? 0 : parse_byte_size(size);
  }
  if (!text_of(memory_limit).empty()) options.memory_limit = parse_byte_size(text_of(memory_limit));
  const std::string directory(path.c_str(), path.size());
  const ReleasedGil released;
  return {Database(directory, options), {.timeout = std::chrono::milliseconds(timeout_ms)}, Handle::Role::Owner};
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = import_attribute("sheafdb._errors", "from_status")(
        to_python(std::string_view(error.gqlstatus())), to_python(std::string_view(error.what())));
    const auto describe = [&](const char* name, std::string_view text) {
      if (!text.empty()) raised.attr(name) = to_python(text);
    };
    describe("subject", error.subject());
    describe("subject_kind", error.subject_kind());
    describe("schema", error.schema());
    if (const std::optional<Span> span = error.span()) raised.attr("position") = span->begin;
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void bind_connection(nb::module_& module) {
  nb::class_<TransactionBlock>(module, "Transaction", "Commits when its block ends, or rolls back if the block raises.")
      .def("__enter__", &TransactionBlock::enter)
      .def("__exit__", &TransactionBlock::exit, nb::arg("exception_type").none(), nb::arg("rest"));
  nb::class_<Handle>(module, "Connection", "A session on an open database.")
      .def("execute", &Handle::execute, nb::arg("statement"), nb::arg("parameters") = nb::none())
      .def("sparql", &Handle::sparql, nb::arg("query"), nb::kw_only(), nb::arg("format") = nb::none())
      .def(
          "transaction", [](Handle& self, bool read_only) { return TransactionBlock(self.connection(), read_only); },
          nb::kw_only(), nb::arg("read_only") = false)
      .def_prop_ro("in_transaction", &Handle::in_transaction)
      .def("check", &Handle::check)
      .def("backup", &Handle::backup, nb::arg("path"))
      .def("cursor", &Handle::cursor)
      .def("interrupt", &Handle::interrupt)
      .def("close", &Handle::close)
      .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
      .def("__exit__", [](Handle& self, const nb::args&) { self.close(); });
  module.def("open_database", open_database);
}

}  // namespace
}  // namespace sheaf::python

NB_MODULE(_native, module) {
  using namespace sheaf::python;
  // Handles that are still open when the interpreter exits are not a fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  initialize_values();
  main_thread = nb::cast<unsigned long>(import_attribute("threading", "main_thread")().attr("ident"));
  bind_result(module);
  bind_connection(module);
  module.attr("version") = to_python(sheaf::version());
}
