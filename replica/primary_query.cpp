#include "replica/primary_query.h"

#include <ranges>

#include "common/info.h"
#include "common/numbers.h"
#include "common/resp/reply_parser.h"
#include "common/resp/request.h"

namespace mayfly {
namespace {

// The year 2200. A later time would overflow the clock's nanoseconds.
constexpr std::int64_t kLastSecond = 7'258'118'400;

}  // namespace

PrimaryQuery::PrimaryQuery(Dialer& dialer, const Clock& clock, const Address& primary,
                           std::string_view login)
    : clock_{clock},
      began_{clock.steady()},
      connection_{dialer, clock, primary, login, [this] { take_input(); }} {
  connection_.send(encode_request({"TIME"}));
  connection_.send(encode_request({"INFO", "failover"}));
}

bool PrimaryQuery::advance() {
  connection_.flush();
  return replies_ == 2 || connection_.broken();
}

// Replies are taken as they arrive, so that the time of the answer is known closely.
void PrimaryQuery::take_input() {
  ByteBuffer& input = connection_.input();
  while (replies_ < 2 && !connection_.broken()) {
    std::string_view rest = input.view();
    const auto reply = take_reply(rest);
    if (!reply) return connection_.close(reply.error().message);
    if (!*reply) return;
    input.consume(input.size() - rest.size());
    ++replies_ == 1 ? take_time(**reply) : take_members(**reply);
  }
}

void PrimaryQuery::take_time(const ReplyValue& reply) {
  if (reply.text.starts_with("NOPERM") || reply.text.starts_with("ERR")) refusal_ = reply.text;
  if (reply.items.size() != 2) return;
  const std::int64_t seconds = parse_integer(reply.items[0].text).value_or(-1);
  const std::int64_t microseconds = parse_integer(reply.items[1].text).value_or(-1);
  if (seconds < 0 || seconds > kLastSecond || microseconds < 0 || microseconds > 999'999) return;
  time_ = TimeRange::read_between(seconds * 1s + microseconds * 1us, began_, clock_.steady());
  time_->latest += 1us;  // TIME rounds down.
}

void PrimaryQuery::take_members(const ReplyValue& reply) {
  if (reply.is_error()) return;
  members_.emplace();
  for (const auto piece : std::views::split(reply.text, '\n')) {
    const std::string_view line{piece.begin(), piece.end()};
    if (!line.starts_with("member")) continue;
    for (const auto& [field, value] : Info::parts(line.substr(line.find(':') + 1))) {
      if (field != "name") continue;
      if (const auto address = Address::parse(value)) members_->push_back(*address);
    }
  }
}

}  // namespace mayfly
