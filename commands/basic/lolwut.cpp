// LOLWUT: a picture of mayflies rising from a river, which is different each time.
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "commands/basic/basic.h"
#include "common/version.h"

namespace mayfly::basic {
namespace {

// The swarm thins out with height, and those far above the water are only specks.
std::string sky_line(Random& random, std::size_t width, double height) {
  constexpr std::string_view kNear[] = {"}|{", ">|<", "~=8>", "<8=~"};
  constexpr std::string_view kFar[] = {".", "'", "v", "x"};
  std::string line;
  while (line.size() < width) {
    if (random.chance(0.03 + 0.07 * (1 - height))) {
      line += (random.chance(height) ? kFar : kNear)[random.below(std::size(kNear))];
    }
    line += ' ';
  }
  line.resize(width);
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

std::string river_line(Random& random, std::size_t width) {
  constexpr std::string_view kRipples = "~~~~~-  ";
  std::string line(width, ' ');
  for (char& ripple : line) ripple = kRipples[random.below(kRipples.size())];
  return line;
}

void lolwut(Call& call) {
  const bool has_version = call.argc() >= 3 && call.arg_is(1, "version");
  if (has_version && !call.integer_arg(2)) return;
  std::int64_t size[] = {66, 12};
  for (std::size_t i = has_version ? 3 : 1, n = 0; i < call.argc() && n < 2; ++i, ++n) {
    const auto number = call.integer_arg(i);
    if (!number) return;
    size[n] = std::clamp<std::int64_t>(*number, 1, 200);
  }
  const auto width = static_cast<std::size_t>(size[0]);
  std::string picture;
  for (std::int64_t row = size[1]; row > 0; --row) {
    const double height = static_cast<double>(row) / static_cast<double>(size[1]);
    picture += sky_line(call.random(), width, height) + '\n';
  }
  for (int row = 0; row < 2; ++row) picture += river_line(call.random(), width) + '\n';
  call.reply().verbatim(fmt::format("{}\nEach has a TTL of one day. mayfly {}, as Redis ver. {}\n",
                                    picture, mayfly_version(), kRedisVersion));
}

constexpr Command kCommands[] = {
    {.name = "lolwut",
     .run = lolwut,
     .flags = kReadOnly | kFast,
     .syntax = "[VERSION version] [columns [rows]]",
     .summary = "Draws a picture, and gives the version.",
     .differs = "It draws mayflies, whatever the VERSION."},
};

}  // namespace

void add_lolwut_command(CommandTable& table) { table.add("server", kCommands); }

}  // namespace mayfly::basic
