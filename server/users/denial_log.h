// The recent refusals of logins and requests, for ACL LOG, and their counts, for INFO.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "commands/caller.h"
#include "common/clock.h"
#include "common/settings/access_settings.h"
#include "server/users/selector.h"

namespace mayfly {

class Info;

class DenialLog {
 public:
  DenialLog(const AccessSettings& settings, const Clock& clock)
      : settings_{settings}, clock_{clock} {}

  // One that repeats a recent entry is counted in it. `client` is as in CLIENT LIST.
  void add(const Denial& denial, std::string_view user, Nesting nesting, std::string client);
  // The newest first.
  void write(Reply& reply, std::size_t most) const;
  void clear() { entries_.clear(); }

  void report(Info& info) const;
  void reset_counters() { counts_ = {}; }

 private:
  struct Entry {
    std::size_t reason;
    Nesting nesting;
    std::string object;
    std::string user;
    std::string client{};
    std::uint64_t id = 0;
    std::uint64_t count = 0;
    UnixTime created{};
    UnixTime updated{};
  };

  const AccessSettings& settings_;
  const Clock& clock_;
  std::deque<Entry> entries_;
  std::uint64_t next_id_ = 0;
  std::array<std::uint64_t, 5> counts_{};  // By reason.
};

}  // namespace mayfly
