// Encodes the parts of a stream's record in the layout of Redis 7.2 or, with its extras, of 8.8.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/byte_buffer.h"
#include "store/types/stream_parts.h"

namespace mayfly::rdb {

// It holds one node's entries back, since their size goes before them.
class StreamWriter {
 public:
  explicit StreamWriter(ByteBuffer& out) : out_{out} {}

  void begin(bool has_extras);
  void add(const StreamPart& part);

 private:
  void add_entry(const stream_part::Entry& entry);
  void end_node();

  // Each adds an item to the node's listpack.
  void put_number(std::uint64_t number);
  void put_text(std::string_view text);
  void end_item(std::size_t start);

  ByteBuffer& out_;
  bool has_extras_ = false;
  std::optional<StreamId> base_;  // Set while a node is open.
  std::vector<std::string> names_;
  std::uint64_t entries_ = 0;
  ByteBuffer items_;
  std::uint64_t item_count_ = 0;
};

}  // namespace mayfly::rdb
