// Clients whose last command is waiting: for a key, first come first served, or for a condition.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "commands/command.h"
#include "commands/key_wait.h"
#include "common/part.h"
#include "common/resp/reply.h"
#include "server/clients/session_context.h"
#include "store/change_observer.h"
#include "store/key_map.h"
#include "store/record.h"

namespace mayfly {

class Admission;
class Call;
class CommandRunner;
class Router;
struct Services;

// Everywhere here, a timeout of zero is none.
class Blocking final : public Part, public SessionObserver, private ChangeObserver {
 public:
  enum class Time : std::uint8_t { remains, is_up };
  // Replies and returns true, if it can or the time is up.
  using Attempt = std::function<bool(Reply& reply, Time time)>;

  Blocking(const Services& services, Admission& admission, CommandRunner& runner, Router& router);

  void wait_for_keys(Session& session, const KeyWait& wait);
  // The attempt is made at each turn.
  void wait_until(Session& session, Attempt attempt, Milliseconds timeout);
  // The same, but the first attempt is made now. Within a transaction or script, which may not
  // wait, its time is up at once. Returns whether the command is now waiting.
  bool reply_or_wait(Call& call, Attempt attempt, Milliseconds timeout);

  // The command that is waiting is to get no reply, as under CLIENT REPLY OFF.
  void mute(Session& session);

  // Call it after each command or transaction.
  void serve_ready_keys() {
    if (!ready_.empty()) serve();
  }

  // Answers with the error or, if that is empty, as at a timeout. Returns whether it was waiting.
  bool unblock(Session& session, std::string_view error);
  void unblock_for_demotion();

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void forget(Session& session) override;

 private:
  struct Waiter;
  using Line = std::list<Waiter*>;
  using Timeouts = std::multimap<SteadyTime, Session*>;

  struct Waiter {
    Session* session = nullptr;
    Attempt attempt;
    std::optional<StoredRequest> request;
    ValueType type{};
    bool needs_keys = false;
    void (*reply_at_timeout)(Reply& reply) = nullptr;
    DbIndex db = 0;
    std::vector<std::pair<std::string, Line::iterator>> places;
    std::optional<Timeouts::iterator> timeout;
    std::optional<Timeouts::iterator> retry;
    bool asked_again = false;
    bool muted = false;

    void discard_if_muted(std::size_t reply_start) const;
  };

  struct Key {
    Line line;
    std::size_t needed_by = 0;  // The waiters that fail if the key goes.
    bool ready = false;
  };

  void changed(DbIndex db, std::string_view key, const Event& event) override;
  void removed(DbIndex db, std::string_view key, Cause cause) override;
  void replaced(DbIndex db) override;
  void lease_ended(DbIndex db, std::string_view key) override { note_ready(db, key); }
  void leases_ended(DbIndex db) override { replaced(db); }
  void note_ready(DbIndex db, std::string_view key);
  void retry_after(Waiter& waiter, Milliseconds delay);

  Waiter& add(Session& session, Milliseconds timeout);
  void remove(Session& session);
  void release(Session& session);
  void redirect_waiters();
  void serve();
  // Returns false if the line has to wait for a pause or the disk.
  bool serve_line(DbIndex db, const std::string& key);

  const Services& services_;
  Admission& admission_;
  CommandRunner& runner_;
  Router& router_;
  std::uint64_t routed_under_ = 0;  // The router's edition when the waiters were last routed.
  std::unordered_map<Session*, Waiter> waiters_;
  KeyMap<Key> keys_;
  std::size_t needed_keys_ = 0;
  std::deque<std::pair<DbIndex, std::string>> ready_;
  std::vector<Session*> attempting_;
  Timeouts timeouts_;
  Timeouts retries_;
};

}  // namespace mayfly
