// Decodes a stream, in any version of its layout, into the parts of a record.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "common/function_ref.h"
#include "persistence/rdb/input.h"
#include "persistence/rdb/layout.h"
#include "store/types/stream_parts.h"

namespace mayfly::rdb {

// Its steps follow ValueReader's rules. What an older layout lacks is filled in as Redis does. It
// checks all that needs no memory of earlier parts; Stream::Editor checks the rest.
class StreamReader {
 public:
  using Take = FunctionRef<void(const StreamPart&)>;

  void start(StreamLayout layout);
  void step(Input& input, Take take);
  bool done() const { return stage_ == Stage::done; }

 private:
  // What is read next.
  enum class Stage : std::uint8_t {
    node_count,
    nodes,
    groups,
    pending,
    consumers,
    owned,
    released,
    producers,
    messages,
    done
  };

  void read_node(Input& input, Take take);
  void unpack(Input& input, StreamId base, std::string_view bytes, Take take);
  void read_summary(Input& input, Take take);
  void read_group(Input& input, Take take);
  void read_pending(Input& input, Take take);
  void read_consumer(Input& input, Take take);
  void read_release_count(Input& input, Take take);
  void read_window(Input& input, Take take);
  void read_producer(Input& input, Take take);
  void read_message(Input& input, Take take);
  void read_tallies(Input& input, Take take);
  // Opens a list of `count` items.
  void enter(Stage stage, std::uint64_t count);
  void note_owners(Input& input, std::uint64_t count);

  StreamLayout layout_{};
  Stage stage_ = Stage::done;
  std::uint64_t items_left_ = 0;   // Of the innermost list.
  std::uint64_t owners_left_ = 0;  // Groups or producers.
  std::uint64_t consumers_left_ = 0;
  std::uint64_t unowned_ = 0;  // The group's pending entries that have no owner yet.
  StreamCounters seen_;

  std::string name_, node_;  // Room for decoded strings.
  std::deque<std::string> numbers_;
  std::vector<std::string_view> names_, fields_;
};

}  // namespace mayfly::rdb
