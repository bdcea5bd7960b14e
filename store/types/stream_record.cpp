// Gives a stream as the parts of a record, all at once or a few at a time.
#include <algorithm>
#include <coroutine>
#include <exception>
#include <string>
#include <vector>

#include "store/types/stream.h"

namespace mayfly {
namespace {

namespace part = stream_part;

// The parts that a coroutine yields, one at a time.
class PartSequence {
 public:
  struct promise_type {
    StreamPart current;

    PartSequence get_return_object() { return PartSequence{Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    template <typename Part>
    std::suspend_always yield_value(const Part& yielded) {
      current.held = yielded;
      return {};
    }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };

  PartSequence(PartSequence&& other) noexcept : handle_{std::exchange(other.handle_, {})} {}
  ~PartSequence() {
    if (handle_) handle_.destroy();
  }

  // Null at the end. A part is valid until the next call.
  const StreamPart* next() {
    if (!handle_.done()) handle_.resume();
    return handle_.done() ? nullptr : &handle_.promise().current;
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;

  explicit PartSequence(Handle handle) : handle_{handle} {}

  Handle handle_;
};

// An entry's names and values, all valid at once.
class EntryTexts {
 public:
  std::span<const std::string_view> of(const StreamEntry& entry) {
    texts_.clear();
    short_texts_.clear();
    short_texts_.reserve(2 * entry.field_count() * kLongestNumber);
    entry.for_each_text([&](std::string_view text) {
      if (text.size() > kLongestNumber) return texts_.push_back(text);
      texts_.emplace_back(short_texts_.data() + short_texts_.size(), text.size());
      short_texts_.append(text);
    });
    return texts_;
  }

 private:
  // Only a number is spelled out for its visit. Anything longer views the node.
  static constexpr std::size_t kLongestNumber = 20;

  std::vector<std::string_view> texts_;
  std::string short_texts_;
};

PartSequence parts_of(const StreamContents& stream) {
  co_yield part::Nodes{stream.entries.nodes().size()};
  EntryTexts texts;
  for (auto node = stream.entries.nodes().first(); node; node.next()) {
    co_yield part::Node{node->key};
    StreamEntry entry = node->front();
    for (bool more = true; more; more = node->next(entry)) {
      co_yield part::Entry{entry.id(), texts.of(entry)};
    }
  }

  co_yield part::Summary{stream.entries.counters(), stream.groups.size()};
  for (auto group = stream.groups.first(); group; group.next()) {
    co_yield part::Group{group->key, group->progress, group->pending().size()};
    for (auto entry = group->pending().first(); entry; entry.next()) {
      co_yield part::Pending{entry->key, entry->delivered_at(), entry->deliveries};
    }
    co_yield part::Consumers{group->names().size()};
    for (auto name = group->names().first(); name; name.next()) {
      const Consumer& consumer = group->consumer(name->number);
      co_yield part::Consumer{consumer.name, consumer.seen_at, consumer.active_at,
                              consumer.owned.size()};
      for (auto id = consumer.owned.first(); id; id.next()) co_yield part::Owned{id->key};
    }
    if (!stream.has_extras()) continue;
    co_yield part::Releases{group->released().size()};
    for (auto entry = group->released().first(); entry; entry.next()) {
      co_yield part::Released{entry->key.second};
    }
  }

  if (!stream.has_extras()) co_return;
  co_yield part::Producers{stream.producers.window(), stream.producers.all().size()};
  for (auto producer = stream.producers.all().first(); producer; producer.next()) {
    co_yield part::Producer{producer->key, producer->by_age.size()};
    for (auto message = producer->by_age.first(); message; message.next()) {
      co_yield part::Message{message->key.second, message->key.first};
    }
  }
  co_yield stream.producers.tallies;
}

class StreamWalk final : public LargeValue::Walk {
 public:
  explicit StreamWalk(const StreamValue& value) : live_{value.contents}, frozen_{value.contents} {}

  bool step(RecordSink& sink) override {
    constexpr int kPartsAtOnce = 8;
    for (int i = 0; i < kPartsAtOnce; ++i) {
      const StreamPart* next = parts_.next();
      if (next == nullptr) return false;
      sink.add({.stream = next});
      // A large entry has a node to itself, so this gives it a step to itself.
      if (std::holds_alternative<part::Node>(next->held)) break;
    }
    return true;
  }

  // This is an estimate: the share of the entries that the stream has dropped since. It leaves out
  // the pages that were copied because they changed.
  std::size_t memory() const override {
    const auto dropped_by = [](const StreamEntries& entries) {
      return static_cast<double>(entries.counters().entries_added) -
             static_cast<double>(entries.size());
    };
    const double held = std::max(static_cast<double>(frozen_.entries.size()), 1.0);
    const double share = (dropped_by(live_.entries) - dropped_by(frozen_.entries)) / held;
    return static_cast<std::size_t>(std::clamp(share, 0.0, 1.0) *
                                    static_cast<double>(frozen_.entries.memory()));
  }

 private:
  const StreamContents& live_;
  StreamContents frozen_;
  PartSequence parts_ = parts_of(frozen_);
};

}  // namespace

std::unique_ptr<LargeValue::Walk> StreamValue::walk() const {
  return std::make_unique<StreamWalk>(*this);
}

void Stream::for_each(ElementVisitor visit) const {
  PartSequence parts = parts_of(*contents_);
  while (const StreamPart* next = parts.next()) visit({.stream = next});
}

}  // namespace mayfly
