// What a replica says of itself with REPLCONF, before it asks to sync.
#pragma once

#include <cstdint>
#include <string>

#include "common/address.h"
#include "common/position.h"

namespace mayfly {

struct ReplicaHello {
  Address address;              // Where its own clients reach it.
  bool snapshot_only = false;   // It wants a file that stands alone, and no stream.
  bool takes_eof_mark = false;  // It can take a snapshot whose size is not known beforehand.
  bool speaks_psync = true;     // False for SYNC, which has no ids and no acknowledgements.
  bool reads_valkey_9 = false;  // It reads the snapshots of Valkey 9, as mayfly does too.
  std::string member;           // Its name in the failover group, if it is in one,
  std::uint64_t run = 0;        // which run of its process this is,
  Term term{};                  // and the term for which it made this link.

  // What the snapshot is to hold. Only a client that wants no stream may ask for less than all.
  enum class Contents : std::uint8_t { all, functions, nothing };
  Contents contents = Contents::all;
};

}  // namespace mayfly
