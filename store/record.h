// Keys as they travel outside a keyspace: to and from snapshots, DUMP payloads and tools.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/deadline.h"
#include "common/replication_state.h"
#include "common/result.h"

namespace mayfly {

// Code that treats the types differently does so in a `switch` with no `default:`, so that a new
// type fails to compile wherever it needs handling. scripts/checks/switches.py enforces that.
enum class ValueType : std::uint8_t { string, list, set, zset, hash, stream };

// The oldest layout that can hold some data's streams. `extended` is Redis 8.8's, which has a place
// for what XNACK and XADD IDMP leave behind.
enum class StreamFormat : std::uint8_t { none, plain, extended };

// The name that TYPE gives.
constexpr std::string_view type_name(ValueType type) {
  switch (type) {
    case ValueType::string:
      return "string";
    case ValueType::list:
      return "list";
    case ValueType::set:
      return "set";
    case ValueType::zset:
      return "zset";
    case ValueType::stream:
      return "stream";
    case ValueType::hash:
      break;
  }
  return "hash";
}

// Whether the type's elements have an Element::value beside their name.
constexpr bool has_element_values(ValueType type) {
  switch (type) {
    case ValueType::string:
    case ValueType::list:
    case ValueType::set:
    case ValueType::zset:
    case ValueType::stream:
      return false;
    case ValueType::hash:
      break;
  }
  return true;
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
  bool has_stream_extras = false;  // Whether it is a stream in the extended format.
};

struct StreamPart;

struct Element {
  std::string_view name;   // A piece of a string, a list's item, a member or a hash's field.
  std::string_view value;  // A hash field's value.
  double score = 0;        // A sorted set member's score.
  Deadline deadline;       // A hash field's deadline.
  // An element of a stream is this and nothing else. See store/types/stream_parts.h.
  const StreamPart* stream = nullptr;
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
