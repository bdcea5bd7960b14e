// Clients that send random commands, transactions and scripts, and do not wait for the replies.
#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tests/sim/random_commands.h"
#include "tests/support/machine.h"

namespace mayfly {

class Crowd {
 public:
  // `succeeded` collects the names of the commands that got a reply other than an error.
  Crowd(Random& random, std::set<std::string>& succeeded)
      : random_{random}, commands_{random}, succeeded_{succeeded} {}

  // One of them sends something, of the commands that have any of these flags.
  void wake(Machine& machine, CommandFlags any_of);

 private:
  struct Sender {
    explicit Sender(Machine& to) : machine{&to}, client{to.connect()} {}

    Machine* machine;
    Client client;
    std::deque<std::string> unanswered;
  };

  Sender& sender_at(Machine& machine);
  void take_replies(Sender& sender);
  void send(Sender& sender, const Words& words);
  void send_one(Sender& sender, CommandFlags any_of);

  Random& random_;
  RandomCommands commands_;
  std::set<std::string>& succeeded_;
  std::vector<std::unique_ptr<Sender>> senders_;
};

}  // namespace mayfly
