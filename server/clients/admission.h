// Whether a client's command may run now, must wait, or is refused, given the state of the node.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "commands/command.h"
#include "common/part.h"
#include "store/db_view.h"

namespace mayfly {

class Evictor;
class Node;

enum class Pause : std::uint8_t { none, writes, all };
enum class PauseReason : std::uint8_t { client, failover, shutdown };

class Admission final : public Part {
 public:
  explicit Admission(Node& node);

  // Reads the clocks and the state of the node. All the rest answers as of then.
  void refresh();
  const Access& access() const { return access_; }
  SteadyTime now() const { return now_; }

  bool must_wait(CommandFlags flags) const {
    return pause_ == Pause::all || (flags & waiting_) != 0;
  }
  // The error reply, or empty. It evicts, if that is what lets the command in.
  std::string_view refusal(CommandFlags flags) {
    const bool plain = (flags & refused_) == 0 && (flags & required_) == required_;
    return plain ? std::string_view{} : examine(flags);
  }
  // Whether its reply has to wait for the gate.
  bool holds(CommandFlags flags) const { return (flags & held_) != 0; }

  // A pause only ever gets longer and stricter, until it is lifted.
  void pause(PauseReason reason, Pause pause, SteadyTime until = kNever);
  void unpause(PauseReason reason);
  Pause paused() const { return pause_; }

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;

 private:
  struct Pausing {
    Pause pause = Pause::none;
    SteadyTime until{};
  };

  std::string_view examine(CommandFlags flags);
  std::string_view write_refusal() const;

  Node& node_;
  Evictor& evictor_;
  std::array<Pausing, 3> pauses_{};
  Access access_{};
  SteadyTime now_{};
  Pause pause_ = Pause::none;
  CommandFlags waiting_ = 0;
  CommandFlags refused_ = 0;   // A command with any of these needs a closer look,
  CommandFlags required_ = 0;  // and so does one that lacks any of these.
  CommandFlags held_ = 0;
  std::string_view write_refusal_;
  std::string_view read_refusal_;
};

}  // namespace mayfly
