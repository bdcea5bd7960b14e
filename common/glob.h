// Redis's glob patterns: *, ?, [abc], [^a-c] and backslash escapes.
#pragma once

#include <string_view>

namespace mayfly {

// Takes time at most in proportion to the pattern's length times the text's, and no memory.
bool glob_matches(std::string_view pattern, std::string_view text);

}  // namespace mayfly
