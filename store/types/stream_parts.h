// The elements of a stream's record. They come in the order of the RDB format, and each count says
// how many of a later part follow:
//
//   Nodes (Node Entry...)...
//   Summary (Group Pending... Consumers (Consumer Owned...)... [Releases Released...])...
//   [Producers (Producer Message...)... Tallies]
//
// The parts in square brackets are there only if the header has `has_stream_extras`.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "store/types/stream_counters.h"

namespace mayfly {

// For how long, and for how many of each producer's messages, XADD IDMP notices a repeat.
struct RepeatWindow {
  static constexpr std::uint64_t kMaxSeconds = 86400;
  static constexpr std::uint64_t kMaxMessages = 10000;

  std::uint64_t seconds = 100;
  std::uint64_t messages = 100;

  bool operator==(const RepeatWindow&) const = default;
};

// Times are Unix milliseconds.
namespace stream_part {

struct Nodes {
  std::uint64_t count;
};
// The entries up to the next Node are packed together. None has an id below `base`.
struct Node {
  StreamId base;
};
struct Entry {
  StreamId id;
  std::span<const std::string_view> fields;  // Names and values in turn.
};
struct Summary {
  StreamCounters counters;
  std::uint64_t groups;
};
struct Group {
  std::string_view name;
  GroupProgress progress;
  std::uint64_t pending;
};
struct Pending {
  StreamId id;
  std::int64_t delivered_at;
  std::int64_t deliveries;
};
struct Consumers {
  std::uint64_t count;
};
struct Consumer {
  std::string_view name;
  std::int64_t seen_at;
  std::int64_t active_at;  // -1 if it has never been given an entry.
  std::uint64_t owned;
};
struct Owned {
  StreamId id;
};
struct Releases {
  std::uint64_t count;
};
// A pending entry that XNACK left with no owner. They come in the order of their release.
struct Released {
  StreamId id;
};
struct Producers {
  RepeatWindow window;
  std::uint64_t count;
};
struct Producer {
  std::string_view name;
  std::uint64_t messages;
};
struct Message {
  std::string_view name;
  StreamId id;
};
struct Tallies {
  std::uint64_t messages;
  std::uint64_t repeats;
};

}  // namespace stream_part

// Digests take in the place of each part in this list, so a new one goes at its end.
struct StreamPart {
  std::variant<stream_part::Nodes, stream_part::Node, stream_part::Entry, stream_part::Summary,
               stream_part::Group, stream_part::Pending, stream_part::Consumers,
               stream_part::Consumer, stream_part::Owned, stream_part::Releases,
               stream_part::Released, stream_part::Producers, stream_part::Producer,
               stream_part::Message, stream_part::Tallies>
      held;
};

}  // namespace mayfly
