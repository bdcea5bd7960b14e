// Keys as they travel outside a keyspace: to and from snapshots, DUMP payloads and tools.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/deadline.h"
#include "common/replication_state.h"
#include "common/result.h"

namespace mayfly {

enum class ValueType : std::uint8_t { string, list, set, zset, hash };

// As TYPE gives it.
constexpr std::string_view type_name(ValueType type) {
  constexpr std::string_view kNames[] = {"string", "list", "set", "zset", "hash"};
  return kNames[static_cast<int>(type)];
}

// What the eviction policy knows of a key, in the terms that an RDB file has for it.
struct AccessHistory {
  std::optional<std::uint64_t> idle_seconds;
  std::optional<std::uint8_t> frequency;
};

struct RecordHeader {
  DbIndex db = 0;
  std::string_view key;
  ValueType type = ValueType::string;
  Deadline deadline;
  // A string's bytes or a collection's elements. A keyspace gives it exactly. From a file it is a
  // claim, so nothing may be allocated on its word, and it is 0 where the encoding does not say.
  std::uint64_t size = 0;
  AccessHistory history;
  bool has_field_deadlines = false;
};

struct Element {
  std::string_view name;   // A piece of a string, a list's item, a member or a hash's field.
  std::string_view value;  // A field's.
  double score = 0;        // A sorted set member's.
  Deadline deadline;       // A field's.
};

// Takes records, each a `begin`, its elements in order, and an `end`. Views last for the call.
class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void begin(const RecordHeader& header) = 0;
  virtual void add(const Element& element) = 0;
  // An error, such as a repeated member, stops a reader.
  virtual Status end() = 0;

  // A hint that about this many keys of one database follow.
  virtual void expect_keys(DbIndex /*db*/, std::uint64_t /*count*/) {}
};

}  // namespace mayfly
