// Encodes one value in its plain form, for snapshots and DUMP payloads.
#pragma once

#include <cstdint>

#include "common/byte_buffer.h"
#include "persistence/rdb/format.h"
#include "persistence/rdb/stream_writer.h"
#include "store/record.h"

namespace mayfly::rdb {

TypeCode type_code_of(const RecordHeader& header, Dialect dialect = Dialect::redis);
// The first version of the format that has the type.
unsigned version_with(TypeCode code);

class ValueWriter {
 public:
  explicit ValueWriter(ByteBuffer& out) : out_{out} {}

  // The format puts the size first, so a value whose header gives none is held back until `end`.
  void begin(const RecordHeader& header, Dialect dialect = Dialect::redis);
  void add(const Element& element);
  // An error if the header gave another size.
  Status end();

 private:
  ByteBuffer& out_;
  ByteBuffer held_back_;
  StreamWriter stream_{out_};
  TypeCode code_ = TypeCode::string;
  std::uint64_t declared_ = 0;
  std::uint64_t added_ = 0;
};

}  // namespace mayfly::rdb
