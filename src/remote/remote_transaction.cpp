#include "remote/remote_transaction.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <boost/scope/scope_fail.hpp>

#include "remote/remote_graph.h"

namespace sheaf::remote {
namespace {

/// It does not wait: the next user of the line queues behind it.
void roll_back(Link& link, Link::LinePtr line) noexcept {
  try {
    link.send(line, Op::Rollback, nullptr, std::make_shared<AnswerTo>());
  } catch (const std::exception&) {
    link.lose(Error(status::connection_failure, "a transaction could not be rolled back"));
  }
  link.give_back(std::move(line));
}

}  // namespace

/// Each call is one request, with the first rows of a large one sent ahead. serve_writes.cpp reads them.
class RemoteTransaction::Writer final : public GraphWriter {
 public:
  Writer(RemoteTransaction& transaction, std::string_view name, Cancellation& cancellation)
      : transaction_(transaction), graph_(name), cancellation_(cancellation) {}

  [[nodiscard]] bool is_for(std::string_view name, const Cancellation& cancellation) const {
    return graph_ == name && &cancellation_ == &cancellation;
  }

  [[nodiscard]] const GraphSchema& definitions() const override {
    return transaction_.catalog()->graph(graph_)->schema();
  }
  [[nodiscard]] std::shared_ptr<const GraphSnapshot> snapshot() override {
    return transaction_.catalog()->graph(graph_);
  }

  InsertResult insert_nodes(std::span<const std::string> labels, const InsertRows& input) override {
    return insert({.op = Op::InsertNodes, .labels = labels}, TypeId::Node, input);
  }

  InsertResult insert_edges(std::span<const std::string> labels, const VectorPtr& sources,
                            const VectorPtr& destinations, const EdgeKey& key, const InsertRows& input) override {
    return insert({.op = Op::InsertEdges, .elements = {sources, destinations}, .labels = labels, .key = key},
                  TypeId::Edge, input);
  }

  std::uint64_t set_properties(const VectorPtr& elements, const Selection& rows,
                               std::span<const PropertyValues> properties, bool clear_others) override {
    return change({.op = Op::SetProperties, .elements = {elements}, .properties = properties, .flag = clear_others},
                  rows)
        .nodes;
  }

  std::uint64_t set_label(const VectorPtr& elements, const Selection& rows, const std::string& label,
                          bool present) override {
    return change({.op = Op::SetLabel, .elements = {elements}, .labels = {&label, 1}, .flag = present}, rows).nodes;
  }

  Deleted remove(const VectorPtr& elements, const Selection& rows, bool detach) override {
    return change({.op = Op::Remove, .elements = {elements}, .flag = detach}, rows);
  }

  void change_table(const TableChange& /*change*/) override {
    fail_internally("only the storage service can change a table");
  }

 private:
  struct Request {
    Op op;
    std::vector<VectorPtr> elements;
    std::span<const std::string> labels;
    std::span<const PropertyValues> properties;
    OnConflict on_conflict = OnConflict::Error;
    bool flag = false;
    EdgeKey key;
  };

  InsertResult insert(Request request, TypeId kind, const InsertRows& input) {
    sheaf::check(!input.reject_bad_rows, "only the storage service can reject rows");
    request.properties = input.properties;
    request.on_conflict = input.on_conflict;
    request.flag = input.undirected;
    const Selection& rows = input.rows;
    if (rows.empty()) return {.elements = make_flat(kind, 0)};
    struct Reply {
      VectorPtr elements;
      Buffer outcomes;
    };
    const auto reply = std::make_shared<Reply>();
    send(request, rows, [reply, kind, count = rows.size()](Decoder& in) {
      reply->elements = in.vector();
      require(reply->elements->type == kind && reply->elements->size == count, "an insert gives other elements");
      reply->outcomes = in.bytes(count);
    });
    InsertResult result{.elements = flatten(spread(reply->elements, rows, rows.end_row()), rows),
                        .outcomes = Array<RowOutcome>(rows.end_row())};
    rows.for_each([&, next = reply->outcomes.as<const RowOutcome>()](std::size_t row) mutable {
      result.outcomes[row] = *next++;
    });
    return result;
  }

  /// The count of a change that gives only one is in `nodes`.
  Deleted change(const Request& request, const Selection& rows) {
    if (rows.empty() || request.elements[0]->type.id() == TypeId::Null) return {};
    const auto counts = std::make_shared<Deleted>();
    send(request, rows, [counts, op = request.op](Decoder& in) {
      counts->nodes = in.number();
      if (op == Op::Remove) counts->edges = in.number();
    });
    return *counts;
  }

  void send(const Request& request, const Selection& rows, const std::function<void(Decoder&)>& read) {
    transaction_.lag_ = std::max(transaction_.lag_, Lag::Elements);
    for (Row done = 0, step = rows_per_part; done < rows.size();) {
      const Selection part = rows.slice(done, done + std::min(step, rows.size() - done));
      const bool is_last = done + part.size() == rows.size();
      Chunk chunk{.size = part.size(), .columns = {}};
      const auto add = [&](const VectorPtr& column) {
        chunk.columns.push_back(part.is_dense() ? make_slice(column, part[0], part.size()) : compact(column, part));
      };
      for (const VectorPtr& column : request.elements) add(column);
      for (const PropertyValues& property : request.properties) add(property.values);
      const auto write = [&](Encoder& out) { (is_last ? write_request(out, request) : out).chunk(chunk); };
      const auto answer = std::make_shared<AnswerTo>(is_last ? read : nullptr);
      wire::Channel::RequestId sent = 0;
      try {
        sent = transaction_.send(is_last ? request.op : Op::Stage, write, answer);
      } catch (const Error& error) {
        if (error.gqlstatus() != status::limit_exceeded || part.size() == 1) throw;
        step = part.size() / 2;
        continue;
      }
      transaction_.link().attend(transaction_.line_, sent, *answer, {.cancellation = &cancellation_});
      done += part.size();
      if (!is_last) cancellation_.check();
    }
  }

  Encoder& write_request(Encoder& out, const Request& request) const {
    out.text(graph_).strings(request.labels).number(request.properties.size());
    for (const PropertyValues& property : request.properties) out.text(property.name);
    out.number(static_cast<std::uint64_t>(request.on_conflict)).number(request.flag ? 1 : 0);
    return out.number(request.key.source ? 1 : 0)
        .number(request.key.destination ? 1 : 0)
        .strings(request.key.properties);
  }

  RemoteTransaction& transaction_;
  std::string graph_;
  Cancellation& cancellation_;
};

RemoteTransaction::RemoteTransaction(RemoteStore& store, Access access, std::chrono::milliseconds timeout)
    : store_(store), access_(access), timeout_(timeout) {}

RemoteTransaction::~RemoteTransaction() {
  if (line_) roll_back(link(), std::move(line_));
}

void RemoteTransaction::check() const {
  if (!view_.attachment) return;
  try {
    link().check();
  } catch (const Error& error) {
    throw Error(status::connection_failure, fmt::format("the transaction is lost: {}", error.message()), std::nullopt,
                "roll back and run it again");
  }
}

wire::Channel::RequestId RemoteTransaction::send(Op op, const Link::Write& write,
                                                 const std::shared_ptr<Answer>& answer) {
  check();
  const auto request = link().send(line_, op, [&](Encoder& out) { write(out.number(flags_)); }, answer);
  flags_ = 0;
  return request;
}

void RemoteTransaction::call(Op op, const Link::Write& write, std::function<void(Decoder&)> read,
                             Cancellation* cancellation) {
  const auto answer = std::make_shared<AnswerTo>(std::move(read));
  link().attend(line_, send(op, write, answer), *answer, {.cancellation = cancellation});
}

CatalogPtr RemoteTransaction::catalog() {
  check();
  if (!view_.attachment) view_ = store_.latest();
  if (lag_ == Lag::None) return view_.catalog;
  view_ = view_.updated([&](const Link::Write& write_known, std::function<void(Decoder&)> read) {
    call(Op::Describe, write_known, std::move(read), nullptr);
  });
  lag_ = Lag::None;
  return view_.catalog;
}

std::shared_ptr<const VirtualDefinition> RemoteTransaction::find_virtual(std::string_view name) {
  return (lag_ == Lag::Elements ? view_.catalog : catalog())->find_virtual(name);
}

void RemoteTransaction::begin_on(const View& base, std::uint64_t version_read, const WorkContext& work) {
  Link& own = base.attachment->link;
  const Link::LinePtr line = own.take_line();
  // The service may have begun, if it is this side that fails.
  const boost::scope::scope_fail give_back([&] { roll_back(own, line); });
  view_ = saved_view_ = base.updated([&](const Link::Write& write_known, std::function<void(Decoder&)> read) {
    const auto write = [&](Encoder& out) { write_known(write_timeout(out, timeout_).number(version_read)); };
    own.call(line, Op::Begin, write, std::move(read), &work.cancellation);
  });
  line_ = line;
}

void RemoteTransaction::start_writing(const WorkContext& work) {
  check();
  if (line_) return;
  if (access_ == Access::ReadOnly) throw Error(status::read_only, "the transaction is read-only");
  store_.require_writable();
  if (view_.attachment) return begin_on(View(view_), view_.catalog->version, work);
  const View base = store_.attached();
  try {
    begin_on(base, 0, work);
  } catch (const Error& error) {
    // Nothing has happened yet, and the service may have restarted since it was last heard from.
    if (error.gqlstatus() != status::connection_failure) throw;
    begin_on(store_.attached(), 0, work);
  }
}

GraphWriter& RemoteTransaction::writer(std::string_view graph, const WorkContext& work) {
  start_writing(work);
  std::ignore = (lag_ == Lag::Elements ? view_.catalog : catalog())->graph(graph);
  for (const std::unique_ptr<Writer>& open : writers_) {
    if (open->is_for(graph, work.cancellation)) return *open;
  }
  return *writers_.emplace_back(std::make_unique<Writer>(*this, graph, work.cancellation));
}

void RemoteTransaction::set_savepoint() {
  check();
  writers_.clear();
  flags_ |= SavepointFlags::set;
  saved_view_ = view_;
  saved_lag_ = lag_;
}

void RemoteTransaction::rollback_to_savepoint() noexcept {
  // If the service has not heard of the mark, it has heard of nothing since.
  if ((flags_ & SavepointFlags::set) == 0) flags_ |= SavepointFlags::roll_back;
  view_ = saved_view_;
  lag_ = saved_lag_;
}

void RemoteTransaction::run(const Link::Write& write, const std::shared_ptr<Answer>& answer,
                            const Link::Attendance& attendance) {
  lag_ = Lag::Anything;
  link().attend(line_, send(Op::Run, write, answer), *answer, attendance);
}

void RemoteTransaction::commit(const WorkContext& work) {
  check();
  if (!line_) return;
  work.cancellation.check();
  const auto answer = std::make_shared<AnswerTo>();
  // Giving them up now spares the service a revocation.
  const auto request = send(Op::Commit, [&](Encoder& out) { out.number(link().give_up_leases()); }, answer);
  const boost::scope::scope_exit give_back([&] { link().give_back(std::move(line_)); });
  try {
    link().attend(line_, request, *answer, {.cancellation = &work.cancellation, .is_final = true});
  } catch (const Error& error) {
    if (!link().is_lost() && error.gqlstatus() != status::connection_failure) throw;
    throw Error(status::commit_in_doubt, fmt::format("the commit may or may not have happened: {}", error.message()),
                std::nullopt, "once the storage service is back, read what the transaction would have changed");
  }
}

}  // namespace sheaf::remote
