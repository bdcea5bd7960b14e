#include "persistence/rdb/checksum.h"

#include <isa-l/crc64.h>

#include "persistence/rdb/format.h"

namespace mayfly {

void Checksum::add(std::string_view bytes) {
  if (bytes.empty()) return;
  // ISA-L inverts the value on the way in and out, and the format does not.
  value_ = ~crc64_jones_refl(~value_, reinterpret_cast<const unsigned char*>(bytes.data()),
                             bytes.size());
}

std::string Checksum::trailer() const {
  return {reinterpret_cast<const char*>(&value_), rdb::kChecksumSize};
}

}  // namespace mayfly
