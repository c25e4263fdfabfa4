#include <algorithm>
#include <array>
#include <boost/scope/scope_exit.hpp>

#include "remote/protocol.h"
#include "session/client_protocol.h"
#include "session/result_data.h"
#include "session/table_parts.h"
#include "sheaf/host.h"

namespace sheaf {
namespace {

using client::Ask;
using client::Item;
using client::put;

/// Large enough to spread the cost of a message, and small enough to stay in the cache on its way.
constexpr std::size_t message_bytes = std::size_t{1} << 20U;
/// Past this, rows are encoded again in smaller numbers.
constexpr std::size_t most_message_bytes = std::size_t{64} << 20U;
constexpr std::size_t most_message_rows = std::size_t{1} << 18U;
constexpr std::size_t first_message_rows = 4096;

/// The answer to one request. Rows wait until they fill a message or the statement pauses, so that a small answer is
/// one message.
class Answer {
 public:
  Answer(Host& host, wire::Call& call) : host_(host), call_(call), stop_(call.stop_token()) {}

  void check_stop() const {
    if (stop_.stop_requested()) throw Error(status::cancelled, "the statement was cancelled");
  }

  void add_rows(const Result& part) {
    const ResultData& data = part.data();
    if (!fields_) fields_ = data.fields;
    changes_ = data.changes;
    const BudgetScope scope(data.resources ? data.resources->budget.get() : nullptr);
    for (const StoredChunk& stored : data.chunks) {
      for (Row begin = 0; begin < stored.size();) {
        // What has been committed is reported, whatever came too late to stop it.
        if (!changes_) check_stop();
        if (lenders_.empty() || &lenders_.back().data() != &data) lenders_.push_back(part);
        // A chunk is cut only if it is large, since that costs a dictionary its sharing.
        const auto size = static_cast<Row>(std::min<std::size_t>(stored.size() - begin, 2 * message_rows_));
        waiting_.push_back({.chunk = &stored, .begin = std::exchange(begin, begin + size), .size = size});
        waiting_rows_ += size;
        if (waiting_rows_ >= message_rows_) send_rows();
      }
    }
  }

  void add_text(std::string_view text) {
    text_ += text;
    if (text_.size() < message_bytes) return;
    send_item(Item::Text, [&](remote::Encoder& out) { out.text(text_); });
    text_.clear();
  }

  void log(std::string_view level, std::string_view message) {
    send_item(Item::Log, [&](remote::Encoder& out) { out.text(level).text(message); });
  }

  /// A monitor, which must not throw.
  bool watch(std::optional<double> fraction) {
    try {
      if (waiting_rows_ != 0) send_rows();
      if (fraction == std::exchange(fraction_, fraction)) return !stop_.stop_requested();
      const double steps = fraction ? std::clamp(*fraction, 0.0, 1.0) * client::progress_steps + 1 : 0;
      send_item(Item::Progress, [&](remote::Encoder& out) { out.number(static_cast<std::uint64_t>(steps)); });
    } catch (const Error& error) {
      blame(error);
      return false;
    }
    return !stop_.stop_requested();
  }

  /// Any thread may call it, one at a time.
  wire::Message fetch_table(std::size_t parameter) {
    check_stop();
    send_item(Item::WantTable, [&](remote::Encoder& out) { out.number(parameter); });
    std::optional<wire::Message> part;
    host_.wait_for_client([&] { part = call_.receive(); });
    if (!part) check_stop();
    return std::move(part).value();
  }

  /// For a failure that the statement can report only in other words.
  void blame(const Error& error) {
    const std::scoped_lock lock(cause_mutex_);
    if (!cause_) cause_ = error;
  }

  void describe(Description description) { description_ = std::move(description); }

  /// Sends the last rows, unless they are small enough to go with the end.
  void settle() {
    constexpr std::size_t few_rows = 256;
    const auto is_large = [](const Chunk& chunk) { return footprint(chunk) > message_bytes; };
    if (waiting_rows_ > few_rows || std::ranges::any_of(load_block(waiting_), is_large)) send_rows();
  }

  void finish(const std::optional<Error>& failure) {
    remote::Encoder out(memory_, loan());
    if (failure) {
      put(out, Item::Failure).error(cause_.value_or(*failure));
    } else {
      put_rows(out, waiting_);
      if (changes_) put(out, Item::Changes).number(*changes_);
      if (!text_.empty()) put(out, Item::Text).text(text_);
      if (description_) client::put_description(put(out, Item::Description), *description_);
      host_.count_sent(waiting_rows_);
    }
    put(out, Item::End).number(host_.in_transaction() ? 1 : 0);
    call_.finish(out.finish());
  }

 private:
  void put_rows(remote::Encoder& out, std::span<const ChunkRange> ranges) {
    if (fields_ && !has_sent_columns_) put(out, Item::Columns).fields(*fields_);
    for (const Chunk& chunk : load_block(ranges)) put(out, Item::Rows).chunk(chunk);
  }

  void send_rows() {
    send_rows(waiting_);
    waiting_.clear();
    waiting_rows_ = 0;
    lenders_.clear();
  }

  void send_rows(std::span<const ChunkRange> ranges) {
    std::size_t rows = 0;
    for (const ChunkRange& range : ranges) rows += range.size;
    remote::StreamMemory memory = memory_;
    remote::Encoder out(memory, loan());
    put_rows(out, ranges);
    wire::Message message = put(out, Item::More).finish();
    const std::size_t bytes = remote::size_of(message);
    message_rows_ = std::clamp<std::size_t>(rows * message_bytes / bytes, 1, most_message_rows);
    if (bytes > most_message_bytes && rows > 1) {
      message = {};
      return send_halves(ranges);
    }
    send(std::move(message));
    memory_ = std::move(memory);
    has_sent_columns_ = true;
    host_.count_sent(rows);
  }

  void send_halves(std::span<const ChunkRange> ranges) {
    if (ranges.size() > 1) {
      send_rows(ranges.first(ranges.size() / 2));
      return send_rows(ranges.subspan(ranges.size() / 2));
    }
    const auto [chunk, begin, size] = ranges.front();
    const std::array halves{ChunkRange{chunk, begin, size / 2}, ChunkRange{chunk, begin + size / 2, size - size / 2}};
    send_halves(halves);
  }

  /// These hold no types, so any thread may send them between the rows.
  void send_item(Item item, const std::function<void(remote::Encoder&)>& fill) {
    remote::StreamMemory memory;
    remote::Encoder out(memory);
    fill(put(out, item));
    send(put(out, Item::More).finish());
  }

  void send(wire::Message message) {
    host_.wait_for_client([&] { call_.send(std::move(message)); });
  }

  /// The transport may hold the buffers after the results that they borrow from have gone.
  [[nodiscard]] std::shared_ptr<const void> loan() const { return std::make_shared<std::vector<Result>>(lenders_); }

  Host& host_;
  wire::Call& call_;
  std::stop_token stop_;
  std::vector<Result> lenders_;  // Of the waiting rows.
  remote::StreamMemory memory_;
  std::shared_ptr<const std::vector<Field>> fields_;
  bool has_sent_columns_ = false;
  std::vector<ChunkRange> waiting_;
  std::size_t waiting_rows_ = 0;
  std::size_t message_rows_ = first_message_rows;
  std::optional<std::uint64_t> changes_;
  std::string text_;
  std::optional<Description> description_;
  std::optional<double> fraction_;
  std::mutex cause_mutex_;
  std::optional<Error> cause_;
};

class ClientService final : public wire::Handler {
 public:
  explicit ClientService(std::unique_ptr<Host> host) : host_(std::move(host)) {}

  void handle(wire::Message request, const std::shared_ptr<wire::Call>& call) override {
    Answer answer(*host_, *call);
    try {
      answer.check_stop();
      remote::StreamMemory memory;
      remote::Decoder in(std::move(request), memory);
      host_->run([&](std::optional<double> fraction) { return answer.watch(fraction); },
                 [&](Connection& connection) { perform(in, connection, answer); });
      answer.finish(std::nullopt);
    } catch (const Error& error) {
      answer.finish(error);
    }
  }

 private:
  static void perform(remote::Decoder& in, Connection& connection, Answer& answer) {
    const Ask ask = client::get(in, Ask::RollBack);
    if (ask == Ask::Configure) {
      const ConnectionOptions options = client::get_options(in);
      in.finish();
      return connection.configure(options);
    }
    if (ask == Ask::RollBack) {
      in.finish();
      if (connection.in_transaction()) connection.execute("ROLLBACK");
      return;
    }
    const std::string_view text = in.text();
    Parameters parameters = client::get_parameters(in);
    const SparqlFormat format = ask == Ask::Document ? client::get(in, SparqlFormat::RdfXml) : SparqlFormat::Json;
    in.finish();

    const auto fetch = [&](std::size_t parameter) { return answer.fetch_table(parameter); };
    const TableReceiver tables(parameters, fetch, [&](const Error& error) {
      if (error.ends_statement()) answer.blame(error);
    });
    connection.set_log([&](std::string_view level, std::string_view message) { answer.log(level, message); });
    const boost::scope::scope_exit forget_log([&] { connection.set_log({}); });
    const ResultSink take = [&](const Result& part) { answer.add_rows(part); };
    if (ask == Ask::Gql) connection.stream(text, parameters, take);
    if (ask == Ask::Sparql) connection.stream_sparql(text, take);
    if (ask == Ask::Document) connection.sparql(text, format, [&](std::string_view piece) { answer.add_text(piece); });
    if (ask == Ask::Describe) answer.describe(connection.describe(text, parameters));
    answer.settle();
  }

  std::unique_ptr<Host> host_;
};

class PlainHost final : public Host {
 public:
  explicit PlainHost(Connection connection) : connection_(std::move(connection)) {}

  void run(const Monitor& monitor, const std::function<void(Connection&)>& work) override {
    connection_.set_monitor(monitor);
    work(connection_);
  }
  bool in_transaction() override { return connection_.in_transaction(); }

 private:
  Connection connection_;
};

}  // namespace

std::unique_ptr<wire::Handler> serve_client(Connection connection) {
  return serve_client(std::make_unique<PlainHost>(std::move(connection)));
}

std::unique_ptr<wire::Handler> serve_client(std::unique_ptr<Host> host) {
  return std::make_unique<ClientService>(std::move(host));
}

}  // namespace sheaf
