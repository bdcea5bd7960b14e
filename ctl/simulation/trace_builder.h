// Makes a Trace from what happened to named keys, remembering each one's last size and TTL.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/clock.h"
#include "ctl/simulation/trace.h"

namespace mayfly::ctl {

class TraceBuilder {
 public:
  // What a request tells of its key. The rest stays as it was.
  struct Facts {
    std::optional<std::uint64_t> value_size;
    std::optional<Milliseconds> ttl;
    std::optional<std::uint64_t> key_size;  // If not that of its name.
  };

  // A key's size is `usual_size` until one is given; with none, a miss stores nothing till then.
  TraceBuilder(Trace& trace, std::optional<std::uint32_t> usual_size)
      : trace_{trace}, usual_size_{usual_size} {}

  // Sets the time of the requests that follow. A time that is earlier than the last is ignored.
  void set_time(std::chrono::microseconds time);
  void add(TraceRequest::Kind kind, std::string_view name, const Facts& facts = {});

 private:
  struct Known {
    std::uint32_t number;
    std::optional<std::uint32_t> value_size;
    std::uint32_t largest = 0;
    std::uint32_t ttl_ms = 0;
  };

  Trace& trace_;
  std::optional<std::uint32_t> usual_size_;
  std::unordered_map<std::string, Known> keys_;
  std::optional<std::chrono::microseconds> time_;
  std::chrono::microseconds wait_{0};
};

}  // namespace mayfly::ctl
