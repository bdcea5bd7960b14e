// The traces that `mayflyctl simulate` reads.

#include <sstream>

#include "common/check.h"
#include "ctl/simulation/trace.h"
#include "tests/fuzz/target.h"

namespace mayfly::fuzz {
namespace {

void run_trace(std::string_view input) {
  constexpr std::size_t kMostRequests = 1000;
  std::istringstream stream{std::string{input}};
  const auto trace = ctl::read_trace(stream, {.value_size = 100, .most_requests = kMostRequests});
  if (!trace) return;
  MAYFLY_CHECK(trace->reads <= trace->requests.size());
  for (const auto& request : trace->requests) MAYFLY_CHECK(request.key < trace->key_sizes.size());
}

Seeds trace_seeds() {
  return {"a\nb\r\n\na\n",
          "timestamp,key\n1,a,1,10,7,set,60\n2,a,1,0,7,get,0\n3,a,b,3,0,7,delete,0\n",
          R"(OK
1700000000.000001 [0 127.0.0.1:5000] "SET" "a" "\x00\"" "EX" "10"
1700000000.500000 [1 lua] "MGET" "a" "b"
1700000001.000000 [0 unix:/s] "GET" "a"
1700000002.000000 [0 127.0.0.1:5000] "SETEX" "b" "5" "v"
1700000003.000000 [0 127.0.0.1:5000] "DEL" "a" "b"
)"};
}

}  // namespace

const Target kTrace{"trace", run_trace, trace_seeds};

}  // namespace mayfly::fuzz
