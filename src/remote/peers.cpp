#include "remote/peers.h"

#include <algorithm>

#include "base/file.h"

namespace sheaf::remote {
namespace {

using std::chrono::nanoseconds;

/// The two clocks may run at slightly different rates.
constexpr nanoseconds lease_with_margin = lease_time + (lease_time / 10);

[[noreturn]] void refuse_stranger() {
  throw Error(status::connection_failure, "the storage service no longer knows this query process");
}

}  // namespace

struct Peers::Peer {
  /// A lease, and with it all that have lower numbers.
  struct Grant {
    std::uint64_t number = 0;
    nanoseconds end{};
  };
  struct Pin {
    GraphVersionPtr graph;
    std::size_t count = 0;
  };

  bool read_only = false;
  bool is_gone = false;
  std::shared_ptr<wire::Call> watch;
  std::unordered_map<std::uint64_t, Pin> pins;

  Grant last;
  std::uint64_t last_version = 0;
  Grant earlier;  // The last on a commit before `last_version`.
  std::uint64_t revoked = 0;
  std::uint64_t given_up = 0;
};

Peers::Peers(bool had_service, bool is_only_writer)
    : gives_leases_(is_only_writer),
      earlier_leases_end_(had_service ? lease_clock() + lease_with_margin : nanoseconds()) {}

std::pair<Peers::PeerPtr, std::uint64_t> Peers::add(bool read_only) {
  const std::uint64_t key = random_file_id();
  const auto peer = std::make_shared<Peer>();
  peer->read_only = read_only;
  has_served_ = true;
  const std::scoped_lock lock(mutex_);
  std::erase_if(peers_, [now = lease_clock()](const auto& entry) {
    return entry.second->is_gone && entry.second->last.end <= now;
  });
  peers_.emplace(key, peer);
  return {peer, key};
}

Peers::PeerPtr Peers::join(std::uint64_t key, bool read_only) {
  const std::scoped_lock lock(mutex_);
  const auto found = peers_.find(key);
  if (found == peers_.end() || found->second->is_gone || found->second->read_only != read_only) refuse_stranger();
  return found->second;
}

void Peers::remove(Peer& peer) {
  std::unique_lock lock(mutex_);
  peer.is_gone = true;
  const auto pins = std::exchange(peer.pins, {});
  const auto watch = std::exchange(peer.watch, nullptr);
  lock.unlock();
  if (watch) watch->finish(std::unexpected(Error(status::connection_failure, "the storage service has stopped")));
}

void Peers::close() {
  std::unique_lock lock(mutex_);
  const std::map<std::uint64_t, PeerPtr> peers = peers_;
  lock.unlock();
  for (const auto& entry : peers) remove(*entry.second);
}

void Peers::watch(Peer& peer, std::shared_ptr<wire::Call> call) {
  const std::scoped_lock lock(mutex_);
  if (peer.is_gone) refuse_stranger();
  require(!peer.watch, "a peer watches twice");
  peer.watch = std::move(call);
}

void Peers::give_up(Peer& peer, std::uint64_t lease) {
  const std::scoped_lock lock(mutex_);
  peer.given_up = std::max(peer.given_up, std::min(lease, peer.last.number));
  given_up_.notify_all();
}

Peers::Lease Peers::lease_latest(Peer& peer, const Store& store) {
  Lease lease;
  {
    // Under the lock, a commit is either seen here or finds this lease when it is announced.
    const std::scoped_lock lock(mutex_);
    if (peer.is_gone) refuse_stranger();
    lease.catalog = store.catalog();
    if (!gives_leases_) return lease;
    if (std::exchange(peer.last_version, lease.catalog->version) != lease.catalog->version) peer.earlier = peer.last;
    lease.number = peer.last.number + 1;
    peer.last = {.number = lease.number, .end = lease_clock() + lease_with_margin};
  }
  revoke_before(lease.catalog->version, {});
  return lease;
}

void Peers::announce(const Store& store) noexcept {
  if (!has_served_) return;
  std::uint64_t version = UINT64_MAX;
  try {
    version = store.catalog()->version;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The store has closed, and every lease goes.
  }
  revoke_before(version, earlier_leases_end_);
}

void Peers::revoke_before(std::uint64_t version, nanoseconds not_before) {
  std::vector<std::pair<PeerPtr, Peer::Grant>> awaited;
  std::vector<std::pair<std::shared_ptr<wire::Call>, std::uint64_t>> notices;
  std::unique_lock lock(mutex_);
  for (const auto& [key, peer] : peers_) {
    const Peer::Grant grant = peer->last_version < version ? peer->last : peer->earlier;
    if (grant.number <= peer->given_up || grant.end <= lease_clock()) continue;
    awaited.emplace_back(peer, grant);
    if (!peer->watch || peer->revoked >= grant.number) continue;
    peer->revoked = grant.number;
    notices.emplace_back(peer->watch, grant.number);
  }
  lock.unlock();
  for (const auto& [watch, number] : std::exchange(notices, {})) {
    StreamMemory none;
    watch->send(Encoder(none).number(number).finish());
  }
  lock.lock();
  for (const auto& [peer, grant] : awaited) {
    while (peer->given_up < grant.number && lease_clock() < grant.end)
      given_up_.wait_for(lock, grant.end - lease_clock());
  }
  while (lease_clock() < not_before) given_up_.wait_for(lock, not_before - lease_clock());
}

void Peers::pin(Peer& peer, std::uint64_t snapshot, GraphVersionPtr graph) {
  constexpr std::size_t most_pins = std::size_t{1} << 20U;
  const std::scoped_lock lock(mutex_);
  if (peer.is_gone) refuse_stranger();
  if (peer.pins.size() == most_pins) throw Error(status::limit_exceeded, "a query process holds too many snapshots");
  Peer::Pin& pin = peer.pins[snapshot];
  pin.graph = std::move(graph);
  ++pin.count;
}

void Peers::unpin(Peer& peer, std::uint64_t snapshot) {
  GraphVersionPtr freed;  // After the lock.
  const std::scoped_lock lock(mutex_);
  const auto found = peer.pins.find(snapshot);
  if (found == peer.pins.end() || --found->second.count != 0) return;
  freed = std::move(found->second.graph);
  peer.pins.erase(found);
}

GraphVersionPtr Peers::pinned(Peer& peer, std::uint64_t snapshot) {
  const std::scoped_lock lock(mutex_);
  if (peer.is_gone) refuse_stranger();
  const auto found = peer.pins.find(snapshot);
  require(found != peer.pins.end(), "a snapshot is not pinned");
  return found->second.graph;
}

}  // namespace sheaf::remote
