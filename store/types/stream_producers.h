// The messages that producers lately added to a stream, by which XADD IDMP notices a repeat.
//
// A message's age is that of its entry's id. Old ones are forgotten only when another is recorded,
// and by that one's id, so every node that applies the same commands remembers the same.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "store/types/shared_tree.h"
#include "store/types/stream_parts.h"

namespace mayfly {

struct Producer {
  struct ByName {
    std::string key;
    StreamId id;

    std::size_t memory() const { return text_memory(key); }
  };
  struct ByAge {
    std::pair<StreamId, std::string> key;

    std::size_t memory() const { return text_memory(key.second); }
  };

  std::string key;  // Its name.
  SharedTree<ByName> by_name;
  SharedTree<ByAge> by_age;

  std::size_t memory() const { return text_memory(key) + by_name.memory() + by_age.memory(); }
};

// A copy costs O(1).
class StreamProducers {
 public:
  const RepeatWindow& window() const { return window_; }
  const SharedTree<Producer>& all() const { return producers_; }
  std::uint64_t message_count() const { return message_count_; }
  std::size_t memory() const { return producers_.memory(); }
  bool in_use() const { return !producers_.empty() || window_ != RepeatWindow{}; }

  // The id that the message was given, unless that is out of the window at this Unix millisecond.
  std::optional<StreamId> find(std::string_view producer, std::string_view message,
                               std::uint64_t now) const;

  // Remembers a message, and forgets some that are then out of the window.
  void record(std::string_view producer, std::string_view message, StreamId id);
  // Remembers a message, and forgets none.
  void load(std::string_view producer, std::string_view message, StreamId id);
  // Forgets every message.
  void set_window(const RepeatWindow& window);

  stream_part::Tallies tallies{};

 private:
  bool is_old(StreamId id, std::uint64_t now) const;
  void forget_old(const std::string& producer, std::uint64_t now);

  RepeatWindow window_;
  SharedTree<Producer> producers_;
  std::uint64_t message_count_ = 0;
};

}  // namespace mayfly
