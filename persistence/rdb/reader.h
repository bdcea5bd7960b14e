// Parses an RDB snapshot of mayfly, Redis or Valkey as its bytes arrive.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/byte_buffer.h"
#include "persistence/rdb/aux_fields.h"
#include "persistence/rdb/checksum.h"
#include "persistence/rdb/metadata.h"
#include "persistence/rdb/skipper.h"
#include "persistence/rdb/value_reader.h"
#include "store/record.h"

namespace mayfly {

// Something in a file that mayfly cannot hold.
struct UnsupportedRecord {
  DbIndex db = 0;
  std::string_view key;
  std::string_view type;  // Such as "array" or "module ReJSON-RL".
};

struct RdbReaderOptions {
  // If this is set, an unsupported record whose end can be found is passed to it and skipped.
  std::function<void(const UnsupportedRecord&)> skip_unsupported;
  // Whether anything may follow the snapshot, as commands do in an AOF. Otherwise only the mark
  // that ends a diskless sync may, which `redis-cli --rdb -` leaves there.
  bool is_preamble = false;
};

// Records reach the sink before the checksum has been seen, so what was loaded counts only once
// `finish` succeeds. After an error the sink may be left with a record that has no `end`. Expired
// keys are passed on. Sizes, `expect_keys` and database numbers are the file's claims.
//
// It holds at most one element, or one packed node, in memory; a plain string goes on in pieces.
class RdbReader {
 public:
  explicit RdbReader(RecordSink& sink, RdbReaderOptions options = {})
      : sink_{sink}, options_{std::move(options)}, value_{sink} {}
  RdbReader(const RdbReader&) = delete;
  RdbReader& operator=(const RdbReader&) = delete;

  // Takes the file's next bytes, split anywhere. An error gives the position, and is final.
  Status feed(std::string_view bytes);
  // Whether the bytes fed were one complete snapshot.
  Status finish() const;

  // The metadata is final only after `finish`: a file's last field can withdraw `stream`.
  const RdbMetadata& metadata() const { return metadata_; }
  // The count of bytes fed.
  std::uint64_t position() const { return fed_; }
  // How many of those were the snapshot's, once its last has been fed.
  std::optional<std::uint64_t> size() const;

 private:
  enum class Stage : std::uint8_t { signature, entries, checksum, end, after_mark };

  std::size_t parse(std::string_view bytes);
  void step(rdb::Input& input);
  void read_signature(rdb::Input& input);
  void read_entry(rdb::Input& input);
  void read_opcode(rdb::Input& input, rdb::Opcode opcode);
  void read_key_attribute(rdb::Input& input, rdb::Opcode opcode);
  void read_aux(rdb::Input& input);
  void read_key(rdb::Input& input, std::uint8_t code);
  void read_foreign_key(rdb::Input& input, std::uint8_t code);
  void skip_module_data(rdb::Input& input);
  void read_end_mark(rdb::Input& input);
  void verify(std::string_view bytes, std::uint64_t start);
  void fail(std::string_view fault);

  RecordSink& sink_;
  RdbReaderOptions options_;
  RdbMetadata metadata_;
  rdb::Dialect dialect_ = rdb::Dialect::redis;
  Stage stage_ = Stage::signature;
  Status status_;

  std::uint64_t fed_ = 0;
  std::uint64_t parsed_ = 0;  // Where the next step starts.
  ByteBuffer partial_;        // That step's bytes so far, when they straddle feeds.
  std::uint64_t wanted_ = 0;  // The size at which `partial_` is worth another try.

  Checksum checksum_;
  std::uint64_t checksum_start_ = UINT64_MAX;
  std::uint64_t stored_checksum_ = 0;

  RecordHeader next_;  // What opcodes have said of the next key.
  std::optional<std::string_view> faulty_key_;
  rdb::AuxFields aux_;
  rdb::ValueReader value_;
  rdb::Skipper skipper_;
  std::string name_, text_;  // Room for decoded strings.
};

}  // namespace mayfly
