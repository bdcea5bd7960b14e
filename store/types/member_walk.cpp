#include "store/types/member_walk.h"

#include "store/types/bytes.h"

namespace mayfly {

void ChangesAhead::keep(const Element& old) {
  constexpr std::size_t kBlock = 2048;
  if (was_written(old.name)) return;
  const std::size_t size = bytes::string_size(old.name) + bytes::string_size(old.value) +
                           sizeof old.score + sizeof old.deadline;
  if (kept_.empty() || !kept_.back().has_room(size)) {
    kept_.emplace_back().reserve(std::max(size, kBlock));
    kept_memory_ += kept_.back().capacity();
  }
  char* out = bytes::put_string(bytes::put_string(kept_.back().reserve(size), old.name), old.value);
  kept_.back().commit(bytes::store(bytes::store(out, old.score), old.deadline));
}

void ChangesAhead::note_written(std::string_view name) {
  if (!written_) written_.emplace(seed_);
  written_->put(name, {});
}

bool ChangesAhead::give_kept(RecordSink& sink) {
  if (kept_.empty()) return false;
  const std::string_view block = kept_.front().view();
  for (const char* in = block.data(); in != block.end(); in += sizeof(double) + sizeof(Deadline)) {
    const std::string_view name = bytes::get_string(in);
    const std::string_view value = bytes::get_string(name.end());
    in = value.end();
    sink.add({name, value, bytes::load<double>(in), bytes::load<Deadline>(in + sizeof(double))});
  }
  kept_memory_ -= kept_.front().capacity();
  kept_.pop_front();
  return true;
}

bool MemberWalk::step(RecordSink& sink) {
  if (changes_.give_kept(sink)) return true;
  if (!next_) return false;
  next_ = table_.visit_from(*next_, [&](const Element& stored) {
    if (!changes_.was_written(stored.name)) sink.add(complete(stored));
  });
  return next_.has_value();
}

void MemberWalk::before_write(std::string_view name) {
  before_erase(name);
  if (is_ahead(name)) changes_.note_written(name);
}

void MemberWalk::before_erase(std::string_view name) {
  if (!is_ahead(name)) return;
  if (const auto value = table_.find(name))
    changes_.keep(complete({.name = name, .value = *value}));
}

}  // namespace mayfly
