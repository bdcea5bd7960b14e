// Compares two snapshots by key, value and deadline, holding only names and digests.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>

#include "store/record.h"
#include "store/record_digests.h"

namespace mayfly::ctl {

struct Difference {
  enum class Kind : std::uint8_t { only_a, only_b, type, value, deadline, field_deadlines };

  Kind kind;
  DbIndex db;
  std::string_view key;
  std::string a, b;  // The types or deadlines, where those are what differs.
};

// Give it A's records, `turn_to_b`, B's records, and `finish`. A key differs in at most one way:
// the first in Kind's order.
class Comparison final : public RecordSink {
 public:
  enum class Deadlines : std::uint8_t { compare, ignore };

  Comparison(Deadlines deadlines, std::function<void(const Difference&)> report)
      : deadlines_{deadlines}, report_{std::move(report)} {}

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override;
  Status end() override;
  void turn_to_b() { in_b_ = true; }
  void finish();

  std::uint64_t same() const { return same_; }

 private:
  struct KeySummary {
    ValueType type = ValueType::string;
    Deadline deadline;
    std::uint64_t value = 0;
    std::uint64_t field_deadlines = 0;
  };

  void compare(const KeySummary& a, const KeySummary& b);
  void report(Difference::Kind kind, std::string_view name, std::string a = {}, std::string b = {});

  Deadlines deadlines_;
  std::function<void(const Difference&)> report_;
  std::unordered_map<std::string, KeySummary> unmatched_;  // A's keys not yet seen in B.
  bool in_b_ = false;
  std::string name_;  // The database's number, as four bytes, and then the key.
  KeySummary key_;
  // Deadlines are hashed apart from the value, since they are reported apart and may be ignored.
  RecordHasher value_;
  RecordHasher field_deadlines_;
  std::uint64_t same_ = 0;
};

}  // namespace mayfly::ctl
