// The stream type: entries in the order of their ids, and the groups that consume them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "store/large_value.h"
#include "store/types/consumer_group.h"
#include "store/types/stream_entries.h"
#include "store/types/stream_producers.h"
#include "store/types/value.h"

namespace mayfly {

// A copy costs O(1), and shares its memory with the original until either changes.
struct StreamContents {
  StreamEntries entries;
  SharedTree<ConsumerGroup> groups;
  StreamProducers producers;
  std::uint64_t released = 0;  // The pending entries of all groups that have no owner.

  std::size_t memory() const { return entries.memory() + groups.memory() + producers.memory(); }
  // Whether it holds something that only Redis 8.8's format has a place for.
  bool has_extras() const { return released > 0 || producers.in_use(); }
};

// A stream is never packed into its entry.
class StreamValue final : public LargeValue {
 public:
  std::size_t memory() const override { return allocation_size(sizeof *this) + contents.memory(); }
  std::uint64_t size() const override { return contents.entries.size(); }
  std::unique_ptr<LargeValue> clone() const override {
    return std::make_unique<StreamValue>(*this);
  }
  // The walk has a copy of the contents, so a change need not tell it anything.
  std::unique_ptr<Walk> walk() const override;

  StreamContents contents;
  // While a record is being loaded, the group or producer, and the consumer, whose parts are
  // coming.
  std::string loading_name;
  ConsumerNumber loading_consumer = ConsumerNumber::nobody;
};

class Stream {
 public:
  static constexpr ValueType kType = ValueType::stream;

  explicit Stream(const Entry& entry) : contents_{&entry.large_value<StreamValue>().contents} {}

  std::string_view encoding() const { return "stream"; }
  std::size_t size() const { return entries().size(); }
  const StreamEntries& entries() const { return contents_->entries; }
  const StreamCounters& counters() const { return entries().counters(); }
  const SharedTree<ConsumerGroup>& groups() const { return contents_->groups; }
  const ConsumerGroup* group(std::string_view name) const { return groups().find(name); }
  const StreamProducers& producers() const { return contents_->producers; }
  bool has_extras() const { return contents_->has_extras(); }

  // Each element is a StreamPart.
  void for_each(ElementVisitor visit) const;

  // No argument may view the stream itself.
  class Editor {
   public:
    Editor(EntryWriter& writer, const EditRules& rules);

    Stream view() const { return Stream{writer_.entry()}; }
    // A stream keeps its key when its last entry goes.
    static bool empty() { return false; }

    // These four are StreamEntries's, and are described there.
    void append(StreamId id, StreamNode::Fields fields);
    bool erase(StreamId id);
    void erase_oldest(std::uint64_t count);
    void set_history(StreamId last_id, StreamId max_deleted_id, std::int64_t entries_added);

    // The name must be new.
    void add_group(std::string_view name, const GroupProgress& start);
    // For these two the group must exist. `change` returns whether it changed anything that
    // replicas must hear of, which the times when a consumer was seen are not.
    void remove_group(std::string_view name);
    bool edit_group(std::string_view name, FunctionRef<bool(ConsumerGroup&)> change);
    bool edit_producers(FunctionRef<bool(StreamProducers&)> change);

    // Adds a record's next part. Returns false if the record contradicts itself.
    bool load(const StreamPart& part);

   private:
    StreamContents& contents() { return writer_.large_value<StreamValue>().contents; }
    void note_extras() { writer_.set_variant(view().has_extras()); }

    EntryWriter& writer_;
    EditRules rules_;
  };

 private:
  const StreamContents* contents_;
};

}  // namespace mayfly
