// The payloads of DUMP and RESTORE: one value in the RDB format, a version and a checksum.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/byte_buffer.h"
#include "persistence/rdb/value_writer.h"
#include "store/record.h"

namespace mayfly {

// Makes a payload of each record that it is given. The key, deadline and history are not in it.
class PayloadWriter final : public RecordSink {
 public:
  PayloadWriter() = default;
  PayloadWriter(const PayloadWriter&) = delete;
  PayloadWriter& operator=(const PayloadWriter&) = delete;

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override { value_.add(element); }
  Status end() override;

  // The payload is valid from a record's `end` until the next `begin`.
  std::string_view payload() const { return out_.view(); }

 private:
  ByteBuffer out_;
  rdb::ValueWriter value_{out_};
  std::uint16_t version_ = 0;
};

// Checks only the checksum: any version is tried. Its error is RESTORE's, less the "ERR ".
Status verify_payload(std::string_view payload);

// Verifies a payload of mayfly, Redis or Valkey, and gives the sink one record, with the database,
// key, deadline and history of `header`. On an error the sink gets no `end`, unless the error is
// its own. Other errors than `verify_payload`'s start with "Bad data format".
Status read_payload(std::string_view payload, const RecordHeader& header, RecordSink& sink);

// The payloads of FUNCTION DUMP and FUNCTION RESTORE: the source of each library.
std::string libraries_payload(std::span<const std::string> sources);
Result<std::vector<std::string>> read_libraries_payload(std::string_view payload);

}  // namespace mayfly
