#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <unordered_map>

#include "remote/protocol.h"
#include "store/graph_version.h"

namespace sheaf::remote {

/// The query processes that a storage service serves: the snapshots that they have pinned, and their leases.
///
/// A lease lets a query process take a commit for the latest without asking. Nobody is told of a later commit, be it
/// its writer or a reader, before every lease on an earlier one has been given up or has run out.
class Peers {
 public:
  struct Peer;
  using PeerPtr = std::shared_ptr<Peer>;

  /// `had_service`: an earlier process may have given leases on this database. `is_only_writer`: every commit comes
  /// through `announce`; if not, no leases are given.
  Peers(bool had_service, bool is_only_writer);

  /// A key is secret, and never 0.
  std::pair<PeerPtr, std::uint64_t> add(bool read_only);
  /// Throws `status::connection_failure` if the peer is unknown, as after a restart.
  PeerPtr join(std::uint64_t key, bool read_only);
  /// Frees its pins. Its lease still has to run out, as it may not know that it is gone.
  void remove(Peer& peer);
  /// Tells all peers that the database has closed.
  void close();

  void watch(Peer& peer, std::shared_ptr<wire::Call> call);
  /// The peer trusts no lease up to this number.
  void give_up(Peer& peer, std::uint64_t lease);

  struct Lease {
    CatalogPtr catalog;
    std::uint64_t number = 0;  ///< Rises for each peer. 0: no lease.
  };
  Lease lease_latest(Peer& peer, const Store& store);
  /// Returns when no lease hides the store's latest commit. It takes no longer than a lease lasts.
  void announce(const Store& store) noexcept;

  void pin(Peer& peer, std::uint64_t snapshot, GraphVersionPtr graph);
  void unpin(Peer& peer, std::uint64_t snapshot);
  GraphVersionPtr pinned(Peer& peer, std::uint64_t snapshot);

 private:
  void revoke_before(std::uint64_t version, std::chrono::nanoseconds not_before);

  const bool gives_leases_;
  const std::chrono::nanoseconds earlier_leases_end_;
  std::atomic<bool> has_served_{false};

  std::mutex mutex_;  // Also of the peers.
  std::condition_variable given_up_;
  std::map<std::uint64_t, PeerPtr> peers_;
};

}  // namespace sheaf::remote
