#include "replication/election/wire.h"

#include <fmt/core.h>

#include <vector>

#include "common/text.h"
#include "replication/election/fields.h"

namespace mayfly::election {
namespace {

constexpr std::string_view kVersion = "1";
constexpr std::int64_t kLastMember = kMaxMembers - 1;

constexpr std::string_view kKinds[] = {"report",    "term-query",   "term-answer",
                                       "heartbeat", "promise",      "pre-vote-request",
                                       "pre-vote",  "vote-request", "vote"};
constexpr std::string_view kRoles[] = {"follower", "pre-candidate", "candidate", "leader"};
constexpr std::string_view kHealths[] = {"whole", "recovering", "termless"};

Report read_report(Fields& fields) {
  Report report;
  report.run = fields.hex("run");
  report.sequence = static_cast<std::uint64_t>(fields.number("sequence"));
  report.term = fields.term("term");
  report.role = fields.choice<RaftRole>("role", kRoles);
  report.health = fields.choice<Health>("health", kHealths);
  report.rank = {fields.position(), fields.flag("has-keys")};
  report.timeout = Milliseconds{fields.number("timeout", kMinTimeout.count(), kMaxTimeout.count())};
  report.stalled = fields.flag("stalled");
  report.cut_off = fields.flag("cut-off");
  report.serving = fields.flag("serving");
  report.forced = fields.flag("forced");
  report.ended = Term{static_cast<std::uint64_t>(
      fields.number("ended term", 0, static_cast<std::int64_t>(number_of(report.term))))};
  if (const auto successor = fields.number("successor", -1, kLastMember); successor >= 0) {
    report.successor = static_cast<MemberId>(successor);
  }
  report.profile.priority = static_cast<std::uint32_t>(fields.number("priority", 0, UINT32_MAX));
  while (fields.more() && report.profile.addresses.size() < kMaxAddresses) {
    report.profile.addresses.push_back(
        {std::string{fields.word("host")},
         static_cast<std::uint16_t>(fields.number("port", 0, UINT16_MAX))});
  }
  return report;
}

}  // namespace

std::string_view name_of(RaftRole role) { return kRoles[static_cast<std::size_t>(role)]; }
std::string_view name_of(Health health) { return kHealths[static_cast<std::size_t>(health)]; }

std::string encode_message(const Message& message) {
  const Report& sender = message.sender;
  std::vector<std::string> words{std::string{kWireCommand},
                                 std::string{kVersion},
                                 std::string{kKinds[static_cast<std::size_t>(message.kind)]},
                                 message.group,
                                 message.roster,
                                 std::to_string(message.from),
                                 std::to_string(message.to),
                                 fmt::format("{:x}", message.to_run),
                                 std::to_string(message.stamp.time_since_epoch() / 1ns),
                                 fmt::format("{:x}", sender.run),
                                 std::to_string(sender.sequence),
                                 std::to_string(number_of(sender.term)),
                                 std::string{name_of(sender.role)},
                                 std::string{name_of(sender.health)},
                                 std::to_string(number_of(sender.rank.position.term)),
                                 std::to_string(number_of(sender.rank.position.offset)),
                                 std::to_string(sender.rank.has_keys),
                                 std::to_string(sender.timeout.count()),
                                 std::to_string(sender.stalled),
                                 std::to_string(sender.cut_off),
                                 std::to_string(sender.serving),
                                 std::to_string(sender.forced),
                                 std::to_string(number_of(sender.ended)),
                                 sender.successor ? std::to_string(*sender.successor) : "-1",
                                 std::to_string(sender.profile.priority)};
  for (const Address& address : sender.profile.addresses) {
    words.push_back(address.host);
    words.push_back(std::to_string(address.port));
  }
  return encode_request(std::vector<std::string_view>(words.begin(), words.end()));
}

Result<Message> decode_message(Args args) {
  if (args.size() < 2 || !equals_ignoring_case(args[0], kWireCommand)) {
    return Error{"not an election message"};
  }
  if (args[1] != kVersion) {
    return Error{fmt::format("an election message has version '{}', and this node speaks {}",
                             printable(args[1]), kVersion)};
  }
  Fields fields{args.subspan(2)};
  Message message{.kind = fields.choice<Kind>("kind", kKinds),
                  .group = std::string{fields.word("group")},
                  .roster = std::string{fields.text("roster")},
                  .from = static_cast<MemberId>(fields.number("sender", 0, kLastMember)),
                  .to = static_cast<MemberId>(fields.number("receiver", 0, kLastMember)),
                  .to_run = fields.hex("receiver's run"),
                  .stamp = SteadyTime{std::chrono::nanoseconds{fields.number("stamp")}},
                  .sender = read_report(fields)};
  if (const Status status = fields.finish(); !status) {
    return Error{"bad election message: " + status.error().message};
  }
  return message;
}

}  // namespace mayfly::election
