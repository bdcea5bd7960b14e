// Copied and shared bytes in one queue, and replies that are written to it.
#include "common/output_queue.h"

#include <gtest/gtest.h>

#include <array>
#include <string>

#include "common/random.h"
#include "common/resp/reply.h"

namespace mayfly {
namespace {

std::string gathered(const OutputQueue& queue, std::size_t end = SIZE_MAX) {
  std::array<OutputPiece, OutputPiece::kAtOnce> pieces;
  std::string bytes;
  for (const auto& piece : std::span{pieces}.first(queue.gather(pieces, end))) bytes += piece.bytes;
  return bytes;
}

TEST(OutputQueue, GivesItsBytesInOrderHoweverTheyAreTaken) {
  Random random{5};
  OutputQueue queue;
  std::string model;
  for (int step = 0; step < 5000; ++step) {
    const std::string bytes = random.hex(1 + random.below(20));
    if (random.chance(0.7)) {
      random.chance(0.5) ? queue.append(bytes) : queue.append(SharedBytes::copy_of(bytes));
      model += bytes;
    } else {
      const std::string front = gathered(queue);
      ASSERT_TRUE(model.starts_with(front) && front.empty() == model.empty());
      const std::size_t count = random.below(front.size() + 1);
      queue.consume(count);
      model.erase(0, count);
    }
    ASSERT_EQ(queue.size(), model.size());
  }
}

TEST(OutputQueue, KeepsAReplysSharedBytesWithItsFraming) {
  const auto value = SharedBytes::copy_of("value");
  OutputQueue queue;
  Reply reply{queue};
  reply.shared_bulk(value);
  const std::size_t second = reply.position();
  reply.shared_bulk(value);
  reply.array_since(second, 1);
  EXPECT_EQ(gathered(queue), "$5\r\nvalue\r\n*1\r\n$5\r\nvalue\r\n");
  EXPECT_EQ(gathered(queue, second), "$5\r\nvalue\r\n");
  queue.truncate(second);
  EXPECT_EQ(gathered(queue), "$5\r\nvalue\r\n");
  queue.consume(9);
  EXPECT_EQ(value.holders(), 1U);
}

TEST(OutputQueue, SharedBytesCountTowardAReplysLimit) {
  const auto value = SharedBytes::copy_of(std::string(600, 'v'));
  OutputQueue queue;
  Reply reply{queue};
  reply.set_limit(1000);
  reply.shared_bulk(value);
  EXPECT_FALSE(reply.overflowed());
  reply.shared_bulk(value);
  EXPECT_TRUE(reply.overflowed());
}

}  // namespace
}  // namespace mayfly
