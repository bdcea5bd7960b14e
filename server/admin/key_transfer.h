// The sending side of one MIGRATE: it restores keys on another server, while this one keeps
// serving.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/call.h"
#include "commands/watches.h"
#include "common/outgoing_connection.h"

namespace mayfly {

// For as long as it lives, commands that would write to its keys wait. A write can get past that,
// as FLUSHDB does or a script that does not name the key, so each key is watched as well.
class KeyTransfer {
 public:
  struct Plan {
    Address target;
    std::string login;  // An encoded AUTH request, or empty.
    std::int64_t target_db = 0;
    Milliseconds patience{};  // The longest that the connection may stand still.
    bool replaces = false;
    DbIndex db = 0;
    std::vector<std::string> keys;
  };

  KeyTransfer(const Services& services, Dialer& dialer, Plan plan);
  KeyTransfer(const KeyTransfer&) = delete;
  KeyTransfer& operator=(const KeyTransfer&) = delete;
  ~KeyTransfer();

  // Reads replies, and sends a slice of the keys. Call it in each turn, until it returns true.
  bool advance();

  // The keys that the target has taken, and that have not changed here since they were sent.
  std::vector<std::string_view> moved() const;
  // The error reply, or empty if every key that still exists has moved.
  std::string failure() const;

 private:
  struct Sent {
    std::string_view key;
    WatchList watch{};
    bool taken = false;
  };

  DbView database() const { return {services_.keyspace, plan_.db, access_}; }
  void take_replies();
  void send_keys();
  void send_key(std::string_view key);
  void fail(std::string error);

  const Services& services_;
  Plan plan_;
  Access access_;
  OutgoingConnection connection_;
  SteadyTime last_progress_;
  std::size_t last_unsent_ = 0;
  bool selected_ = false;
  std::size_t next_key_ = 0;
  std::deque<Sent> sent_;  // Watches point into it, so its items must not move.
  std::size_t answered_ = 0;
  std::string first_error_;
};

}  // namespace mayfly
