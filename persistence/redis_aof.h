// The files of an AOF that Redis or Valkey wrote. mayfly loads one once, and never changes it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/folder.h"
#include "common/settings/persistence_settings.h"

namespace mayfly {

inline constexpr std::string_view kManifestSuffix = ".manifest";

struct RedisAof {
  // Each has a snapshot, commands, or the one and then the other.
  struct Piece {
    std::string name;
    std::shared_ptr<File> file;
  };

  std::uint64_t bytes() const;
  std::optional<UnixTime> modified() const;

  std::string name;           // Of its manifest or its only file.
  std::vector<Piece> pieces;  // In the order of loading.
};

// An AOF of one file, as Redis wrote before version 7.
Result<RedisAof> open_single_redis_aof(Folder& folder, const std::string& name);
// An AOF whose manifest names files beside it.
Result<RedisAof> open_multi_part_redis_aof(Folder& folder, const std::string& manifest_name);

// The AOF of Redis that a starting node should load in place of its dump, if there is one. Once
// mayfly has written an AOF or a dump with keys there, Redis's is out of date. Whenever one is
// passed over, the log says so.
Result<std::optional<RedisAof>> redis_aof_to_load(const PersistenceSettings& settings,
                                                  Folder& folder, bool has_own_aof);

}  // namespace mayfly
