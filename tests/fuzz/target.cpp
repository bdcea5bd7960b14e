#include "tests/fuzz/target.h"

#include <algorithm>

namespace mayfly::fuzz {

const std::string_view kEveryType = R"(SET string hello
SET number 12 PX 1500
RPUSH list 3 1 a
RPUSH long-list 1 2 3 4 5 6 7 8 9
HSET hash a 1 b 2
HPEXPIRE hash 1500 FIELDS 1 a
HSET long-hash a 1 b 2 c 3 1 4 2 5
SADD set 1 2 3
SADD long-set a b c 1 2
ZADD sorted-set 1 a 2.5 b
ZADD long-sorted-set 1 a 1 b -inf c 3 1 4 2
PFADD hyperloglog a b c
GEOADD geo 1 1 a 2 1.5 b
GEOADD long-geo 0 0 a 1 1 b 2 3 c -1 2 1 180 85 2
XADD stream 1 a 1
XADD long-stream 1 a 1
XADD long-stream 2 a b
XADD long-stream 3 b 1 c 2
XGROUP CREATE long-stream 1 0
XREADGROUP GROUP 1 2 COUNT 2 STREAMS long-stream >
XNACK long-stream 1 FAIL IDS 1 2
)";

const std::string_view kSmallLimits =
    "--databases 2 --proto-max-bulk-len 1mb --client-output-buffer-limit normal 1mb 0 0 "
    "--list-max-listpack-size 4 --hash-max-listpack-entries 4 --set-max-intset-entries 4 "
    "--set-max-listpack-entries 4 --zset-max-listpack-entries 4 --stream-node-max-entries 2";

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

}  // namespace mayfly::fuzz
