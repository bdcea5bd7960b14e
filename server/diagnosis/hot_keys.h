// Finds the keys that commands name most often, from a sample of them, in fixed memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "commands/command.h"
#include "common/clock.h"
#include "common/random.h"
#include "common/replication_state.h"

namespace mayfly {

// It counts by Misra and Gries's method, so a rate is never high, but for the sampling, and is low
// by at most 1/256 of all uses.
class HotKeys {
 public:
  struct Key {
    DbIndex db;
    std::string name;  // Printable, and perhaps cut short.
    double uses_per_second;
  };

  HotKeys(std::uint64_t seed, SteadyTime now) : random_{seed}, window_start_{now} {}

  void note(DbIndex db, const Command& command, Args args) {
    if (--until_sample_ == 0) sample(db, command, args);
  }
  void advance(SteadyTime now);

  // In the last two seconds or so, hottest first.
  const std::vector<Key>& hottest() const { return hottest_; }

 private:
  void sample(DbIndex db, const Command& command, Args args);
  void count(DbIndex db, std::string_view key);

  Random random_;
  std::map<std::pair<DbIndex, std::string>, std::uint64_t> counts_;
  std::uint64_t stride_ = 1;  // One command in this many is sampled.
  std::uint64_t until_sample_ = 1;
  std::size_t samples_ = 0;
  SteadyTime window_start_;
  std::vector<Key> hottest_;
};

}  // namespace mayfly
