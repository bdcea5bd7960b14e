// A replica's second connection to its primary, on which it learns which keys clients have used.
// Reads are not in the replication stream, so without these hints a replica that is promoted would
// not know which keys to evict. The command that asks for them is WARMTH.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/outgoing_connection.h"

namespace mayfly {

// The version of the format in which RecentUses writes its reports.
inline constexpr std::string_view kAccessHintsVersion = "1";

class AccessHintsLink {
 public:
  // `login` is an encoded AUTH request, or empty.
  AccessHintsLink(Dialer& dialer, const Clock& clock, const Address& primary,
                  std::string_view login);

  // Sends and reads what it can, and returns the next report if all of it has arrived.
  std::optional<std::string> take_report();

  bool broken() const { return connection_.broken().has_value(); }
  // The error that the primary answered with, as a real Redis does, or empty.
  const std::string& refusal() const { return refusal_; }
  SteadyTime heard() const { return connection_.heard(); }

 private:
  std::string refusal_;
  OutgoingConnection connection_;
};

}  // namespace mayfly
