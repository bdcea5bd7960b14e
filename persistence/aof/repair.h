// Repairs a damaged AOF, by copying all that precedes the damage into a new one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "persistence/aof/journal.h"

namespace mayfly {

// Reads every generation to its end, and gives the first error.
Status read_through(Journal& journal);

// Where the generation's first gap is, or else its end. Nothing if its base is damaged.
std::optional<Offset> readable_end(Journal& journal, const Generation& generation);

struct RepairedGeneration {
  Generation found;                // It ends at the last write that could be read anywhere in it.
  std::optional<Generation> kept;  // Nothing if its base is damaged.
};

// Writes a new AOF in `target`, which must not exist, and only reads `source`. Each generation is
// cut at its first gap. They are given oldest first, and it is an error if none can be kept.
Result<std::vector<RepairedGeneration>> copy_undamaged(const std::string& source,
                                                       const std::string& target);

}  // namespace mayfly
