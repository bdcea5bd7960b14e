#include "server/roles/access_hints.h"

#include <algorithm>
#include <vector>

#include "commands/command_table.h"
#include "common/info.h"
#include "common/log.h"
#include "common/settings/settings.h"
#include "replica/access_hints_link.h"
#include "replica/handshake.h"
#include "server/clients/session.h"
#include "server/node.h"
#include "server/roles/roles.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

// These two bound the cost, at about 100,000 keys a second. One report is about a slice of work.
constexpr auto kReportPeriod = 10ms;
constexpr std::size_t kReportSize = std::size_t{32} << 10;
// A listener that is this far behind misses reports.
constexpr std::size_t kMaxUnsent = 8 * kReportSize;
constexpr auto kLongestSilence = 500ms;

bool ranks_by_use(EvictionPolicy policy) {
  using enum EvictionPolicy;
  return policy != noeviction && policy != allkeys_random && policy != volatile_random &&
         policy != volatile_ttl;
}

class AccessHints final : public Part {
 public:
  explicit AccessHints(Node& node) : node_{node} {}

  void add_listener(Session& session) {
    std::erase(listeners_, &session);
    listeners_.push_back(&session);
  }

  void forget(Session& session) override {
    if (std::erase(listeners_, &session) > 0 && listeners_.empty()) uses().take_report(0);
  }

  SteadyTime advance(SteadyTime now) override {
    if (!listeners_.empty() && now >= next_report_) {
      next_report_ = now + kReportPeriod;
      const std::string report = uses().take_report(kReportSize);
      if (!report.empty() || now >= spoke_at_ + kLongestSilence) send(report, now);
    }
    return listen(now) ? now : kNever;
  }

  void report(Info& info) override {
    auto stats = info.section(Section::stats);
    stats.counter("warmth_bytes_sent", bytes_sent_);
    stats.counter("warmth_bytes_received", bytes_received_);
  }

  void reset_counters() override { bytes_sent_ = bytes_received_ = 0; }

 private:
  RecentUses& uses() { return node_.keyspace().recent_uses(); }

  void send(std::string_view report, SteadyTime now) {
    spoke_at_ = now;
    for (Session* listener : listeners_) {
      if (listener->unsent_bytes() > kMaxUnsent) continue;
      listener->state.last_active = now;
      listener->push([report](Reply& reply) { reply.bulk(report); });
      bytes_sent_ += report.size();
    }
  }

  // Returns whether more may be waiting.
  bool listen(SteadyTime now) {
    const Settings& settings = node_.settings();
    const Replica& replica = node_.roles().replica();
    if (!ranks_by_use(settings.eviction.policy) || replica.stage() != Replica::Stage::streaming) {
      link_.reset();
      next_attempt_ = {};
      return false;
    }
    if (!link_) {
      if (now < next_attempt_) return false;
      link_ = std::make_unique<AccessHintsLink>(node_.environment().dialer, node_.clock(),
                                                *replica.primary(), login_request(settings));
    }
    const auto report = link_->take_report();
    if (report && uses().apply_report(*report)) {
      bytes_received_ += report->size();
      send(*report, now);  // On down a chain.
      return true;
    }
    if (report || link_->broken() || now - link_->heard() > settings.replication.timeout)
      hang_up(now);
    return false;
  }

  void hang_up(SteadyTime now) {
    const bool refused = !link_->refusal().empty();
    if (refused) log::verbose("The primary reports no reads: {}", printable(link_->refusal()));
    next_attempt_ = now + (refused ? 10min : 1s);
    link_.reset();
  }

  Node& node_;
  std::vector<Session*> listeners_;
  SteadyTime next_report_{};
  SteadyTime spoke_at_{};
  std::unique_ptr<AccessHintsLink> link_;
  SteadyTime next_attempt_{};
  std::uint64_t bytes_sent_ = 0;
  std::uint64_t bytes_received_ = 0;
};

void warmth(Call& call) {
  if (call.arg(1) != kAccessHintsVersion)
    return call.reply().error("ERR unsupported WARMTH version");
  Session& session = Session::of(call);
  if (session.feed() != nullptr)
    return call.reply().error("ERR this connection carries the stream");
  session.node().part<AccessHints>().add_listener(session);
  call.reply().ok();
}

constexpr Command kCommands[] = {
    {.name = "warmth",
     .run = warmth,
     .arity = 2,
     .flags = kAdmin | kNoScript | kNoMulti | kLoading | kStale,
     .syntax = "version",
     .summary = "A replica asks to be told, from now on, which keys are being read.",
     .differs = "Not in Redis."},
};

}  // namespace

std::unique_ptr<Part> make_access_hints(Node& node) { return std::make_unique<AccessHints>(node); }

void add_access_hints_commands(CommandTable& table) {
  table.add("server", kCommands, kNeedsSession);
}

}  // namespace mayfly
