#include "persistence/aof/repair.h"

#include <algorithm>

#include "persistence/aof/format.h"
#include "persistence/aof/rocks_store.h"
#include "persistence/aof/salvage_store.h"

namespace mayfly {
namespace {

using Survives = JournalStore::Survives;

Status read_base(GenerationReader& reader) {
  while (true) {
    const auto piece = reader.next_base();
    if (!piece) return piece.error();
    if (piece->empty()) return {};
  }
}

// Moves `end` past each chunk that is read.
Status read_stream(GenerationReader& reader, Offset& end) {
  while (true) {
    const auto chunk = reader.next_chunk();
    if (!chunk) return chunk.error();
    if (!*chunk) return {};
    end = (*chunk)->offset + (*chunk)->bytes.size();
  }
}

// The ids name a history, and so hold for any prefix of it. But the term may have begun after the
// cut, and a member that claimed it could outrank one that has more. The base's term is safe.
Generation cut_at(Generation generation, Offset end) {
  if (end == generation.end.offset) return generation;
  generation.end.offset = end;
  generation.end.previous_end = std::min(generation.end.previous_end, end);
  generation.end.term = generation.start.term;
  generation.end.db = generation.start.db;
  generation.written_at = generation.cut_at;
  return generation;
}

// Also takes the generation's last time and database from its last chunk.
Status copy_generation(JournalStore& from, JournalStore& to, Generation& generation) {
  if (Status created = to.create(generation.id); !created) return created;
  const auto cursor = from.scan(generation.id, "");
  for (std::uint64_t copied = 0; copied < generation.bytes();) {
    const auto entry = cursor->next();
    if (!entry) return entry.error();
    if (!*entry) break;
    const auto chunk = aof::decode_chunk((*entry)->key, (*entry)->value);
    copied += chunk ? chunk->bytes.size() : (*entry)->value.size();
    if (chunk) {
      generation.end.db = chunk->db;
      generation.written_at = chunk->time;
    }
    const JournalStore::Change copy[] = {{generation.id, (*entry)->key, (*entry)->value}};
    if (Status written = to.write(copy, Survives::nothing); !written) return written;
  }
  return to.flush(generation.id);
}

Status write_manifest(JournalStore& store, const std::vector<Generation>& generations) {
  const std::string manifest = aof::encode_manifest(generations);
  const JournalStore::Change change[] = {{aof::kManifestFamily, aof::kManifestKey, manifest}};
  const Status written = store.write(change, Survives::power_cut);
  return written ? store.flush(aof::kManifestFamily) : written;
}

}  // namespace

Status read_through(Journal& journal) {
  for (const Generation& generation : journal.generations()) {
    auto reader = journal.read(generation.id);
    if (!reader) return reader.error();
    if (Status base = read_base(*reader); !base) return base;
    Offset end{};
    if (Status stream = read_stream(*reader, end); !stream) return stream;
  }
  return {};
}

std::optional<Offset> readable_end(Journal& journal, const Generation& generation) {
  auto reader = journal.read(generation.id);
  if (!reader || !read_base(*reader)) return std::nullopt;
  Offset end = generation.start.offset;
  (void)read_stream(*reader, end);
  return end;
}

Result<std::vector<RepairedGeneration>> copy_undamaged(const std::string& source,
                                                       const std::string& target) {
  const auto from = salvage_store(source);
  const auto journal = Journal::open(from, Gaps::tolerated);
  if (!journal) return journal.error();
  auto to = rocks_journal_store(target);
  if (const auto opened = to->open(); !opened) return opened.error();

  std::vector<RepairedGeneration> repaired;
  std::vector<Generation> kept;
  for (const Generation& found : (*journal)->generations()) {
    repaired.push_back({found});
    const auto end = readable_end(**journal, found);
    if (!end) continue;
    kept.push_back(cut_at(found, *end));
    if (Status copied = copy_generation(*from, *to, kept.back()); !copied) return copied.error();
    repaired.back().kept = kept.back();
  }
  if (kept.empty()) return Error{"no generation of the AOF has a whole base"};
  kept.back().retired_at.reset();
  if (Status written = write_manifest(*to, kept); !written) return written.error();
  to.reset();

  const auto copy = Journal::open(rocks_journal_store(target, JournalAccess::read_only));
  if (!copy) return copy.error();
  if (Status whole = read_through(**copy); !whole) return whole.error();
  return repaired;
}

}  // namespace mayfly
