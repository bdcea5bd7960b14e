// A cache's traffic, read from a file in one of three formats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <optional>
#include <string_view>
#include <vector>

#include "common/result.h"

namespace mayfly::ctl {

enum class TraceFormat : std::uint8_t { keys, twitter, monitor };

inline constexpr std::string_view kTraceFormats[] = {"keys", "twitter", "monitor"};

struct TraceRequest {
  enum class Kind : std::uint8_t {
    read,     // On a miss the key is stored, as an application would.
    look_up,  // A miss stores nothing, since the value's size is unknown.
    write,
    remove,
  };

  Kind kind;
  std::uint32_t key;  // Keys are numbered from 0.
  std::uint32_t value_size;
  std::uint32_t ttl_ms;   // 0 for none.
  std::uint32_t wait_us;  // Since the request before.
};

struct Trace {
  TraceFormat format = TraceFormat::keys;
  std::vector<TraceRequest> requests;
  std::vector<std::uint32_t> key_sizes;
  std::uint64_t reads = 0;
  std::uint64_t bytes = 0;  // Of every key's name and largest value.
  bool cut_short = false;   // By `most_requests`.
};

struct TraceOptions {
  std::optional<TraceFormat> format;  // Otherwise the first lines tell.
  std::uint32_t value_size;           // Where the trace gives none.
  std::size_t most_requests;
};

// An error names the line. A last line with no ending is dropped if it does not parse, since
// recordings end anywhere.
Result<Trace> read_trace(std::istream& input, const TraceOptions& options);

}  // namespace mayfly::ctl
