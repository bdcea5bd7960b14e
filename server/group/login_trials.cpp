#include "server/group/login_trials.h"

#include "common/resp/request.h"

namespace mayfly {

// REPLCONF changes nothing beyond its own connection, and every member's user must be allowed it.
LoginTrials::Trial::Trial(Dialer& dialer, const Clock& clock, const std::string& name,
                          std::string_view login)
    : member{name}, connection{dialer, clock, *Address::parse(name), login} {
  connection.send(encode_request({"REPLCONF", "capa", "psync2"}));
}

LoginTrials::LoginTrials(Dialer& dialer, const Clock& clock, const election::Group& group,
                         std::string_view login) {
  for (const std::string& member : group.members) {
    if (member != group.own_name()) trials_.emplace_back(dialer, clock, member, login);
  }
}

bool LoginTrials::advance() {
  bool over = true;
  for (auto& [member, connection, outcome] : trials_) {
    if (outcome) continue;
    connection.flush();
    if (!connection.login_refusal().empty()) {
      outcome = connection.login_refusal().substr(1);
    } else if (const auto line = connection.take_line()) {
      outcome = line->substr(1);
    } else {
      outcome = connection.broken();
    }
    over &= outcome.has_value();
  }
  return over;
}

}  // namespace mayfly
