// The vector loops against plain ones, at every length and alignment that matters to them.
#include <gtest/gtest.h>

#include <bit>
#include <string>
#include <vector>

#include "commands/basic/byte_scans.h"
#include "commands/hyperloglog/dense_ranks.h"
#include "common/random.h"

namespace mayfly {
namespace {

TEST(ByteScans, CountTheSameOnesAsAPlainLoop) {
  Random random{1};
  for (const bool full : {false, true}) {
    std::string bytes = "???";
    for (std::uint64_t ones = 0; bytes.size() < 1100;) {
      ASSERT_EQ(basic::count_ones_in(std::string_view{bytes}.substr(3)), ones);
      const auto byte = static_cast<std::uint8_t>(full ? UINT8_MAX : random());
      bytes += static_cast<char>(byte);
      ones += static_cast<std::uint64_t>(std::popcount(byte));
    }
  }
}

TEST(ByteScans, FindTheFirstOtherByteWhereverItIs) {
  for (const char filler : {'\0', '\xff'}) {
    for (std::size_t at = 0; at < 400; ++at) {
      std::string bytes(at, filler);
      ASSERT_EQ(basic::count_leading(bytes, filler), at);
      bytes += '\x10' + std::string(200, filler);
      ASSERT_EQ(basic::count_leading(bytes, filler), at);
    }
  }
}

TEST(DenseRanks, TakeSixBitsEachFromTheLowestAndMergeToTheHigher) {
  using namespace hyperloglog;
  Random random{1};
  std::vector<std::uint8_t> ranks(256);
  std::vector<std::uint8_t> others(ranks.size());
  for (auto* each : {&ranks, &others}) {
    for (auto& rank : *each) rank = static_cast<std::uint8_t>(random.below(64));
  }
  std::vector<char> padded(ranks.size() * 6 / 8 + 2 * kVectorOverhang);
  char* packed = padded.data() + kVectorOverhang;
  pack(ranks, packed);
  for (std::size_t bit = 0; bit < ranks.size() * 6; ++bit) {
    ASSERT_EQ(packed[bit / 8] >> bit % 8 & 1, ranks[bit / 6] >> bit % 6 & 1);
  }
  auto merged = others;
  merge_packed(packed, merged);
  for (std::size_t i = 0; i < ranks.size(); ++i)
    ASSERT_EQ(merged[i], std::max(ranks[i], others[i]));
}

}  // namespace
}  // namespace mayfly
