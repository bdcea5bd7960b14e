// One short call from a replica outside a failover group to its primary, to ask what the stream
// does not tell: the primary's time, and the other members of its group if it is in one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/address.h"
#include "common/outgoing_connection.h"
#include "common/shared_clock.h"

namespace mayfly {

struct ReplyValue;

class PrimaryQuery {
 public:
  // `login` is an encoded AUTH request, or empty.
  PrimaryQuery(Dialer& dialer, const Clock& clock, const Address& primary, std::string_view login);

  // Sends and reads what it can. Returns whether the query is over, answered or not.
  bool advance();

  const std::optional<TimeRange>& time() const { return time_; }
  // Nothing unless the primary answered.
  const std::optional<std::vector<Address>>& members() const { return members_; }
  // The error with which the primary refused TIME, or empty.
  const std::string& refusal() const { return refusal_; }
  SteadyTime began() const { return began_; }

 private:
  void take_input();
  void take_time(const ReplyValue& reply);
  void take_members(const ReplyValue& reply);

  const Clock& clock_;
  SteadyTime began_;
  int replies_ = 0;
  std::optional<TimeRange> time_;
  std::optional<std::vector<Address>> members_;
  std::string refusal_;
  OutgoingConnection connection_;
};

}  // namespace mayfly
