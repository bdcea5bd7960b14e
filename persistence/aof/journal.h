// The AOF: the durable stream, in generations that each start from a snapshot.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "persistence/aof/generation.h"
#include "persistence/aof/generation_reader.h"
#include "persistence/aof/journal_store.h"

namespace mayfly {

enum class WriteMode : std::uint8_t {
  written,  // With the operating system, so it survives `kill -9`.
  synced,   // On the disk, like everything appended before it.
};

// How a new generation relates to the current one.
enum class Lineage : std::uint8_t {
  // A rewrite. Its cut must be the current generation's end. Until the switch, chunks go to both.
  continued,
  // A full sync, or the first generation. Until the switch, chunks go to the new generation alone,
  // so a restart finds none of them.
  replaced,
};

// Whether an AOF opens although generations, or the end of the current one, are missing.
enum class Gaps : std::uint8_t { refused, tolerated };

// How long retired generations stay on the disk.
struct AofHistory {
  Milliseconds after_retiring{};
  Milliseconds after_flush{};  // For one that holds a FLUSHALL or FLUSHDB, counted from that.
};

// A slow step that another thread may take while the journal goes on. It can outlive the journal.
using DeferredStep = std::function<Status()>;

// Calls wait for the disk, and are for one thread at a time: a Worker's.
//
// A new journal has no generation. It gets its first as it gets any other: `begin_generation`,
// `append_base` for each piece of the snapshot, `switch_generation`.
//
// When the disk fails a call, that call has not happened (though a restart may find that it has),
// and the pending generation, if any, is abandoned. The next change first repairs the journal, so a
// caller just tries again later. A retried chunk may have grown. While the disk is failing, a call
// can take a few seconds.
class Journal {
 public:
  // On `rocks_journal_store` (rocks_store.h) or a MemoryJournalStore. Unsynced chunks are dropped
  // from the first that is incomplete. Other damage is an error, here or from a reader.
  static Result<std::unique_ptr<Journal>> open(std::shared_ptr<JournalStore> store,
                                               Gaps gaps = Gaps::refused);

  // Oldest first. All but the last, which is the current one, are retired.
  const std::vector<Generation>& generations() const { return generations_; }
  // Null if there is none yet.
  const Generation* current() const;
  // The generation being written, or null.
  const Generation* pending() const { return pending_ ? &*pending_ : nullptr; }

  // Nothing may change the journal while a reader is alive.
  Result<GenerationReader> read(GenerationId id);

  // Adds a chunk where the last one ended. `after` is the stream's state at the chunk's end; new
  // ids or a new term in it are recorded atomically with the bytes, of which there may be none. So
  // is the time of a flush among them.
  Status append(const StreamChunk& chunk, const ReplicationState& after, WriteMode mode);
  // Makes all that was appended `synced`. It costs nothing if it already is.
  Status sync();

  // Starts a pending generation, in place of any other, whose base is the keyspace at `cut`.
  Status begin_generation(const ReplicationState& cut, UnixTime cut_at, Lineage lineage);
  // The base's next bytes, checksum included. Pieces of 64 to 256 KB are cheapest.
  Status append_base(std::string_view bytes);
  // Makes the pending generation the current one, atomically and durably, and then prunes. A
  // failure to prune is not reported: the repair finishes the job.
  Status switch_generation(UnixTime now, AofHistory history);
  void abandon_generation();

  // Makes the pending generation's base durable, as far as it has been appended by then.
  DeferredStep base_flush() const;
  // Says that such a chore succeeded after the last `append_base`, which shortens the switch.
  void note_base_flushed() { base_flushed_ = true; }
  // From now on, pruned generations stay on the disk until their `take_removal` is run.
  void defer_removals() { defers_removals_ = true; }
  // Empty if there is nothing to remove. What it leaves, the next repair or opening removes.
  DeferredStep take_removal();

  // Removes from the disk the retired generations that `history` no longer keeps. Those that are
  // left need not follow each other.
  Status prune(UnixTime now, AofHistory history);

 private:
  explicit Journal(std::shared_ptr<JournalStore> store) : store_{std::move(store)} {}

  Status load(Gaps gaps);
  Status find_end(Generation& generation);
  Status prepare_to_change();
  Status repair();
  Status drop_unlisted(const std::vector<JournalStore::Family>& families);
  Status publish(std::vector<Generation> generations);
  Status checked(Status status);

  std::shared_ptr<JournalStore> store_;
  std::shared_ptr<const void> reader_pin_ = std::make_shared<bool>();
  std::vector<Generation> generations_;
  std::optional<Generation> pending_;
  Lineage lineage_ = Lineage::continued;
  GenerationId last_id_ = 0;
  std::vector<JournalStore::Family> to_remove_;
  bool defers_removals_ = false;
  bool base_flushed_ = false;
  bool unsynced_ = false;
  bool broken_ = false;
};

}  // namespace mayfly
