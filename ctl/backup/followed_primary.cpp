#include "ctl/backup/followed_primary.h"

#include <algorithm>

#include "common/numbers.h"
#include "ctl/cli/interrupt.h"

namespace mayfly::ctl {

Result<FollowedPrimary> FollowedPrimary::open(const Target& target) {
  auto connection = NodeConnection::open(target);
  if (!connection) return connection.error();
  FollowedPrimary primary{target, std::move(*connection)};
  primary.note_client_id();
  return primary;
}

Status FollowedPrimary::refresh() {
  auto info = connection_.info();
  if (!info) return info.error();
  if (!info->is_primary() && info_.is_primary()) {
    return connection_.failure("it is no longer the primary");
  }
  info_ = std::move(*info);
  known_.insert(target_.address);
  for (const Address& replica : info_.replicas()) known_.insert(replica);
  return {};
}

Result<FollowedPrimary::Found> FollowedPrimary::find_again() {
  const std::string history{info_.text("master_replid")};
  const auto found = [&] {
    const Address last = target_.address;
    return move_to(last) || std::ranges::any_of(known_, [&](const Address& address) {
             return address != last && move_to(address);
           });
  };
  if (!wait_until(found, target_.access.timeout, 50ms)) {
    return connection_.failure("neither it nor any of its replicas takes writes");
  }
  return info_.text("master_replid") == history ? Found::same : Found::successor;
}

bool FollowedPrimary::move_to(const Address& address) {
  const Target target{address, target_.access};
  auto connection = NodeConnection::open(target);
  auto info = connection ? connection->info() : connection.error();
  if (!info || !info->takes_writes() || info->integer("loading") == 1) return false;
  if (address != target_.address && !succeeds(*info)) return false;

  // Commands of the old connection that the node has yet to run must not land after the new one's.
  if (client_id_ && info->text("run_id") == info_.text("run_id")) {
    static_cast<void>(connection->call({"CLIENT", "KILL", "ID", NumberText{*client_id_}}));
  }
  target_ = target;
  connection_ = std::move(*connection);
  info_ = std::move(*info);
  note_client_id();
  return true;
}

// A former replica's address may by now belong to a primary of other data.
bool FollowedPrimary::succeeds(const NodeInfo& other) const {
  const std::string_view group = info_.text("failover_group");
  if (!group.empty()) return other.text("failover_group") == group;
  return other.text("master_replid2") == info_.text("master_replid");
}

void FollowedPrimary::note_client_id() {
  const auto id = connection_.ask({"CLIENT", "ID"});
  client_id_ = id ? std::optional{id->integer} : std::nullopt;
}

}  // namespace mayfly::ctl
