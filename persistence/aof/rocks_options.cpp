#include "persistence/aof/rocks_options.h"

#include <rocksdb/env.h>
#include <rocksdb/listener.h>
#include <rocksdb/table.h>

#include <limits>

namespace mayfly::aof {
namespace {

constexpr std::size_t kKilobyte = 1024;
constexpr std::size_t kMegabyte = 1024 * kKilobyte;
constexpr std::size_t kMemtableSize = 8 * kMegabyte;

// Errors reach the caller as statuses. A log file would only grow, and a reader may not write one.
class SilentLogger final : public rocksdb::Logger {
 public:
  SilentLogger() : Logger{rocksdb::InfoLogLevel::HEADER_LEVEL} {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// The journal repairs itself by reopening, which RocksDB's own thread for that would race with.
class NoAutomaticRecovery final : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* automatic) override {
    *automatic = false;
  }
};

void never_compact(rocksdb::Options& options) {
  constexpr int kUnlimited = std::numeric_limits<int>::max();
  options.disable_auto_compactions = true;
  options.level0_file_num_compaction_trigger = kUnlimited;
  options.level0_slowdown_writes_trigger = kUnlimited;
  options.level0_stop_writes_trigger = kUnlimited;
  options.soft_pending_compaction_bytes_limit = 0;
  options.hard_pending_compaction_bytes_limit = 0;
}

void store_plainly(rocksdb::Options& options) {
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;
  table.block_size = 32 * kKilobyte;
  // Later RocksDBs default to formats that earlier ones cannot read.
  table.format_version = 5;
  table.checksum = rocksdb::kXXH3;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kNoCompression;
}

}  // namespace

rocksdb::Options rocks_options(JournalAccess access, rocksdb::Env& env) {
  rocksdb::Options options;
  options.env = &env;
  options.create_if_missing = access == JournalAccess::read_write;
  options.create_missing_column_families = options.create_if_missing;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  never_compact(options);
  store_plainly(options);

  options.write_buffer_size = kMemtableSize;
  options.max_write_buffer_number = 5;
  // The stream bypasses the memtables, so this is what begins a new log. A start reads one whole.
  options.max_total_wal_size = 32 * kMegabyte;
  // The disk writes as the log grows, so a sync, which holds up writers, finds little left to do.
  options.wal_bytes_per_sync = kMegabyte;
  options.allow_concurrent_memtable_write = false;
  options.manifest_preallocation_size = 64 * kKilobyte;
  options.max_manifest_file_size = 4 * kMegabyte;

  // A reader holds every file open, because the server may delete any of them.
  options.max_open_files = access == JournalAccess::read_only ? -1 : 64;
  options.max_file_opening_threads = 1;
  options.skip_stats_update_on_db_open = true;
  options.advise_random_on_open = false;

  // The survey has cut the logs back to whole records. Should RocksDB still find damage, this
  // mode reports it, where the default would stop there in silence.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.avoid_flush_during_shutdown = true;
  options.max_bgerror_resume_count = 0;
  options.listeners.push_back(std::make_shared<NoAutomaticRecovery>());
  return options;
}

rocksdb::ColumnFamilyOptions manifest_options(rocksdb::ColumnFamilyOptions options) {
  options.disable_auto_compactions = false;
  options.level0_file_num_compaction_trigger = 8;
  return options;
}

}  // namespace mayfly::aof
