// The keys and values in which the AOF is stored.
//
//   Family   Key                   Value
//   0        "manifest"            The format's version, then the generations, oldest first
//   id       'b', byte position    A piece of the generation's base
//   id       's', stream offset    Time (8 bytes), database selected afterwards (4), commands
//
// Numbers in keys are eight bytes, big-endian. The manifest uses the RDB format's lengths and
// strings. It is not rewritten for each chunk, so chunks may lie past the current generation's end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"
#include "persistence/aof/generation.h"

namespace mayfly::aof {

// Format 2 adds the group's identity to each state in the manifest. Format 3 adds the time of each
// generation's last flush, and is written only while one has a flush.
inline constexpr std::uint64_t kFormatVersion = 3;
inline constexpr std::uint64_t kManifestFamily = 0;
inline constexpr std::string_view kManifestKey = "manifest";

std::string encode_manifest(const std::vector<Generation>& generations);
Result<std::vector<Generation>> decode_manifest(std::string_view bytes);

inline constexpr std::size_t kNumberedKeySize = 9;
std::string base_key(std::uint64_t position);
std::string stream_key(Offset offset);

struct StoredChunk {
  Offset offset{};
  UnixTime time{};
  DbIndex db = 0;
  std::string_view bytes;
};

// What precedes the chunk's bytes in its value.
std::string encode_chunk_head(UnixTime time, DbIndex db);
// Nothing if the entry is not a chunk of the stream.
std::optional<StoredChunk> decode_chunk(std::string_view key, std::string_view value);

}  // namespace mayfly::aof
