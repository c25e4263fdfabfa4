#include "remote/service.h"

#include <fmt/format.h>

#include <boost/scope/scope_exit.hpp>
#include <boost/scope/scope_fail.hpp>

#include "remote/serve_reads.h"
#include "remote/serve_writes.h"
#include "store/catalog.h"

namespace sheaf::remote {
namespace {

class StreamHandler final : public wire::Handler {
 public:
  explicit StreamHandler(std::unique_ptr<Host> host) : host_(std::move(host)), peers_(host_->service().peers) {}
  ~StreamHandler() override {
    transaction_.reset();
    if (owns_peer_) peers_.remove(*peer_);
  }
  StreamHandler(const StreamHandler&) = delete;
  StreamHandler& operator=(const StreamHandler&) = delete;

  void handle(Message request, const std::shared_ptr<wire::Call>& call) override {
    require(!is_broken_, "an earlier request of this stream could not be read");
    const std::size_t bytes = size_of(request);
    Exchange exchange{.in = Decoder(std::move(request), received_),
                      .call = *call,
                      .sent = sent_,
                      .work = {.scheduler = host_->scheduler(), .cancellation = cancellation_},
                      .request_bytes = bytes};
    cancellation_.start(nullptr);
    const std::stop_callback cancel(call->stop_token(), [this] { cancellation_.request(); });
    const boost::scope::scope_fail recover([&] {
      sent_ = {};
      is_broken_ = !exchange.is_read;
      if (is_broken_) end_transaction();
    });
    try {
      host_->use(cancellation_, [&](Store& store) {
        std::optional<Message> reply = serve(store, exchange, call);
        if (!reply) return;
        if (size_of(*reply) > wire::largest_message / 2) sent_ = {};  // It may be refused on its way.
        call->finish(*std::move(reply));
      });
    } catch (const Error& error) {
      if (error.gqlstatus() != status::connection_closed) throw;
      throw Error(status::connection_failure, "the storage service has stopped");
    }
  }

  [[nodiscard]] bool in_transaction() override { return transaction_.has_value(); }

 private:
  /// Nothing if the call stays open.
  std::optional<Message> serve(Store& store, Exchange& exchange, const std::shared_ptr<wire::Call>& call) {
    const auto op = static_cast<Op>(exchange.in.below(static_cast<std::uint64_t>(Op::Commit) + 1));
    require((op == Op::Hello) == (peer_ == nullptr), "a stream starts with one greeting");
    if (op >= Op::Gather && op <= Op::FindRanges) {
      return serve_read(op, peers_.pinned(*peer_, exchange.in.number()), exchange);
    }
    if (op >= Op::Describe) return serve_in_transaction(op, store, exchange);
    switch (op) {
      case Op::Hello:
        return greet(exchange);
      case Op::Watch:
        exchange.end_request();
        require(owns_peer_, "only a peer's first stream can watch");
        peers_.watch(*peer_, call);
        return std::nullopt;
      case Op::Heartbeat:
        peers_.give_up(*peer_, exchange.in.number());
        for (std::uint32_t left = exchange.in.count(); left > 0; --left) peers_.unpin(*peer_, exchange.in.number());
        break;
      case Op::Latest:
        return latest(store, exchange);
      case Op::Checkpoint: {
        const std::chrono::milliseconds timeout = read_timeout(exchange.in);
        exchange.end_request();
        require(!transaction_, "a checkpoint is inside a transaction");
        require_writable();
        store.checkpoint(exchange.work, timeout);
        return Message();
      }
      case Op::Begin:
        return begin(store, exchange);
      case Op::Rollback:
        end_transaction();
        break;
      default:
        break;
    }
    exchange.end_request();
    return Message();
  }

  Message greet(Exchange& exchange) {
    if (const std::uint64_t version = exchange.in.number(); version != storage_protocol_version) {
      throw Error(status::protocol_violation,
                  fmt::format("the storage service speaks version {} of its protocol, not {}", storage_protocol_version,
                              version),
                  std::nullopt, "use the same version of Sheaf at both ends");
    }
    std::uint64_t key = exchange.in.number();
    exchange.end_request();
    if (key == 0) {
      std::tie(peer_, key) = peers_.add(host_->is_read_only());
      owns_peer_ = true;
    } else {
      peer_ = peers_.join(key, host_->is_read_only());
    }
    return exchange.reply().number(key).finish();
  }

  void require_writable() const {
    if (host_->is_read_only()) throw Error(status::read_only, "the token for the storage service can only read");
  }

  void describe(const Catalog& catalog, Describer::Graphs* uncommitted, const Describer::Known& known, Encoder& out) {
    host_->service().describer.describe(
        catalog, uncommitted, {.peers = peers_, .peer = *peer_, .known = known, .sees_secrets = !host_->is_read_only()},
        out);
  }

  Message latest(const Store& store, Exchange& exchange) {
    peers_.give_up(*peer_, exchange.in.number());
    const auto known = Describer::Known::read(exchange.in);
    exchange.end_request();
    const Peers::Lease lease = peers_.lease_latest(*peer_, store);
    Encoder out = exchange.reply();
    describe(*lease.catalog, nullptr, known, out.number(lease.number));
    return out.finish();
  }

  Message begin(Store& store, Exchange& exchange) {
    const std::chrono::milliseconds timeout = read_timeout(exchange.in);
    const std::uint64_t version_read = exchange.in.number();
    const auto known = Describer::Known::read(exchange.in);
    exchange.end_request();
    require(!transaction_, "a transaction is open already");
    require_writable();
    Transaction transaction = store.begin(Access::ReadWrite, timeout);
    transaction.start_writing(exchange.work);
    const CatalogPtr catalog = transaction.catalog();
    if (version_read != 0 && version_read != catalog->version) {
      // So that the next attempt reads what this one missed.
      transaction.commit(exchange.work);
      peers_.announce(store);
      throw stale_transaction();
    }
    Encoder out = exchange.reply();
    describe(*catalog, nullptr, known, out);
    transaction_ = std::move(transaction);
    return out.finish();
  }

  Message serve_in_transaction(Op op, const Store& store, Exchange& exchange) {
    require(transaction_.has_value(), "no transaction is open");
    const unsigned flags = exchange.in.below(SavepointFlags::all + 1);
    const auto follow_flags = [&] {
      if ((flags & SavepointFlags::roll_back) != 0) transaction_->rollback_to_savepoint();
      if ((flags & SavepointFlags::set) != 0) transaction_->set_savepoint();
    };
    // Whatever the peer does next, half a change is never committed.
    const boost::scope::scope_fail undo([&] {
      if (transaction_) transaction_->rollback_to_savepoint();
      staged_ = {};
    });
    if ((flags & SavepointFlags::roll_back) != 0) staged_ = {};

    if (op == Op::Stage) {
      staged_.read(exchange);
      exchange.end_request();
      follow_flags();
      staged_.charge(exchange);
      return {};
    }
    if (op == Op::Describe) {
      const auto known = Describer::Known::read(exchange.in);
      exchange.end_request();
      follow_flags();
      Encoder out = exchange.reply();
      describe(*transaction_->catalog(), &described_, known, out);
      return out.finish();
    }
    if (op == Op::Run) {
      const Host::Statement statement = host_->read_statement(exchange);
      exchange.end_request();
      follow_flags();
      return statement(*transaction_);
    }
    if (op != Op::Commit) return serve_write(op, *transaction_, std::exchange(staged_, {}), exchange, follow_flags);

    peers_.give_up(*peer_, exchange.in.number());
    exchange.end_request();
    const boost::scope::scope_exit end([&] {
      end_transaction();
      peers_.announce(store);
    });
    follow_flags();
    transaction_->commit(exchange.work);
    return {};
  }

  void end_transaction() noexcept {
    transaction_.reset();
    staged_ = {};
    described_.clear();
  }

  std::unique_ptr<Host> host_;
  Peers& peers_;
  Peers::PeerPtr peer_;
  bool owns_peer_ = false;
  bool is_broken_ = false;
  StreamMemory received_;
  StreamMemory sent_;
  Cancellation cancellation_;  // The transaction's writers refer to it from one request to the next.
  std::optional<Transaction> transaction_;
  StagedRows staged_;
  Describer::Graphs described_;
};

}  // namespace

std::unique_ptr<wire::Handler> make_handler(std::unique_ptr<Host> host) {
  return std::make_unique<StreamHandler>(std::move(host));
}

}  // namespace sheaf::remote
