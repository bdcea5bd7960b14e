// One client that tracks: what it asked for, and how invalidations reach it.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "server/clients/session.h"

namespace mayfly {

class Clients;

class Tracker {
 public:
  enum class Mode : std::uint8_t { every_read, opt_in, opt_out, broadcast };

  Tracker(Session& tracking, Clients& clients) : session{tracking}, clients_{clients} {}

  // Of the command that is running.
  bool remembers_reads() const {
    return mode != Mode::broadcast && caching_given == (mode == Mode::opt_in);
  }
  // Whether a change that a command makes now is its own, and it has asked not to hear of those.
  bool ignores_change_now() const { return no_loop && session.in_command(); }

  void invalidate(Args keys);
  void invalidate_all();

  Session& session;
  Mode mode = Mode::every_read;
  std::set<std::string, std::less<>> prefixes;
  bool no_loop = false;
  bool caching_given = false;  // CLIENT CACHING came before this command or transaction.

 private:
  void send(FunctionRef<void(Reply&)> write_keys);

  Clients& clients_;
};

}  // namespace mayfly
