// The look-up of a key that a write command only reads.
#pragma once

#include <string_view>

#include "store/db_view.h"
#include "store/types/string.h"

namespace mayfly {

// Gives a key of any type, or null. The look-up counts as a hit or a miss, whereas `find` in a
// write command does not.
inline const Entry* read_source(const DbView& db, std::string_view key) {
  const auto found = db.read<String>(key);
  return found || found.wrong_type() ? &found.entry() : nullptr;
}

}  // namespace mayfly
