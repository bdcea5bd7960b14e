#include "store/types/stream_producers.h"

namespace mayfly {

std::optional<StreamId> StreamProducers::find(std::string_view producer, std::string_view message,
                                              std::uint64_t now) const {
  const Producer* known = producers_.find(producer);
  const auto* found = known != nullptr ? known->by_name.find(message) : nullptr;
  if (found == nullptr || is_old(found->id, now)) return std::nullopt;
  return found->id;
}

void StreamProducers::record(std::string_view producer, std::string_view message, StreamId id) {
  load(producer, message, id);
  ++tallies.messages;
  // Each producer also tidies the next by name, or one that has stopped would be kept for ever.
  auto neighbour = producers_.at_or_after(producer);
  neighbour.next();
  const std::string next = neighbour ? neighbour->key : producers_.front().key;
  if (next != producer) forget_old(next, id.ms);
  forget_old(std::string{producer}, id.ms);
}

void StreamProducers::load(std::string_view producer, std::string_view message, StreamId id) {
  if (producers_.find(producer) == nullptr) producers_.insert({.key = std::string{producer}});
  producers_.edit(producer, [&](Producer& known) {
    if (const auto* old = known.by_name.find(message)) {
      known.by_age.erase(std::pair{old->id, old->key});
      known.by_name.erase(message);
      --message_count_;
    }
    known.by_name.insert({std::string{message}, id});
    known.by_age.insert({{id, std::string{message}}});
    ++message_count_;
  });
}

void StreamProducers::set_window(const RepeatWindow& window) {
  window_ = window;
  producers_ = {};
  message_count_ = 0;
}

bool StreamProducers::is_old(StreamId id, std::uint64_t now) const {
  return id.ms < now && now - id.ms >= window_.seconds * 1000;
}

void StreamProducers::forget_old(const std::string& producer, std::uint64_t now) {
  bool emptied = false;
  producers_.edit(producer, [&](Producer& known) {
    while (known.by_age.size() > window_.messages ||
           (!known.by_age.empty() && is_old(known.by_age.front().key.first, now))) {
      const auto oldest = known.by_age.front().key;
      known.by_name.erase(oldest.second);
      known.by_age.erase(oldest);
      --message_count_;
    }
    emptied = known.by_age.empty();
  });
  if (emptied) producers_.erase(producer);
}

}  // namespace mayfly
