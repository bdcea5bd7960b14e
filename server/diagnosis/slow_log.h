// The latest commands that took too long.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "common/clock.h"
#include "common/resp/request.h"

namespace mayfly {

class SlowLog {
 public:
  struct Record {
    UnixTime time;
    std::chrono::microseconds duration;
    std::string client_address;
    std::string client_name;
    std::int64_t id = 0;
    std::vector<std::string> args{};
  };

  // Gives the record its id, and the arguments, shortened.
  void add(Record record, Args args);
  void set_capacity(std::size_t capacity);
  void clear() { records_.clear(); }

  // Newest first.
  const std::deque<Record>& records() const { return records_; }

 private:
  std::deque<Record> records_;
  std::size_t capacity_ = 0;
  std::int64_t next_id_ = 0;
};

}  // namespace mayfly
