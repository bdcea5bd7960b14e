#include "persistence/rdb/stream_reader.h"

#include <algorithm>

#include "common/numbers.h"
#include "persistence/rdb/packed.h"

namespace mayfly::rdb {
namespace {

namespace part = stream_part;

constexpr std::size_t kRawIdSize = 16;

StreamId raw_id(Input& input) {
  const std::uint64_t ms = input.big_endian(8);
  return {ms, input.big_endian(8)};
}

StreamId id_of_lengths(Input& input) {
  const std::uint64_t ms = input.length();
  return {ms, input.length()};
}

std::int64_t count_of(std::uint64_t length) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(length, INT64_MAX));
}

std::int64_t time_from(Input& input, std::int64_t earliest = 0) {
  return std::max(input.fixed<std::int64_t>(), earliest);
}

// Takes the items of a node's listpack. After a fault it gives zeros and empty texts.
class NodeItems {
 public:
  NodeItems(std::string_view bytes, std::deque<std::string>& scratch)
      : items_{Packing::listpack, bytes}, scratch_{scratch} {}

  bool more() { return ok_ && items_.more(); }
  bool intact() const { return ok_ && items_.intact(); }
  void require(bool condition) { ok_ = ok_ && condition; }

  // Distances between ids wrap around, so every number is taken as unsigned.
  std::uint64_t number() {
    const auto parsed = parse_integer(items_.next(number_));
    require(parsed.has_value());
    return static_cast<std::uint64_t>(parsed.value_or(0));
  }
  // The text is valid until the same `slot` is used again. Slots are first used in order.
  std::string_view text(std::size_t slot) {
    if (slot == scratch_.size()) scratch_.emplace_back();
    return items_.next(scratch_[slot]);
  }

 private:
  PackedItems items_;
  std::deque<std::string>& scratch_;
  std::string number_;
  bool ok_ = true;
};

}  // namespace

void StreamReader::start(StreamLayout layout) {
  layout_ = layout;
  stage_ = Stage::node_count;
  seen_ = {};
}

// When a list has no items left, its stage reads whatever follows the list.
void StreamReader::step(Input& input, Take take) {
  switch (stage_) {
    case Stage::node_count:
      if (const std::uint64_t count = input.length(); input.ok()) {
        enter(Stage::nodes, count);
        take({part::Nodes{count}});
      }
      return;
    case Stage::nodes:
      items_left_ > 0 ? read_node(input, take) : read_summary(input, take);
      break;
    case Stage::groups:
      owners_left_ > 0 ? read_group(input, take) : read_window(input, take);
      break;
    case Stage::pending:
      if (items_left_ > 0) return read_pending(input, take);
      if (const std::uint64_t count = input.length(); input.ok()) {
        consumers_left_ = count;
        stage_ = Stage::consumers;
        take({part::Consumers{count}});
      }
      break;
    case Stage::consumers:
      consumers_left_ > 0 ? read_consumer(input, take) : read_release_count(input, take);
      break;
    case Stage::owned:
    case Stage::released:
      if (const StreamId id = raw_id(input); input.ok()) {
        --items_left_;
        stage_ == Stage::owned ? take({part::Owned{id}}) : take({part::Released{id}});
      }
      break;
    case Stage::producers:
      owners_left_ > 0 ? read_producer(input, take) : read_tallies(input, take);
      break;
    case Stage::messages:
      read_message(input, take);
      break;
    case Stage::done:
      break;
  }
  if (!input.ok() || items_left_ > 0) return;

  // These moves read nothing, so they must not wait for more bytes.
  if (stage_ == Stage::owned) stage_ = Stage::consumers;
  if (stage_ == Stage::consumers && consumers_left_ == 0 && layout_ < StreamLayout::releases) {
    read_release_count(input, take);
  }
  if (stage_ == Stage::released) stage_ = Stage::groups;
  if (stage_ == Stage::groups && owners_left_ == 0 && layout_ < StreamLayout::producers) {
    stage_ = Stage::done;
  }
  if (stage_ == Stage::messages) stage_ = Stage::producers;
}

void StreamReader::read_node(Input& input, Take take) {
  const StoredString stored_base = input.string();
  const StoredString stored_items = input.string();
  Input base{input.text(stored_base, name_)};
  const std::string_view bytes = input.text(stored_items, node_);
  if (base.left() != kRawIdSize) input.fail("a stream's node has no id");
  if (!input.ok()) return;
  --items_left_;
  unpack(input, raw_id(base), bytes, take);
}

// A node opens with its counts of live and deleted entries, the first entry's field names, and a 0.
// Each entry is then its flags, its id as distances from the base, its fields, and its count of
// items.
void StreamReader::unpack(Input& input, StreamId base, std::string_view bytes, Take take) {
  NodeItems items{bytes, numbers_};
  std::uint64_t live = items.number();
  items.number();
  names_.clear();
  for (std::uint64_t left = items.number(); left > 0 && items.intact(); --left) {
    names_.push_back(items.text(names_.size()));
  }
  items.require(items.number() == 0);
  if (items.intact()) take({part::Node{base}});

  while (input.ok() && items.more()) {
    const std::uint64_t flags = items.number();
    const std::uint64_t ms = base.ms + items.number();
    const StreamId id{ms, base.sequence + items.number()};
    const bool shares_names = (flags & kStreamEntrySharesNames) != 0;
    const std::uint64_t count = shares_names ? names_.size() : items.number();
    fields_.clear();
    for (std::size_t i = 0, slot = names_.size(); i < count && items.intact(); ++i) {
      fields_.push_back(shares_names ? names_[i] : items.text(slot++));
      fields_.push_back(items.text(slot++));
    }
    items.number();
    if (!items.intact() || (flags & kStreamEntryDeleted) != 0) continue;
    if (id < base || (seen_.length > 0 && id <= seen_.last_id)) {
      return input.fail("a stream's entries are out of order");
    }
    if (seen_.length++ == 0) seen_.first_id = id;
    seen_.last_id = id;
    --live;
    take({part::Entry{id, fields_}});
  }
  if (!items.intact() || live != 0) input.fail("a stream's node is damaged");
}

void StreamReader::read_summary(Input& input, Take take) {
  StreamCounters counters{.length = input.length(), .first_id = seen_.first_id};
  counters.last_id = id_of_lengths(input);
  counters.entries_added = count_of(counters.length);
  if (layout_ >= StreamLayout::counters) {
    id_of_lengths(input);  // The first id, which the entries have shown.
    counters.max_deleted_id = id_of_lengths(input);
    counters.entries_added = std::max(counters.entries_added, count_of(input.length()));
  }
  const std::uint64_t groups = input.length();
  if (counters.length != seen_.length || counters.last_id < seen_.last_id) {
    input.fail("a stream's length or last id does not match its entries");
  }
  if (!input.ok()) return;
  seen_ = counters;
  owners_left_ = groups;
  stage_ = Stage::groups;
  take({part::Summary{counters, groups}});
}

void StreamReader::read_group(Input& input, Take take) {
  const StoredString stored_name = input.string();
  GroupProgress progress{id_of_lengths(input)};
  if (layout_ < StreamLayout::counters) {
    progress.entries_read = seen_.added_through(progress.last_id);
  } else if (const auto read = static_cast<std::int64_t>(input.length()); read >= 0) {
    progress.entries_read = read;
  }
  const std::uint64_t pending = input.length();
  const std::string_view name = input.text(stored_name, name_);
  if (!input.ok()) return;
  --owners_left_;
  unowned_ = pending;
  enter(Stage::pending, pending);
  take({part::Group{name, progress, pending}});
}

void StreamReader::read_pending(Input& input, Take take) {
  const StreamId id = raw_id(input);
  const std::int64_t delivered_at = time_from(input);
  const std::int64_t deliveries = count_of(input.length());
  if (!input.ok()) return;
  --items_left_;
  take({part::Pending{id, delivered_at, deliveries}});
}

void StreamReader::read_consumer(Input& input, Take take) {
  const StoredString stored_name = input.string();
  const std::int64_t seen_at = time_from(input);
  const std::int64_t active_at =
      layout_ >= StreamLayout::active_times ? time_from(input, -1) : seen_at;
  const std::uint64_t owned = input.length();
  const std::string_view name = input.text(stored_name, name_);
  note_owners(input, owned);
  if (!input.ok()) return;
  --consumers_left_;
  enter(Stage::owned, owned);
  take({part::Consumer{name, seen_at, active_at, owned}});
}

void StreamReader::read_release_count(Input& input, Take take) {
  const std::uint64_t count = layout_ >= StreamLayout::releases ? input.length() : 0;
  note_owners(input, count);
  if (unowned_ > 0) input.fail("a stream's pending entry has no consumer");
  if (!input.ok()) return;
  enter(Stage::released, count);
  if (layout_ >= StreamLayout::producers) take({part::Releases{count}});
}

void StreamReader::read_window(Input& input, Take take) {
  RepeatWindow window;
  window.seconds = std::clamp<std::uint64_t>(input.length(), 1, RepeatWindow::kMaxSeconds);
  window.messages = std::clamp<std::uint64_t>(input.length(), 1, RepeatWindow::kMaxMessages);
  const std::uint64_t count = input.length();
  if (!input.ok()) return;
  owners_left_ = count;
  stage_ = Stage::producers;
  take({part::Producers{window, count}});
}

void StreamReader::read_producer(Input& input, Take take) {
  const StoredString stored_name = input.string();
  const std::uint64_t messages = input.length();
  const std::string_view name = input.text(stored_name, name_);
  if (!input.ok()) return;
  --owners_left_;
  enter(Stage::messages, messages);
  take({part::Producer{name, messages}});
}

void StreamReader::read_message(Input& input, Take take) {
  const StoredString stored_name = input.string();
  const StreamId id = id_of_lengths(input);
  const std::string_view name = input.text(stored_name, name_);
  if (!input.ok()) return;
  --items_left_;
  take({part::Message{name, id}});
}

void StreamReader::read_tallies(Input& input, Take take) {
  const std::uint64_t messages = input.length();
  const std::uint64_t repeats = input.length();
  if (!input.ok()) return;
  stage_ = Stage::done;
  take({part::Tallies{messages, repeats}});
}

void StreamReader::enter(Stage stage, std::uint64_t count) {
  stage_ = stage;
  items_left_ = count;
}

void StreamReader::note_owners(Input& input, std::uint64_t count) {
  if (count > unowned_) input.fail("a stream's consumers own more entries than are pending");
  if (input.ok()) unowned_ -= count;
}

}  // namespace mayfly::rdb
