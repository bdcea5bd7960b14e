#include "common/settings/failover_settings.h"

#include "common/settings/bindings.h"
#include "common/text.h"

namespace mayfly {

using namespace setting;

namespace {

constexpr Choice<ReplicationAck> kAcks[] = {
    {"async", ReplicationAck::async},
    {"quorum", ReplicationAck::quorum},
};

Binding addresses(std::vector<Address>& field) {
  return {.set = [&field](Words words) -> Status {
            std::vector<Address> parsed;
            for (const std::string& word : words) {
              if (word.find(',') != std::string::npos) {
                return Error{"separate the members with spaces, not commas"};
              }
              const auto address = Address::parse(lower_case(word));
              if (!address) return address.error();
              parsed.push_back(*address);
            }
            field = std::move(parsed);
            return {};
          },
          .get =
              [&field] {
                std::vector<std::string> words;
                words.reserve(field.size());
                for (const Address& address : field) words.push_back(address.text());
                return joined(words);
              },
          .accepts = "a list of HOST:PORT",
          .shape = Binding::Shape::words};
}

Binding optional_address(std::string& field) {
  Binding binding = text(field);
  binding.set = [&field](Words words) -> Status {
    const auto address = Address::parse(lower_case(words[0]));
    if (!address && !words[0].empty()) return address.error();
    field = address ? address->text() : "";
    return {};
  };
  binding.accepts = "HOST:PORT";
  return binding;
}

Binding word(std::string& field) {
  Binding binding = text(field);
  binding.set = [set = std::move(binding.set)](Words words) -> Status {
    if (!words[0].empty() && is_plain_word(words[0])) return set(words);
    return Error{"argument must be one word"};
  };
  binding.accepts = "a word";
  return binding;
}

}  // namespace

void add_failover_settings(SettingTable& table, FailoverSettings& failover) {
  table.area("Failover");
  table.add({.name = "failover-peers",
             .value = addresses(failover.peers),
             .change = Change::at_start,
             .summary = "The group's first members, this one included; for a newcomer, itself and "
                        "some members."});
  table.add(
      {.name = "failover-self",
       .value = optional_address(failover.self),
       .change = Change::at_start,
       .summary =
           "Which of `failover-peers` this node is, if its port and its addresses do not tell."});
  table.add({.name = "failover-group",
             .value = word(failover.group),
             .change = Change::at_start,
             .summary = "The name by which Sentinel clients ask for the primary."});
  table.add(
      {.name = "failover-timeout",
       .value = integer(failover.timeout_ms, 20, 600'000),
       .change = Change::at_start,
       .summary =
           "The milliseconds without a heartbeat after which the members elect another primary."});
  table.add({.name = "failover-max-loss",
             .value = integer(failover.max_loss_ms, 0, 86'400'000),
             .summary = "The most milliseconds of writes that a failover may lose with "
                        "`replication-ack async`; 0 for no bound."});
  table.add({.name = "replication-ack",
             .value = one_of(failover.ack, kAcks),
             .summary = "With `quorum`, a group's primary replies only once a majority holds all "
                        "that the reply depends on."});
  table.add({.name = "primary-port",
             .value = integer(failover.primary_port, 0, 65535),
             .change = Change::at_start,
             .summary = "A port whose clients are served by the primary, to which a replica relays "
                        "them; 0 for none."});
  table.add({.name = "tls-primary-port",
             .value = integer(failover.tls_primary_port, 0, 65535),
             .change = Change::at_start,
             .summary = "The same with TLS, as on `tls-port`; 0 for none."});
  table.add({.name = "outside-port",
             .value = integer(failover.outside_port, 0, 65535),
             .change = Change::at_start,
             .summary = "A second port, for clients that cannot reach the addresses in "
                        "`failover-peers`; 0 for none."});
  table.add({.name = "outside-address",
             .value = optional_address(failover.outside_address),
             .change = Change::at_start,
             .summary = "Where those clients reach this node's `outside-port`."});
  table.add({.name = "sentinel-port",
             .value = integer(failover.sentinel_port, 0, 65535),
             .change = Change::at_start,
             .summary = "A port on which a member answers only as a Sentinel; 0 for none."});
  table.add({.name = "outside-sentinel-port",
             .value = integer(failover.outside_sentinel_port, 0, 65535),
             .change = Change::at_start,
             .summary = "The same for the clients of `outside-port`."});
  table.add({.name = "sentinel-password",
             .value = text(failover.sentinel_password),
             .secret = true,
             .summary = "The password of those two ports, to which `requirepass` and the users do "
                        "not apply; empty for none."});
}

}  // namespace mayfly
