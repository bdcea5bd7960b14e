// RocksDB's settings for use as a log: written once in order, read once in order, never compacted.
#pragma once

#include <rocksdb/options.h>

#include "persistence/aof/rocks_store.h"

namespace mayfly::aof {

rocksdb::Options rocks_options(JournalAccess access, rocksdb::Env& env);

// The one exception: each flush of the manifest makes a tiny file, and those are merged.
rocksdb::ColumnFamilyOptions manifest_options(rocksdb::ColumnFamilyOptions options);

}  // namespace mayfly::aof
