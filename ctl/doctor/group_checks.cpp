#include "ctl/doctor/group_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "ctl/cli/console.h"

namespace mayfly::ctl {
namespace {

using Group = std::span<const Observation>;
using Verdict = std::optional<Finding>;

// The primary, which is listed first, or else the first node that answered.
const Observation& model_of(Group group) {
  return *std::ranges::find_if(group, [](const Observation& node) { return node.failure.empty(); });
}

Verdict group_of_two(const Observation& node, Group /*group*/) {
  if (node.info.integer("failover_voters")
          .value_or(node.info.integer("failover_members").value_or(0)) != 2)
    return {};
  return Finding{"The group has two members, so stopping either one stops all writes.",
                 "Add a third member, with `mayflyctl member add`.", "failover-peers"};
}

Verdict settings_differ(const Observation& node, Group group) {
  const auto differences = differing_settings(node.setup, model_of(group).setup);
  if (differences.empty()) return {};
  return Finding{
      fmt::format("Its settings differ from those of {}: {}.", model_of(group).node,
                  fmt::join(differences, "; ")),
      "Give all members the same settings: `mayflyctl config diff`, and then `config sync`."};
}

Verdict users_differ(const Observation& node, Group group) {
  const auto differences = differing_users(node.setup, model_of(group).setup);
  if (differences.empty()) return {};
  return Finding{
      fmt::format("Its users differ from those of {}: {}.", model_of(group).node,
                  fmt::join(differences, "; ")),
      "Give all members the same users: `mayflyctl config diff`, and then `config sync`.",
      "aclfile"};
}

// A member that is down has a finding of its own.
Verdict login_fails(const Observation& node, Group /*group*/) {
  std::vector<std::string> failures;
  for (int id = 0; id < node.info.integer("failover_members").value_or(0); ++id) {
    const NodeInfo member = node.info.parts(fmt::format("member{}", id));
    const auto failed = node.failed_logins.find(std::string{member.text("name")});
    if (failed == node.failed_logins.end()) continue;
    const bool refused =
        failed->second.starts_with("NOAUTH") || failed->second.starts_with("WRONGPASS");
    if (member.integer("contact") != 1 && !refused) continue;
    failures.push_back(
        fmt::format("{} ({})", printable(failed->first), printable(failed->second, 256)));
  }
  if (failures.empty()) return {};
  return Finding{fmt::format("A fresh login fails to {}, so it could not follow a new primary.",
                             fmt::join(failures, ", ")),
                 "See that masteruser, masterauth and the certificates are right.", "masterauth"};
}

Verdict member_unhealthy(const Observation& node, Group group) {
  const SharedSetup& model = model_of(group).setup;
  for (const FaultAdvice& fault : faults_in(node.info)) {
    const bool has_own_finding =
        fault.name == "no-primary" ||
        (fault.name == "syncing" && node.info.integer("master_sync_in_progress") == 0) ||
        (fault.name == "other-settings" && !differing_settings(node.setup, model).empty()) ||
        (fault.name == "other-users" && !differing_users(node.setup, model).empty());
    if (has_own_finding) continue;
    return Finding{fmt::format("This member could not take over now: {}.", fault.what),
                   std::string{fault.remedy}};
  }
  return {};
}

Verdict certificate_dates(const Observation& node, Group /*group*/) {
  constexpr std::int64_t kNotice = 14 * 86'400;
  const auto expiry = node.info.integer("tls_certificate_expiry_time");
  const std::int64_t start = node.info.integer("tls_certificate_start_time").value_or(0);
  const std::int64_t now = node.info.integer("server_time_usec").value_or(0) / 1'000'000;
  if (!expiry || (start <= now && now + kNotice < *expiry)) return {};
  const auto date = [](std::int64_t seconds) {
    return utc_text(UnixTime{std::chrono::seconds{seconds}});
  };
  const bool in_force = start <= now && now < *expiry;
  return Finding{
      now < start
          ? fmt::format("Its certificate is not valid until {}.", date(start))
          : fmt::format("Its certificate {} at {}. Open connections outlast it, but new ones fail.",
                        in_force ? "expires" : "expired", date(*expiry)),
      "Renew the certificate, and have it read with CONFIG SET tls-cert-file.", "tls-cert-file",
      in_force ? Finding::Severity::advice : Finding::Severity::problem};
}

Verdict data_set_aside(const Observation& node, Group /*group*/) {
  if (node.info.integer("set_aside_files").value_or(0) == 0) return {};
  return Finding{
      "It has set data aside in dir, since its primary may have lacked some of its writes.",
      "Take what is needed from the .set-aside files with mayflyctl restore, and delete them.",
      {},
      Finding::Severity::advice};
}

constexpr Check kChecks[] = {
    {"group-of-two", group_of_two},         {"settings-differ", settings_differ},
    {"users-differ", users_differ},         {"login-fails", login_fails},
    {"member-unhealthy", member_unhealthy}, {"certificate-dates", certificate_dates},
    {"data-set-aside", data_set_aside}};

}  // namespace

std::span<const Check> group_checks() { return kChecks; }

}  // namespace mayfly::ctl
