#include "server/relay/primary_port.h"

#include <algorithm>
#include <utility>

#include "common/info.h"
#include "common/settings/settings.h"
#include "server/access/access_control.h"
#include "server/clients/clients.h"
#include "server/clients/replica_connections.h"
#include "server/group/membership.h"
#include "server/roles/roles.h"

namespace mayfly {

Status check_primary_port(const Settings& settings) {
  if (settings.failover.tls_primary_port != 0 &&
      (settings.tls.cert_file.empty() || settings.tls.key_file.empty())) {
    return Error{"tls-primary-port needs tls-cert-file and tls-key-file"};
  }
  return {};
}

// A lone primary that is still loading answers for itself, as it does on its data port.
bool PrimaryPort::serves() const {
  const RoleState& role = needs_.role;
  return role.stage() == RoleState::Stage::starting ? role.appears_primary()
                                                    : role.serves_as_primary();
}

bool PrimaryPort::still_serves() {
  needs_.roles.check_restrictions(needs_.clock.steady());
  served_ |= serves();
  return serves();
}

const std::optional<Address>& PrimaryPort::primary() const { return needs_.replica.primary(); }

bool PrimaryPort::is_outside_roster() const { return needs_.group.is_outside_roster(); }

RelayCredentials PrimaryPort::credentials() const {
  const ReplicationSettings& own = needs_.settings.replication;
  return {needs_.group.joined() ? needs_.group.run() : 0,
          own.masterauth.empty() ? "" : own.masteruser, own.masterauth};
}

bool PrimaryPort::should_relay(const Endpoints& client) {
  return !still_serves() && needs_.clients.has_room() && !is_protected_from(client.is_local);
}

bool PrimaryPort::is_protected_from(bool is_local) const {
  return needs_.settings.server.protected_mode && !is_local &&
         !needs_.access.credentials_required();
}

// The session keeps the login that it began with, so the client has to log in for itself.
std::optional<std::size_t> PrimaryPort::take_greeting(Session& session, std::string_view input) {
  if (!input.starts_with(Greeting::kStart)) return {};
  RequestParser parser;
  std::vector<std::string_view> args;
  const auto parsed = parser.parse(input, args, {.max_bulk = 16 << 10});
  if (parsed.outcome == RequestParser::Outcome::incomplete) return 0;
  auto greeting = parsed.whole() ? Greeting::decode(args) : std::nullopt;
  if (greeting) greeting->is_local &= session.endpoints().is_local;
  const std::string_view error =
      greeting ? refusal(session, *greeting) : "ERR Protocol error: invalid greeting from a relay";
  if (error.empty()) {
    session.stand_for({.remote = greeting->remote,
                       .local = greeting->local,
                       .is_local = greeting->is_local,
                       .primary_port = true,
                       .descriptor = session.endpoints().descriptor});
    session.reply.ok();
  } else if (error.starts_with("TRYAGAIN")) {
    session.reply.error(error);
  } else {
    session.turn_away(error);
  }
  return parsed.size;
}

std::string_view PrimaryPort::refusal(const Session& relay, const Greeting& greeting) {
  if (!may_replicate(relay, greeting.credentials)) {
    return "DENIED The primary does not accept the masteruser and masterauth of the node that "
           "relays this connection.";
  }
  if (!still_serves()) return "TRYAGAIN the node that it follows is not serving as a primary";
  if (!is_replica(relay, greeting.credentials.run)) {
    return "TRYAGAIN the primary does not know it as a member or a replica";
  }
  if (!is_secure_enough(greeting.security)) {
    return needs_.settings.tls.auth_clients == ClientCertificate::required
               ? "DENIED The primary serves only clients with TLS and a certificate, which the "
                 "port that relays this connection does not require."
               : "DENIED The primary serves only clients with TLS.";
  }
  return is_protected_from(greeting.is_local) ? kProtectedMode : "";
}

bool PrimaryPort::may_replicate(const Session& relay, const RelayCredentials& credentials) {
  constexpr std::string_view kPsync[] = {"psync", "?", "-1"};
  return needs_.access.authorize(credentials.user, credentials.password, kPsync,
                                 relay.describe(needs_.clock.steady())) ==
         AccessControl::Verdict::allowed;
}

// With only `requirepass`, every client has a replica's password, so that alone proves too little.
bool PrimaryPort::is_replica(const Session& relay, std::uint64_t run) const {
  if (run != 0) {
    return std::ranges::any_of(needs_.group.status().members,
                               [run](const auto& member) { return member.report.run == run; });
  }
  return needs_.replicas.has_non_member_at(relay.endpoints().remote.host);
}

// A client gets in by another node only if one of this node's own ports would take it.
bool PrimaryPort::is_secure_enough(ClientSecurity security) const {
  const Settings& settings = needs_.settings;
  if (settings.server.port != 0 || settings.failover.primary_port != 0) return true;
  const bool needs_certificate = settings.tls.auth_clients == ClientCertificate::required;
  return security >= (needs_certificate ? ClientSecurity::certificate : ClientSecurity::tls);
}

// A library connects again when it is closed, but hands READONLY to its application. So these
// sessions end before the requests that had to wait are tried again.
SteadyTime PrimaryPort::advance(SteadyTime /*now*/) {
  if (!served_ || serves()) return kNever;
  served_ = false;
  needs_.clients.for_each([](Session& session) {
    if (session.endpoints().primary_port && session.halt() < Session::Halt::changing) {
      session.end_after_released_replies();
    }
  });
  return kNever;
}

void PrimaryPort::report(Info& info) {
  auto clients = info.section(Section::clients);
  if (!clients) return;
  std::size_t served = 0;
  needs_.clients.for_each(
      [&](const Session& session) { served += session.endpoints().primary_port ? 1 : 0; });
  clients.gauge("primary_port_clients", served);
}

Status PrimaryPort::reconfigure() { return check_primary_port(needs_.settings); }

}  // namespace mayfly
