#pragma once

#include <cstdint>
#include <span>

#include "remote/codec.h"
#include "session/backend.h"

// What a client and its server say to each other, in the terms of remote/codec.h. Each request, and the whole answer
// to it, has a StreamMemory of its own, so a request that is refused or an answer that is dropped harms no other.

namespace sheaf::client {

/// A request starts with one of these.
enum class Ask : std::uint8_t {
  Gql,       ///< Text, parameters.
  Sparql,    ///< Text, parameters.
  Document,  ///< Text, parameters, format.
  Describe,  ///< Text, parameters.
  Configure,
  RollBack,
};

/// A message of an answer is a row of these, each with what it carries, up to `More` or `End`.
enum class Item : std::uint8_t {
  Columns,  ///< Once, before any rows.
  Rows,
  Changes,
  Text,
  Description,
  Log,       ///< Level, message.
  Progress,  ///< In millionths, plus 1; 0 if unknown.
  /// The position of a parameter. The client sends that table's next part; see table_parts.h.
  WantTable,
  Failure,
  More,
  End,  ///< Whether a transaction is open.
};
inline constexpr double progress_steps = 1e6;

template <class Tag>
remote::Encoder& put(remote::Encoder& out, Tag tag) {
  return out.number(static_cast<std::uint64_t>(tag));
}

template <class Tag>
Tag get(remote::Decoder& in, Tag last) {
  return static_cast<Tag>(in.below(static_cast<std::uint64_t>(last) + 1));
}

void put_options(remote::Encoder& out, const ConnectionOptions& options);
ConnectionOptions get_options(remote::Decoder& in);

/// A table is only named. It arrives as a null stream.
void put_parameters(remote::Encoder& out, const Parameters& parameters);
Parameters get_parameters(remote::Decoder& in);

void put_description(remote::Encoder& out, const Description& description);
Description get_description(remote::Decoder& in);

}  // namespace sheaf::client
