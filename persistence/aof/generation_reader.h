// Reads one generation of the AOF in order, and checks that nothing of it is missing.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "persistence/aof/generation.h"
#include "persistence/aof/journal_store.h"

namespace mayfly {

// Whole transactions of the stream.
struct StreamChunk {
  Offset offset{};  // Of the first byte.
  UnixTime time{};
  std::string_view bytes;
};

// Views last until the next call. A gap or other damage is an error that says where.
class GenerationReader {
 public:
  // The next piece of the base, for an RdbReader. Empty at its end.
  Result<std::string_view> next_base();
  // Nothing at the stream's end. The base need not be read first, but cannot be read afterwards.
  Result<std::optional<StreamChunk>> next_chunk();

 private:
  friend class Journal;
  GenerationReader(std::shared_ptr<JournalStore> store, std::shared_ptr<const void> pin,
                   const Generation& generation);

  std::shared_ptr<JournalStore> store_;
  std::shared_ptr<const void> pin_;
  Generation generation_;
  std::unique_ptr<JournalStore::Cursor> cursor_;
  bool in_stream_ = false;
  std::uint64_t base_position_ = 0;
  Offset offset_;
};

}  // namespace mayfly
