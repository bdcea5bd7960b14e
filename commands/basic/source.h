// The look-up of a key that a write command only reads.
#pragma once

#include <string_view>

#include "store/db_view.h"
#include "store/types/string.h"

namespace mayfly {

// Of any type, or null. It counts as a hit or a miss, which `find` does not in such a command.
inline const Entry* read_source(const DbView& db, std::string_view key) {
  const auto found = db.read<String>(key);
  return found || found.wrong_type() ? &found.entry() : nullptr;
}

}  // namespace mayfly
