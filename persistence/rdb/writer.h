// Encodes records as an RDB snapshot that every Redis since 5, and every Valkey, can load.
#pragma once

#include <optional>

#include "common/byte_buffer.h"
#include "persistence/rdb/metadata.h"
#include "persistence/rdb/value_writer.h"
#include "store/record.h"

namespace mayfly {

// A file is `header`, records, `finish`, and then the Checksum's trailer, which the caller appends.
// The writer only appends, so the caller may empty the buffer at any time, even within a record.
class RdbWriter final : public RecordSink {
 public:
  explicit RdbWriter(ByteBuffer& out) : out_{out}, value_{out} {}

  // The version is 9, or 10 with functions, 11 with streams (for Redis 7.2 and Valkey), 12 with
  // fields' deadlines (for Redis 7.4), or 14 with extended streams (for Redis 8.8).
  void header(const RdbMetadata& metadata);
  // Withdraws the header's `stream`, for mayfly and Redis alike. Call it just before `finish`.
  void disown_stream();
  void finish();

  // `header` chooses the dialect. A second writer of the same file must be given it.
  rdb::Dialect dialect() const { return dialect_; }
  void set_dialect(rdb::Dialect dialect) { dialect_ = dialect; }

  // Makes the next record name its database, as it must after another writer's records.
  void forget_db() { db_.reset(); }

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override { value_.add(element); }
  Status end() override { return value_.end(); }
  void expect_keys(DbIndex db, std::uint64_t count) override;

 private:
  void select(DbIndex db);
  void aux(std::string_view name, std::string_view value);

  ByteBuffer& out_;
  rdb::ValueWriter value_;
  rdb::Dialect dialect_ = rdb::Dialect::redis;
  std::optional<DbIndex> db_;
};

}  // namespace mayfly
