#pragma once

#include <map>
#include <mutex>

#include "remote/peers.h"
#include "store/manifest.h"

namespace sheaf::remote {

/// Tells query processes what a catalog holds. Each graph gets a number, and each of its pieces a stamp that stays the
/// same for as long as the piece does. Neither is ever used for anything else while this process lives.
class Describer {
 public:
  struct Graph;
  using Graphs = std::map<std::string, std::shared_ptr<const Graph>, std::less<>>;

  /// The numbers of what the asker has already.
  struct Known {
    std::uint64_t declarations = 0;
    std::vector<std::uint64_t> graphs;

    static Known read(Decoder& in);
  };

  struct Audience {
    Peers& peers;
    Peers::Peer& peer;  ///< Gets a pin on each graph that is new to it.
    const Known& known;
    bool sees_secrets;
  };

  /// `uncommitted` is null for a commit. Else it holds what was described of the same transaction.
  void describe(const Catalog& catalog, Graphs* uncommitted, const Audience& audience, Encoder& out);

 private:
  std::shared_ptr<const Graph> describe_graph(const GraphVersionPtr& version, const Graph* before);

  std::mutex mutex_;
  std::uint64_t last_number_ = 0;
  Graphs committed_;
  Manifest declarations_;  // The last that were described. It has no graphs.
  std::uint64_t declarations_number_ = 0;
};

}  // namespace sheaf::remote
