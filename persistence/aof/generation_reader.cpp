#include "persistence/aof/generation_reader.h"

#include <fmt/core.h>

#include "common/check.h"
#include "persistence/aof/format.h"

namespace mayfly {

GenerationReader::GenerationReader(std::shared_ptr<JournalStore> store,
                                   std::shared_ptr<const void> pin, const Generation& generation)
    : store_{std::move(store)},
      pin_{std::move(pin)},
      generation_{generation},
      offset_{generation.start.offset} {}

Result<std::string_view> GenerationReader::next_base() {
  MAYFLY_CHECK(!in_stream_);
  if (base_position_ >= generation_.base_bytes) return std::string_view{};
  const std::string key = aof::base_key(base_position_);
  if (!cursor_) cursor_ = store_->scan(generation_.id, key);

  const auto entry = cursor_->next();
  if (!entry || !*entry || (*entry)->key != key || (*entry)->value.empty()) {
    return damage_error(fmt::format(
        "the AOF is damaged at byte {} of the base of generation {}: {}", base_position_,
        generation_.id, entry ? "a piece is missing" : entry.error().message));
  }
  base_position_ += (*entry)->value.size();
  return (*entry)->value;
}

Result<std::optional<StreamChunk>> GenerationReader::next_chunk() {
  if (offset_ >= generation_.end.offset) return std::optional<StreamChunk>{};
  if (!in_stream_) {
    cursor_.reset();  // Its buffers go before the next one's come.
    cursor_ = store_->scan(generation_.id, aof::stream_key(offset_));
    in_stream_ = true;
  }

  const auto entry = cursor_->next();
  const auto chunk =
      entry && *entry ? aof::decode_chunk((*entry)->key, (*entry)->value) : std::nullopt;
  if (!chunk || chunk->offset != offset_) {
    return damage_error(fmt::format(
        "the AOF is damaged at offset {} of generation {}: {}", number_of(offset_), generation_.id,
        entry ? "a part of the stream is missing" : entry.error().message));
  }
  offset_ = offset_ + chunk->bytes.size();
  return std::optional{StreamChunk{chunk->offset, chunk->time, chunk->bytes}};
}

}  // namespace mayfly
