// A value in no database, for checking a type against a standard container.
#pragma once

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "common/random.h"
#include "store/types/value.h"

namespace mayfly {

struct OwnedElement {
  std::string name;
  std::string value;
  double score = 0;

  auto operator<=>(const OwnedElement&) const = default;
};

class ElementList final : public RecordSink {
 public:
  void begin(const RecordHeader& /*header*/) override {}
  void add(const Element& element) override {
    elements.push_back({std::string{element.name}, std::string{element.value}, element.score});
  }
  Status end() override { return {}; }

  std::vector<OwnedElement> elements;
};

inline std::vector<OwnedElement> walk_to_end(const LargeValue& large_value) {
  ElementList sink;
  for (const auto walk = large_value.walk(); walk->step(sink);) {
  }
  return sink.elements;
}

inline std::multiset<OwnedElement> in_order(const std::vector<OwnedElement>& elements) {
  return {elements.begin(), elements.end()};
}

template <typename T>
class LooseValue {
 public:
  explicit LooseValue(const EncodingSettings& encoding = {}) : settings{encoding} {}

  typename T::Editor* operator->() { return &editor_; }
  T view() { return T{entry()}; }
  const Entry& entry() { return draft_.writer().entry(); }

  // As a snapshot gets them. It also checks that a large value's walk and its clone agree.
  std::vector<OwnedElement> elements() {
    ElementList sink;
    const RecordHeader header = record_header(0, entry());
    (void)write_record(header, entry(), sink);
    EXPECT_EQ(header.size, sink.elements.size());
    if (entry().is_large()) {
      const auto walked = walk_to_end(entry().large_value());
      const bool ordered = header.type == ValueType::list || header.type == ValueType::zset;
      EXPECT_TRUE(ordered ? walked == sink.elements : in_order(walked) == in_order(sink.elements));
      EXPECT_EQ(walk_to_end(*entry().large_value().clone()).size(), sink.elements.size());
    }
    return sink.elements;
  }

  EncodingSettings settings;

 private:
  EntryHeap heap_;
  Draft draft_{heap_, "key", T::kType};
  typename T::Editor editor_{draft_.writer(), {settings, 42}};
};

// Mostly short, but with every length at which a layout changes.
inline std::string random_text(Random& random, std::size_t choices) {
  constexpr std::size_t kLengths[] = {1, 27, 55, 56, 57, 254, 255, 256, 3000};
  const std::size_t number = random.below(choices);
  if (number == 0) return "";
  std::string text = std::to_string(number);
  if (number % 8 == 0) text.resize(std::max(text.size(), kLengths[number / 8 % 9]), 'x');
  return text;
}

// Limits so high that only the entry's own size ends the packed form.
inline constexpr EncodingSettings kAlwaysPacked{1 << 20, 1 << 20, -5,      1 << 20,
                                                1 << 20, 1 << 20, 1 << 20, 1 << 20};

struct Trial {
  EncodingSettings settings;
  std::size_t choices;
  int steps;

  // The value grows for the first half of a trial, and mostly shrinks for the second.
  bool grows(int step, Random& random) const { return random.chance(step < steps / 2 ? 0.8 : 0.1); }
  bool checks_all(int step) const { return step % (steps / 8) == 0; }
};

inline constexpr Trial kTrials[] = {
    {{}, 8, 400}, {kAlwaysPacked, 90, 2000}, {kAlwaysPacked, 4000, 4000}, {{}, 8000, 30'000}};

}  // namespace mayfly
