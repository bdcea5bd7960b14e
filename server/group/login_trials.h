// Logs in afresh to each other member, as this one will have to after the next failover.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "common/outgoing_connection.h"
#include "replication/election/group.h"

namespace mayfly {

class LoginTrials {
 public:
  struct Trial {
    Trial(Dialer& dialer, const Clock& clock, const std::string& name, std::string_view login);

    std::string member;
    OutgoingConnection connection;
    std::optional<std::string> outcome;  // "OK", or why it failed.
  };

  // `login` is an encoded AUTH request, or empty.
  LoginTrials(Dialer& dialer, const Clock& clock, const election::Group& group,
              std::string_view login);

  // Call it in each turn, until it returns true because every trial has an outcome.
  bool advance();
  const std::list<Trial>& trials() const { return trials_; }

 private:
  std::list<Trial> trials_;
};

}  // namespace mayfly
