#pragma once

#include "remote/cache.h"
#include "remote/link.h"

namespace sheaf::remote {

/// One run of a storage service as a query process knows it.
struct Attachment {
  Attachment(Dialer dial, const std::shared_ptr<MemoryBudget>& budget, std::size_t cache_limit);

  /// Sets its graphs' shapes apart from all others in this process.
  const std::uint64_t shape_prefix;
  const std::shared_ptr<Cache> cache;
  Link link;
};
using AttachmentPtr = std::shared_ptr<Attachment>;

/// What a Describer has said of a graph.
struct GraphDescription {
  struct Piece {
    std::uint64_t stamp = 0;
    std::uint64_t bytes = 0;
  };

  std::string name;
  std::uint64_t number = 0;
  bool is_new = false;  ///< If not, the rest is left out.
  std::uint64_t shape = 0;
  GraphSchema schema;
  std::vector<std::string> id_spaces;
  std::vector<Piece> pieces;  ///< Table by table, the nodes first.
};

/// A catalog of RemoteGraphs.
struct View {
  AttachmentPtr attachment;
  CatalogPtr catalog;  ///< May be null.
  std::uint64_t declarations = 0;

  /// Sends a request that ends in what this view knows, and whose reply ends in a description. The new view shares
  /// what has not changed. `read_description` stays valid if the call is given up on.
  using Call = std::function<void(const Link::Write& write_known, std::function<void(Decoder&)> read_description)>;
  [[nodiscard]] View updated(const Call& call) const;
};

}  // namespace sheaf::remote
