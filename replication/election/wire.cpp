#include "replication/election/wire.h"

#include <fmt/core.h>

#include <vector>

#include "common/numbers.h"
#include "common/text.h"
#include "replication/election/fields.h"

namespace mayfly::election {
namespace {

constexpr std::int64_t kLastMember = kMaxMembers - 1;

constexpr std::string_view kKinds[] = {"report",  "term-query",       "term-answer", "heartbeat",
                                       "promise", "pre-vote-request", "pre-vote",    "vote-request",
                                       "vote",    "not-listed"};
constexpr std::string_view kRoles[] = {"follower", "pre-candidate", "candidate", "leader"};
constexpr std::string_view kHealths[] = {"whole", "recovering", "termless"};

Address read_address(Fields& fields) {
  return {std::string{fields.word("host")},
          static_cast<std::uint16_t>(fields.number("port", 0, UINT16_MAX))};
}

Report read_report(Fields& fields, int version) {
  Report report{.version = version};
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
  constexpr auto kMost = static_cast<std::int64_t>(kMaxAddresses);
  for (auto left = version == 1 ? kMost : fields.number("number of addresses", 0, kMost);
       left > 0 && (version > 1 || fields.more()); --left) {
    report.profile.addresses.push_back(read_address(fields));
  }
  return report;
}

std::int64_t nanoseconds_of(Duration duration) { return duration / 1ns; }

// Times that were not measured are -1.
std::optional<Duration> read_time(Fields& fields) {
  const std::int64_t count = fields.number("time", -1);
  return count < 0 ? std::nullopt : std::optional{Duration{count}};
}

ClockReading read_clock(Fields& fields) {
  ClockReading clock{.sent_at = SteadyTime{Duration{fields.number("time")}}};
  if (const auto after = read_time(fields)) clock.sent_after = SteadyTime{*after};
  clock.wall = Duration{fields.number("time")};
  clock.group_time = read_time(fields);
  return clock;
}

Status read_named_field(std::string_view name, std::string_view value, Message& message) {
  const auto words = split_words(value).value_or(std::vector<std::string>{});
  const std::vector<std::string_view> views(words.begin(), words.end());
  Fields fields{views};
  Report& sender = message.sender;
  if (name == "identity") {
    sender.identity = fields.identity();
    sender.rank.position.identity.incarnation = fields.incarnation();
  } else if (name == "loss") {
    sender.aged = fields.position_with_incarnation();
    sender.floor = fields.position_with_incarnation();
  } else if (name == "fitness") {
    sender.faults = Faults{fields.hex("faults")};
    sender.unfit = fields.flag("unfit");
    sender.profile.quorum = fields.flag("quorum");
    sender.profile.settings = fields.hex("settings");
    sender.profile.users = fields.hex("users");
  } else if (name == "leaving") {
    sender.leaving = fields.flag("leaving");
    sender.seen_leaving = fields.hex("members seen leaving");
  } else if (name == "term-ends") {
    while (fields.more() && sender.term_ends.size() < kMaxTermEnds) {
      sender.term_ends.push_back(fields.position_with_incarnation());
    }
  } else if (name == "roster") {
    fields.version_of(message.roster);
    sender.roster_saved = fields.flag("roster-saved");
    sender.roster_settled = fields.flag("roster-settled");
  } else if (name == "unlisted") {
    message.unlisted = fields.word("unlisted node");
  } else if (name == "reached") {
    message.receiver_reached = {fields.hex("run"), fields.position_with_incarnation()};
  } else if (name == "http") {
    sender.profile.http = read_address(fields);
  } else if (name == "clock") {
    message.clock = read_clock(fields);
  } else {
    return {};
  }
  return fields.finish();
}

void add_named_fields(const Message& message, std::vector<std::string>& words) {
  const auto add = [&](const char* name, std::string value) {
    words.emplace_back(name);
    words.push_back(std::move(value));
  };
  const Report& sender = message.sender;
  add("identity", fmt::format("{:x} {} {}", number_of(sender.identity.group),
                              number_of(sender.identity.incarnation),
                              number_of(sender.rank.position.identity.incarnation)));
  add("loss", words_of(sender.aged) + " " + words_of(sender.floor));
  add("fitness", fmt::format("{:x} {:d} {:d} {:x} {:x}", sender.faults.bits(), sender.unfit,
                             sender.profile.quorum, sender.profile.settings, sender.profile.users));
  add("reached", fmt::format("{:x} {}", message.receiver_reached.run,
                             words_of(message.receiver_reached.position)));
  if (sender.leaving || sender.seen_leaving != 0) {
    add("leaving", fmt::format("{:d} {:x}", sender.leaving, sender.seen_leaving));
  }
  if (!sender.term_ends.empty()) {
    std::string ends;
    for (const LogPosition& end : sender.term_ends) ends += " " + words_of(end);
    add("term-ends", ends.substr(1));
  }
  if (const auto& http = sender.profile.http) {
    add("http", fmt::format("{} {}", quote_word(http->host), http->port));
  }
  if (message.roster.has_had_a_leader()) {
    add("roster", fmt::format("{} {:d} {:d}", words_of_version(message.roster), sender.roster_saved,
                              sender.roster_settled));
  }
  if (!message.unlisted.empty()) add("unlisted", quote_word(message.unlisted));
  if (const auto& clock = message.clock) {
    add("clock",
        fmt::format("{} {} {} {}", nanoseconds_of(clock->sent_at.time_since_epoch()),
                    clock->sent_after ? nanoseconds_of(clock->sent_after->time_since_epoch()) : -1,
                    nanoseconds_of(clock->wall),
                    clock->group_time ? nanoseconds_of(*clock->group_time) : -1));
  }
}

}  // namespace

std::string_view name_of(RaftRole role) { return kRoles[static_cast<std::size_t>(role)]; }
std::string_view name_of(Health health) { return kHealths[static_cast<std::size_t>(health)]; }

std::string encode_message(const Message& message, int version) {
  const Report& sender = message.sender;
  std::vector<std::string> words{std::string{kWireCommand},
                                 std::to_string(version),
                                 std::string{kKinds[static_cast<std::size_t>(message.kind)]},
                                 message.group,
                                 message.roster.text(),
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
  if (version > 1) words.push_back(std::to_string(sender.profile.addresses.size()));
  for (const Address& address : sender.profile.addresses) {
    words.push_back(address.host);
    words.push_back(std::to_string(address.port));
  }
  if (version > 1) add_named_fields(message, words);
  return encode_request(std::vector<std::string_view>(words.begin(), words.end()));
}

Result<Message> decode_message(Args args) {
  if (args.size() < 2 || !equals_ignoring_case(args[0], kWireCommand)) {
    return Error{"not an election message"};
  }
  const std::int64_t version = parse_integer(args[1]).value_or(0);
  if (version < 1 || version > kMessageVersion) {
    return Error{fmt::format("an election message has version '{}', and this node speaks up to {}",
                             printable(args[1]), kMessageVersion)};
  }
  Fields fields{args.subspan(2)};
  Message message{.kind = fields.choice<Kind>("kind", kKinds),
                  .group = std::string{fields.word("group")},
                  .roster = fields.roster(),
                  .from = static_cast<MemberId>(fields.number("sender", 0, kLastMember)),
                  .to = static_cast<MemberId>(fields.number("receiver", 0, kLastMember)),
                  .to_run = fields.hex("receiver's run"),
                  .stamp = SteadyTime{std::chrono::nanoseconds{fields.number("stamp")}},
                  .sender = read_report(fields, static_cast<int>(version))};
  Status status;
  while (version > 1 && status && fields.more()) {
    const std::string_view name = fields.word("field's name");
    status = read_named_field(name, fields.text("field's value"), message);
  }
  if (status) status = fields.finish();
  if (!status) return Error{"bad election message: " + status.error().message};
  return message;
}

}  // namespace mayfly::election
