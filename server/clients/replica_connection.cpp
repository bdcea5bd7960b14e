#include "server/clients/replica_connection.h"

#include "commands/command_table.h"
#include "commands/executor.h"
#include "common/numbers.h"

namespace mayfly {
namespace {

constexpr RequestLimits kLimits{.max_bulk = 16 << 10, .max_args = 64};

}  // namespace

ReplicaConnection::ReplicaConnection(const Needs& needs, const ClientConnection& session,
                                     std::unique_ptr<Connection> connection, Feed& feed)
    : ClientConnection{session.identity(), session.login},
      needs_{needs},
      feed_{feed},
      details_{session.details()},
      connection_{std::move(connection)} {
  details_.flags = 'S';
  details_.subscriptions = {};
  details_.watched_keys = 0;
  details_.redirect = -1;
  connection_->set_handler(*this);
}

void ReplicaConnection::flush() {
  if (connection_) connection_->wake();
  if (feed_.ended()) close();
}

// The part of the replication stream that is kept for the replica counts as its output.
ClientDetails ReplicaConnection::details() const {
  ClientDetails details = details_;
  details.unread_bytes = input_.size();
  details.unsent_bytes = feed_.backlog() + feed_.unsent_blocks();
  details.memory = sizeof *this + input_.capacity();
  return details;
}

void ReplicaConnection::receive(std::string_view bytes) {
  needs_.counters.bytes_in += bytes.size();
  take_input(bytes);
}

void ReplicaConnection::take_input(std::string_view bytes) {
  details_.last_active = needs_.services.clock.steady();
  input_.append(bytes);
  while (!input_.empty()) {
    args_.clear();
    const auto parsed = parser_.parse(input_.view(), args_, kLimits);
    if (parsed.outcome == RequestParser::Outcome::malformed) {
      return drop("it is a replica, and sent a malformed request: " + parser_.error());
    }
    if (!parsed.whole()) return;
    take_request(args_);
    input_.consume(parsed.size);
  }
}

// A replica that is loading its snapshot sends blank lines, to show that it is alive.
void ReplicaConnection::take_request(Args args) {
  if (args.empty()) return feed_.hear(details_.last_active);
  const Services& services = needs_.services;
  const Command* command = services.table.resolve(args);
  const bool acknowledges = command != nullptr && command->name == "replconf" && args.size() >= 3 &&
                            equals_ignoring_case(args[1], "ack");
  if (!acknowledges || !login.permits(*command, args)) return;

  // As in Redis, an acknowledgement counts as a command in INFO.
  ByteBuffer no_reply;
  Caller caller{no_reply};
  const Access access{services.clock.now(), ExpiredKeys::hide};
  Call call{services, caller, caller.reply, *command, {args}, access, details_.db};
  Meter& meter = services.executor.meter();
  const Meter::Start start = meter.start(call);
  take_acknowledgement(args);
  meter.stop(call, start);
  details_.last_command = command->name;
}

// REPLCONF ACK applied [FACK synced]
void ReplicaConnection::take_acknowledgement(Args args) {
  const auto applied = parse_integer(args[2]);
  if (!applied) return;
  const bool has_synced = args.size() == 5 && equals_ignoring_case(args[3], "fack");
  const auto synced = has_synced ? parse_integer(args[4]) : std::nullopt;
  feed_.hear(details_.last_active);
  feed_.acknowledge(Offset{*applied}, synced ? std::optional{Offset{*synced}} : std::nullopt);
  // The feed has cut the offset down to what it really sent.
  if (const auto held = feed_.applied()) needs_.gate.acknowledged(feed_.hello(), *held);
}

void ReplicaConnection::sent(std::size_t count) {
  needs_.counters.bytes_out += count;
  needs_.counters.bytes_to_replicas += count;
  feed_.sent(count, needs_.services.clock.steady());
}

}  // namespace mayfly
