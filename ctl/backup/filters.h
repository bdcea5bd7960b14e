// Sinks that stand between a snapshot and another sink.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/record.h"

namespace mayfly::ctl {

// Passes on the keys that match and are alive at some moment, less their fields that are not.
class Selection final : public RecordSink {
 public:
  struct Rule {
    std::string pattern = "*";
    UnixTime alive_at{};
    Milliseconds shift{};       // Then added to every deadline.
    std::optional<DbIndex> db;  // If set, the keys of other databases do not match.
  };

  Selection(Rule rule, RecordSink& next) : rule_{std::move(rule)}, next_{next} {}

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override;
  Status end() override;

  std::uint64_t passed() const { return passed_; }
  std::uint64_t expired() const { return expired_; }
  std::uint64_t unmatched() const { return unmatched_; }

 private:
  enum class State : std::uint8_t { dropping, awaiting_live_field, passing };

  Deadline shifted(Deadline deadline) const;
  void pass();

  Rule rule_;
  RecordSink& next_;
  State state_ = State::dropping;
  RecordHeader header_;
  std::string key_;
  std::uint64_t passed_ = 0;
  std::uint64_t expired_ = 0;
  std::uint64_t unmatched_ = 0;
};

// Fails a set, sorted set or hash that repeats a member, which a node would refuse to load.
class RepeatCheck final : public RecordSink {
 public:
  explicit RepeatCheck(RecordSink& next) : next_{next} {}

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override;
  Status end() override;

 private:
  RecordSink& next_;
  bool has_members_ = false;
  std::vector<std::uint64_t> hashes_;
};

}  // namespace mayfly::ctl
