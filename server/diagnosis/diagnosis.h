// What operators use to find out why a node is slow.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "commands/meter.h"
#include "common/part.h"
#include "server/clients/session_context.h"
#include "server/diagnosis/key_watch.h"
#include "server/diagnosis/monitors.h"
#include "server/diagnosis/slow_log.h"
#include "server/diagnosis/stall_history.h"

namespace mayfly {

class CommandTable;
class SettingTable;

// It asks the Meter only for the commands that something here has a use for.
class Diagnosis final : public Part, public SessionObserver, private MeterListener {
 public:
  using Stalls = std::map<std::string, StallHistory, std::less<>>;

  // `settings` are only read, though the table of their rows needs them writable.
  Diagnosis(const Services& services, Settings& settings);
  ~Diagnosis() override;

  SlowLog& slow_log() { return slow_log_; }
  Stalls& stalls() { return stalls_; }
  void monitor(Session& session);
  KeyWatch::Findings look_at_keys();

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  Status reconfigure() override;
  void forget(Session& session) override;

 private:
  void starting(Call& call) override;
  void ended(Call& call, Elapsed time) override;

  void follow_settings();
  void update_interest();
  void show_to_monitors(Call& call);
  void log_slow(Call& call, Elapsed time);

  const Services& services_;
  Meter& meter_;
  std::unique_ptr<SettingTable> setting_rows_;
  const Command* exec_;
  Elapsed slow_from_{};
  Elapsed stall_from_{};
  SlowLog slow_log_;
  Stalls stalls_;
  Monitors monitors_;
  KeyWatch key_watch_;
  const Call* script_ = nullptr;  // The one that is running, while there are monitors.
  SteadyTime next_calibration_{};
};

void add_diagnosis_commands(CommandTable& table);

}  // namespace mayfly
