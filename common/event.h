// What happened to a key, in the terms of keyspace notifications.
#pragma once

#include <cstdint>
#include <string_view>

namespace mayfly {

// The bits of `notify-keyspace-events`, each beside its letter.
enum class EventClass : std::uint32_t {
  keyspace = 1 << 0,  // K
  keyevent = 1 << 1,  // E
  generic = 1 << 2,   // g
  string = 1 << 3,    // $
  list = 1 << 4,      // l
  set = 1 << 5,       // s
  hash = 1 << 6,      // h
  zset = 1 << 7,      // z
  expired = 1 << 8,   // x
  evicted = 1 << 9,   // e
  stream = 1 << 10,   // t
  module = 1 << 11,   // d
  miss = 1 << 12,     // m
  created = 1 << 13,  // n
};

constexpr bool includes(std::uint32_t classes, EventClass one) {
  return (classes & static_cast<std::uint32_t>(one)) != 0;
}

struct Event {
  EventClass kind;  // With no bit set, nobody is notified.
  std::string_view name;
  // Redis does not count a change to a stream's groups or counters against WATCH.
  bool fails_watch = true;
};

}  // namespace mayfly
