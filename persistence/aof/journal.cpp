#include "persistence/aof/journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <utility>

#include "common/check.h"
#include "persistence/aof/flushes.h"
#include "persistence/aof/format.h"

namespace mayfly {

using namespace aof;

namespace {

using Change = JournalStore::Change;
using Survives = JournalStore::Survives;
using Changes = boost::container::static_vector<Change, 3>;

Error no_pending_generation() { return Error{"no new generation of the AOF is being written"}; }

Error not_at_end(Offset offset, Offset end) {
  return Error{fmt::format("the AOF ends at offset {}, so it cannot go on from {}", number_of(end),
                           number_of(offset))};
}

// Whether a chunk's own record is enough to get from one state to the other.
bool same_history(const ReplicationState& before, const ReplicationState& after) {
  return before.id == after.id && before.previous_id == after.previous_id &&
         before.previous_end == after.previous_end && before.term == after.term &&
         before.identity == after.identity;
}

std::vector<Generation> unexpired(std::vector<Generation> generations, UnixTime now,
                                  AofHistory history) {
  const auto is_within = [now](std::optional<UnixTime> since, Milliseconds span) {
    return since && span > 0ms && now - *since < span;
  };
  std::erase_if(generations, [&](const Generation& generation) {
    return generation.retired_at && !is_within(generation.retired_at, history.after_retiring) &&
           !is_within(generation.flushed_at, history.after_flush);
  });
  return generations;
}

bool lists(const std::vector<Generation>& generations, GenerationId id) {
  return std::any_of(generations.begin(), generations.end(),
                     [&](const Generation& generation) { return generation.id == id; });
}

Status drop_families(JournalStore& store, const std::vector<JournalStore::Family>& families) {
  // Were the manifest only in the log, losing that file would make a live generation look unlisted.
  if (Status flushed = store.flush(kManifestFamily); !flushed) return flushed;
  for (const JournalStore::Family family : families) {
    if (Status dropped = store.drop(family); !dropped) return dropped;
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Journal>> Journal::open(std::shared_ptr<JournalStore> store, Gaps gaps) {
  std::unique_ptr<Journal> journal{new Journal{std::move(store)}};
  if (const Status loaded = journal->load(gaps); !loaded) return loaded.error();
  return journal;
}

const Generation* Journal::current() const {
  return generations_.empty() ? nullptr : &generations_.back();
}

Result<GenerationReader> Journal::read(GenerationId id) {
  if (broken_) {
    if (const Status repaired = prepare_to_change(); !repaired) return repaired.error();
  }
  for (const Generation& generation : generations_) {
    if (generation.id == id) return GenerationReader{store_, reader_pin_, generation};
  }
  return Error{fmt::format("the AOF has no generation {}", id)};
}

Status Journal::append(const StreamChunk& chunk, const ReplicationState& after, WriteMode mode) {
  MAYFLY_CHECK(after.offset == chunk.offset + chunk.bytes.size());
  if (Status ready = prepare_to_change(); !ready) return ready;
  const bool to_current = !pending_ || lineage_ == Lineage::continued;
  if (to_current && generations_.empty()) return Error{"the AOF has no base yet"};
  const ReplicationState& before = to_current ? generations_.back().end : pending_->end;
  if (chunk.offset != before.offset) return not_at_end(chunk.offset, before.offset);

  DbIndex db = before.db;
  const bool flushes = !flushes_in(chunk, db).empty();
  const auto advance = [&](Generation& generation) {
    generation.end = after;
    if (!chunk.bytes.empty()) generation.written_at = chunk.time;
    if (flushes) generation.flushed_at = chunk.time;
  };

  const std::string key = stream_key(chunk.offset);
  const std::string head = encode_chunk_head(chunk.time, after.db);
  std::string manifest;
  Changes changes;
  if (!chunk.bytes.empty()) {
    const auto add_to = [&](GenerationId id) {
      changes.push_back(
          {.family = id, .key = key, .head = head, .body = chunk.bytes, .bulk = true});
    };
    if (to_current) add_to(generations_.back().id);
    if (pending_) add_to(pending_->id);
  }
  const bool branches = chunk.bytes.empty() ? before != after : !same_history(before, after);
  if (to_current && (branches || flushes)) {
    std::vector<Generation> generations = generations_;
    advance(generations.back());
    manifest = encode_manifest(generations);
    changes.push_back({kManifestFamily, kManifestKey, manifest});
  }

  const bool syncing = mode == WriteMode::synced;
  Status written;
  if (!changes.empty()) {
    written = checked(store_->write({changes.data(), changes.size()},
                                    syncing ? Survives::power_cut : Survives::kill));
    unsynced_ = !syncing;
  } else if (syncing) {
    written = sync();
  }
  if (!written) return written;
  if (to_current) advance(generations_.back());
  if (pending_) advance(*pending_);
  return {};
}

Status Journal::sync() {
  if (Status ready = prepare_to_change(); !ready) return ready;
  return std::exchange(unsynced_, false) ? checked(store_->sync()) : Status{};
}

Status Journal::begin_generation(const ReplicationState& cut, UnixTime cut_at, Lineage lineage) {
  MAYFLY_CHECK(cut.offset >= Offset{0});
  abandon_generation();
  if (Status ready = prepare_to_change(); !ready) return ready;
  if (lineage == Lineage::continued) {
    if (generations_.empty()) return Error{"the AOF has no generation to continue"};
    const Offset end = generations_.back().end.offset;
    if (cut.offset != end) return not_at_end(cut.offset, end);
  }
  if (Status created = checked(store_->create(++last_id_)); !created) return created;
  pending_ = {.id = last_id_, .start = cut, .end = cut, .cut_at = cut_at, .written_at = cut_at};
  lineage_ = lineage;
  base_flushed_ = false;
  return {};
}

Status Journal::append_base(std::string_view bytes) {
  if (!pending_) return no_pending_generation();
  if (Status ready = prepare_to_change(); !ready || bytes.empty()) return ready;
  // An unfinished base is worthless, so it bypasses the log and is written to the disk only once.
  const std::string key = base_key(pending_->base_bytes);
  const Change piece[] = {{.family = pending_->id, .key = key, .body = bytes}};
  Status written = checked(store_->write(piece, Survives::nothing));
  if (written) pending_->base_bytes += bytes.size();
  base_flushed_ = false;
  return written;
}

Status Journal::switch_generation(UnixTime now, AofHistory history) {
  if (!pending_) return no_pending_generation();
  if (Status ready = prepare_to_change(); !ready) return ready;
  if (!base_flushed_) {
    if (Status flushed = checked(store_->flush(pending_->id)); !flushed) return flushed;
  }

  std::vector<Generation> generations = generations_;
  if (!generations.empty()) generations.back().retired_at = now;
  generations.push_back(*pending_);
  // A failed switch may yet have reached the disk, so from here on only a repair may drop this one.
  pending_.reset();
  const bool is_first = generations_.empty();
  Status published = publish(unexpired(std::move(generations), now, history));
  // Were the manifest only in the log, damage there would leave a repair no generation to keep.
  if (published && is_first) (void)checked(store_->flush(kManifestFamily));
  return published;
}

void Journal::abandon_generation() {
  if (!pending_) return;
  const GenerationId id = std::exchange(pending_, std::nullopt)->id;
  if (prepare_to_change()) (void)checked(store_->drop(id));
}

DeferredStep Journal::base_flush() const {
  return [store = store_, id = pending_->id] { return store->flush(id); };
}

DeferredStep Journal::take_removal() {
  if (to_remove_.empty()) return {};
  return [store = store_, families = std::exchange(to_remove_, {})] {
    return drop_families(*store, families);
  };
}

Status Journal::prune(UnixTime now, AofHistory history) {
  if (Status ready = prepare_to_change(); !ready) return ready;
  std::vector<Generation> kept = unexpired(generations_, now, history);
  return kept.size() == generations_.size() ? Status{} : publish(std::move(kept));
}

Status Journal::load(Gaps gaps) {
  const auto families = store_->open();
  if (!families) return families.error();
  last_id_ = *std::max_element(families->begin(), families->end());

  auto cursor = store_->last(kManifestFamily);
  const auto entry = cursor->next();
  if (!entry) return damage_error(entry.error().message);
  if (!*entry && last_id_ == kManifestFamily) {
    cursor.reset();
    return store_->read_only() ? Status{} : publish({});
  }
  if (!*entry || (*entry)->key != kManifestKey) {
    return damage_error("the AOF is damaged, or is not mayfly's: it has no manifest");
  }
  auto generations = decode_manifest((*entry)->value);
  if (!generations) return generations.error();
  generations_ = std::move(*generations);
  cursor.reset();

  if (gaps == Gaps::tolerated) {
    MAYFLY_CHECK(store_->read_only());
    if (!generations_.empty()) (void)find_end(generations_.back());
    return {};
  }
  for (const Generation& generation : generations_) {
    if (std::find(families->begin(), families->end(), generation.id) == families->end()) {
      return damage_error(
          fmt::format("the AOF is damaged: generation {} is missing", generation.id));
    }
  }
  if (!generations_.empty()) {
    if (Status found = find_end(generations_.back()); !found) return found;
  }
  return store_->read_only() ? Status{} : drop_unlisted(*families);
}

// Moves the generation's end up to its last chunk, which must not lie before it.
Status Journal::find_end(Generation& generation) {
  const auto cursor = store_->last(generation.id);
  const auto entry = cursor->next();
  if (!entry) return damage_error(entry.error().message);
  const auto chunk = *entry ? decode_chunk((*entry)->key, (*entry)->value) : std::nullopt;
  const Offset end = chunk ? chunk->offset + chunk->bytes.size() : generation.start.offset;
  if (end < generation.end.offset) {
    return damage_error(fmt::format("the AOF is damaged: it ends at offset {}, but had reached {}",
                                    number_of(end), number_of(generation.end.offset)));
  }
  if (end > generation.end.offset) {
    generation.end.offset = end;
    generation.end.db = chunk->db;
    generation.written_at = chunk->time;
  }
  return {};
}

Status Journal::prepare_to_change() {
  MAYFLY_CHECK(reader_pin_.use_count() == 1);
  if (store_->read_only()) return Error{"the AOF is open for reading only"};
  if (!broken_) return {};
  Status repaired = repair();
  broken_ = !repaired;
  return repaired;
}

// Brings the store back to what this object believes, undoing a failed change that went through.
Status Journal::repair() {
  const auto families = store_->open();
  if (!families) return families.error();

  const std::string manifest = encode_manifest(generations_);
  std::string failed_chunk;
  Changes changes{{kManifestFamily, kManifestKey, manifest}};
  if (!generations_.empty()) {
    Generation stored = generations_.back();
    failed_chunk = stream_key(stored.end.offset);
    changes.push_back({.family = stored.id, .key = failed_chunk, .erase = true});
    if (Status complete = find_end(stored); !complete) return complete;
  }
  Status written = store_->write({changes.data(), changes.size()}, Survives::power_cut);
  if (!written) return written;
  unsynced_ = false;
  return drop_unlisted(*families);
}

Status Journal::drop_unlisted(const std::vector<JournalStore::Family>& families) {
  to_remove_.clear();
  std::vector<JournalStore::Family> unlisted;
  for (const JournalStore::Family family : families) {
    if (family != kManifestFamily && !lists(generations_, family)) unlisted.push_back(family);
  }
  return drop_families(*store_, unlisted);
}

// Records a new list of generations, and drops those that have left it.
Status Journal::publish(std::vector<Generation> generations) {
  const std::string manifest = encode_manifest(generations);
  const Change change[] = {{kManifestFamily, kManifestKey, manifest}};
  if (Status written = checked(store_->write(change, Survives::power_cut)); !written) {
    // The disk may hold either list. Both must stay whole, and so nothing is dropped.
    return written;
  }
  unsynced_ = false;
  for (const Generation& generation : generations_) {
    if (!lists(generations, generation.id)) to_remove_.push_back(generation.id);
  }
  generations_ = std::move(generations);
  if (!defers_removals_) (void)checked(drop_families(*store_, std::exchange(to_remove_, {})));
  return {};
}

Status Journal::checked(Status status) {
  if (status) return status;
  broken_ = true;
  if (pending_) store_->discard(std::exchange(pending_, std::nullopt)->id);
  return status;
}

}  // namespace mayfly
