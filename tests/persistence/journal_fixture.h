// A journal on either store, driven with plain strings.
#pragma once

#include "persistence/aof/journal.h"
#include "tests/disks/memory_store.h"
#include "tests/persistence/faulty_disk.h"
#include "tests/persistence/support.h"

namespace mayfly {

// A generation as "base|stream", or the error that reading it gave.
inline std::string contents(Journal& journal, GenerationId id) {
  auto reader = journal.read(id);
  if (!reader) return reader.error().message;
  std::string text;
  while (true) {
    const auto piece = reader->next_base();
    if (!piece) return piece.error().message;
    if (piece->empty()) break;
    text += *piece;
  }
  text += '|';
  while (true) {
    const auto chunk = reader->next_chunk();
    if (!chunk) return chunk.error().message;
    if (!*chunk) return text;
    text += (*chunk)->bytes;
  }
}

class JournalFixture : public testing::Test {
 protected:
  Status open() {
    journal.reset();
    auto opened = Journal::open(
        memory ? memory : rocks_journal_store(path, JournalAccess::read_write, disk.env()));
    if (!opened) return opened.error();
    journal = std::move(*opened);
    if (journal->current() != nullptr) state = journal->current()->end;
    return {};
  }

  Status cut_power(double spared = 0) {
    disk.fail_after(-1);
    journal.reset();
    memory ? memory->crash() : disk.lose_unsynced(spared);
    disk.heal();
    return open();
  }

  void fail_writes(bool failing) {
    if (memory) memory->fail_writes(failing);
    failing ? disk.fail_after(0) : disk.heal();
  }

  Status append(std::string_view bytes, WriteMode mode = WriteMode::written) {
    ReplicationState after = state;
    after.offset = state.offset + bytes.size();
    Status appended = journal->append({state.offset, now, bytes}, after, mode);
    if (appended) state = after;
    return appended;
  }

  Status begin(std::string_view base, Lineage lineage = Lineage::continued) {
    const Status begun = journal->begin_generation(state, now, lineage);
    return begun ? journal->append_base(base) : begun;
  }

  Status rewrite(std::string_view base, Milliseconds history = 0ms) {
    const Status begun = begin(base, journal->current() ? Lineage::continued : Lineage::replaced);
    return begun ? journal->switch_generation(now, {history}) : begun;
  }

  std::string current() { return contents(*journal, journal->current()->id); }

  TemporaryFolder place;
  std::string path = place.path() + "/aof";
  FaultyDisk disk;
  std::shared_ptr<MemoryJournalStore> memory;  // Null for RocksDB.
  std::unique_ptr<Journal> journal;
  ReplicationState state{.id = std::string(40, 'a'), .offset = Offset{100}};
  UnixTime now{1'800'000'000s};
};

}  // namespace mayfly
