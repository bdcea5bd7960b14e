#include "store/table.h"

#include <new>
#include <utility>

#include "common/check.h"
#include "common/prefetch.h"

namespace mayfly {

EntryRef& Table::ref_of(std::uint64_t hash, const Entry* entry) {
  for (Bucket* bucket = &buckets_[bucket_of(hash)];; bucket = bucket->next()) {
    MAYFLY_CHECK(bucket != nullptr);
    for (auto matches = bucket->match(Bucket::tag_of(hash)); matches;) {
      EntryRef& ref = bucket->ref(matches.take());
      if (ref.entry() == entry) return ref;
    }
  }
}

void Table::insert(std::uint64_t hash, EntryRef ref) {
  append(buckets_[bucket_of(hash)], Bucket::tag_of(hash), ref);
  ++size_;
}

// The chain's last EntryRef fills the hole, so chains stay dense.
void Table::erase(std::uint64_t hash, const Entry* entry) {
  Bucket* holder = nullptr;
  unsigned hole = 0;
  Bucket* before_last = nullptr;
  Bucket* last = &buckets_[bucket_of(hash)];
  for (;; before_last = last, last = last->next()) {
    for (auto matches = last->match(Bucket::tag_of(hash)); matches;) {
      const unsigned i = matches.take();
      if (last->ref(i).entry() != entry) continue;
      holder = last;
      hole = i;
    }
    if (last->next() == nullptr) break;
  }
  MAYFLY_CHECK(holder != nullptr);
  last->pop();
  holder->put(hole, last->tag(last->size()), last->ref(last->size()));
  if (before_last != nullptr && last->size() == 1) {
    before_last->unlink();
    free_link(last);
  }
  --size_;
}

void Table::split() {
  const std::size_t added = buckets_.size();
  buckets_.grow();
  update_mask();
  if (added == 0) return;
  for_each(parent_of(added), [](const EntryRef& ref) { prefetch_line(ref.entry()); });
  empty_bucket(parent_of(added), [this](Bucket::Tag tag, EntryRef ref) {
    append(buckets_[bucket_of(hash(ref.entry()->key()))], tag, ref);
  });
}

void Table::merge() {
  const std::size_t last = buckets_.size() - 1;
  MAYFLY_CHECK(last > 0 || size_ == 0);
  empty_bucket(last,
               [&](Bucket::Tag tag, EntryRef ref) { append(buckets_[parent_of(last)], tag, ref); });
  buckets_.shrink();
  update_mask();
}

void Table::drop_last_bucket() {
  empty_bucket(buckets_.size() - 1, [this](Bucket::Tag, EntryRef) { --size_; });
  buckets_.shrink();
}

// The cursor counts with its bits reversed, so the buckets that it has passed stay behind it when
// they split, and a merge can only repeat keys.
std::uint64_t Table::scan(std::uint64_t cursor, FunctionRef<void(std::size_t)> visit) const {
  if (buckets_.size() == 0) return 0;
  const std::size_t span = std::bit_floor(buckets_.size());
  cursor &= span - 1;
  visit(cursor);
  if (cursor + span < buckets_.size()) visit(cursor + span);
  const std::uint64_t carry = std::bit_floor(~cursor & (span - 1));
  return carry == 0 ? 0 : (cursor & (carry - 1)) | carry;
}

void Table::relocate(std::size_t bucket) {
  buckets_.relocate(bucket);
  for (Bucket* link = &buckets_[bucket]; link->next() != nullptr; link = link->next()) {
    link->relink(static_cast<Bucket*>(heap_.relocate(link->next(), sizeof(Bucket))));
  }
  for_each(bucket, [this](EntryRef& ref) {
    ref.set_entry(static_cast<Entry*>(heap_.relocate(ref.entry(), ref.entry()->byte_size())));
  });
}

bool Table::prefetch_entry(std::uint64_t hash, int links) const {
  if (size_ == 0) return false;
  const Bucket* bucket = &buckets_[bucket_of(hash)];
  for (; links > 1 && bucket->next() != nullptr; --links) bucket = bucket->next();
  if (auto matches = bucket->match(Bucket::tag_of(hash))) {
    const auto* entry = reinterpret_cast<const char*>(bucket->ref(matches.take()).entry());
    for (const int ahead : {0, 64, 120}) prefetch_line(entry + ahead);
    return false;
  }
  if (bucket->next() == nullptr) return false;
  prefetch_line(bucket->next());
  return true;
}

void Table::append(Bucket& first, Bucket::Tag tag, EntryRef ref) {
  Bucket* last = &first;
  while (last->next() != nullptr) last = last->next();
  if (last->size() == Bucket::kCapacity) {
    last->link(new (heap_.allocate(sizeof(Bucket))) Bucket);
    last = last->next();
    ++linked_;
  }
  last->push(tag, ref);
}

void Table::empty_bucket(std::size_t bucket, FunctionRef<void(Bucket::Tag, EntryRef)> take) {
  Bucket link = std::exchange(buckets_[bucket], Bucket{});
  while (true) {
    for (unsigned i = 0; i < link.size(); ++i) take(link.tag(i), link.ref(i));
    Bucket* next = link.next();
    if (next == nullptr) return;
    link = *next;
    free_link(next);
  }
}

void Table::free_link(Bucket* link) {
  heap_.free(link, sizeof(Bucket));
  --linked_;
}

}  // namespace mayfly
