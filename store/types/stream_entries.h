// The entries of a stream, packed into nodes that hold their field names once.
#pragma once

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/function_ref.h"
#include "store/types/ranks.h"
#include "store/types/shared_tree.h"
#include "store/types/stream_counters.h"

namespace mayfly {

// A view of one entry, valid until the stream's entries change.
class StreamEntry {
 public:
  StreamId id() const { return id_; }
  std::size_t field_count() const;
  // Visits each field's name and then its value. A value lasts only for its visit.
  void for_each_text(FunctionRef<void(std::string_view)> visit) const;

 private:
  friend class StreamNode;

  StreamId id_;
  const char* names_ = nullptr;
  const char* values_ = nullptr;
  const char* end_ = nullptr;
};

// A run of entries in one allocation, which copies of the node share until one changes. After its
// header come the first entry's field names, and then for each entry:
//   its id, as two distances from `key`;
//   the size of the rest, doubled, plus one if it has other names than the node's;
//   those names, if it has; and its values.
// Numbers are varints. Names are a count, and each one's size and bytes. A value is its size
// doubled and its bytes or, if it spells an integer, that in zigzag form, doubled, plus one.
class StreamNode {
 public:
  using Fields = std::span<const std::string_view>;

  // The first entry is still to be appended. `room` is the size that the node is likely to reach.
  StreamNode(StreamId first_id, Fields fields, std::size_t room);

  std::size_t count() const { return block_->count; }
  // Both take in the header.
  std::size_t size() const { return block_->size; }
  std::size_t memory() const { return block_->capacity; }
  // These two take in the entries that have been erased, as Redis's limits and trimming do.
  std::size_t appended() const { return block_->appended; }
  StreamId last_appended() const { return block_->last_appended; }

  StreamEntry front() const;
  // Moves to the following entry, unless there is none.
  bool next(StreamEntry& entry) const;
  std::optional<StreamEntry> at_or_after(StreamId id) const;

  void append(StreamId id, Fields fields);
  // Each must leave at least one entry. The id must be that of an entry.
  void erase(StreamId id);
  void erase_front(std::size_t count);
  // Gives back the room that was kept for more entries.
  void shrink();

  StreamId key;  // The id of the first entry that it ever had.

 private:
  // The header. With std::shared_ptr, a node of a few large entries would cost more than Redis's.
  struct Block {
    std::atomic<std::uint32_t> users{0};
    std::uint32_t capacity = 0;
    std::uint32_t size = 0;
    std::uint32_t names_size = 0;
    std::uint16_t count = 0;
    std::uint16_t appended = 0;
    StreamId last_appended;

    friend void intrusive_ptr_add_ref(Block* block) { ++block->users; }
    friend void intrusive_ptr_release(Block* block) {
      if (--block->users == 0) ::operator delete(block);
    }
  };

  static boost::intrusive_ptr<Block> new_block(std::size_t room);
  bool is_shared() const { return block_->users > 1; }
  char* at(std::size_t offset) const { return reinterpret_cast<char*>(block_.get()) + offset; }
  const char* names() const { return at(sizeof(Block)); }
  const char* begin() const { return names() + block_->names_size; }
  const char* end() const { return at(size()); }
  // Sets only the entry's id and its end, which is all that a search needs.
  const char* skim(const char* in, StreamEntry& entry) const;
  void read(const char* in, StreamEntry& entry) const;
  bool has_names(Fields fields) const;
  void reallocate(std::size_t room);
  void cut(const char* from, const char* to, std::size_t count);

  boost::intrusive_ptr<Block> block_;
};

// When a node is full. Zero is no limit, but no node grows past 64 KB unless one entry does.
struct StreamNodeLimits {
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
};

// Which of the oldest entries are to go.
struct TrimRule {
  std::optional<std::uint64_t> max_length;  // If this is unset, those below `min_id`.
  StreamId min_id;
  bool whole_nodes = false;
  std::uint64_t limit = 0;  // It stops before a node that would take it past this many. 0 is none.
};

// A copy costs O(1).
class StreamEntries {
 public:
  // Returns whether to go on.
  using Searcher = FunctionRef<bool(const StreamEntry&)>;

  const StreamCounters& counters() const { return counters_; }
  std::uint64_t size() const { return counters_.length; }
  std::size_t memory() const { return nodes_.memory(); }
  const SharedTree<StreamNode>& nodes() const { return nodes_; }

  std::optional<StreamEntry> find(StreamId id) const;
  std::optional<StreamEntry> back() const;
  void visit_while(StreamIdRange range, Direction direction, Searcher visit) const;

  // How many entries the rule removes.
  std::uint64_t count_to_trim(const TrimRule& rule) const;
  // The entries that it removes if they are examined one by one, and some may be `spared`.
  std::vector<StreamId> ids_to_trim(const TrimRule& rule, FunctionRef<bool(StreamId)> spared) const;

  // The id must be above that of every entry. `fields` are names and values in turn.
  void append(StreamId id, StreamNode::Fields fields, StreamNodeLimits limits);
  // Returns whether there was such an entry.
  bool erase(StreamId id);
  void erase_oldest(std::uint64_t count);
  // `last_id` must not be below any entry's id, nor `entries_added` below the length.
  void set_history(StreamId last_id, StreamId max_deleted_id, std::int64_t entries_added);
  // Makes the next entry open a node.
  void end_node() { node_ended_ = true; }
  // Gives back the room that the last node has for more entries.
  void shrink();

 private:
  void note_erased(std::uint64_t count);

  SharedTree<StreamNode> nodes_;
  StreamCounters counters_;
  bool node_ended_ = false;
};

}  // namespace mayfly
