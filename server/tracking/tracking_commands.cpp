// CLIENT TRACKING and the subcommands that go with it.

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "commands/command_table.h"
#include "common/numbers.h"
#include "server/clients/clients.h"
#include "server/clients/handler.h"
#include "server/tracking/tracking.h"

namespace mayfly {
namespace {

using Mode = Tracker::Mode;

struct Options {
  std::uint64_t redirect = 0;
  std::vector<std::string_view> prefixes;
  bool broadcast = false;
  bool opt_in = false;
  bool opt_out = false;
  bool no_loop = false;
};

Result<Options> parse_options(Call& call, Clients& clients) {
  Options options;
  for (std::size_t i = 3; i < call.argc(); ++i) {
    const auto word = lower_case(call.arg(i));
    const bool has_value = i + 1 < call.argc();
    if (word == "redirect" && has_value) {
      if (options.redirect != 0) {
        return Error{"ERR A client can only redirect to a single other client"};
      }
      const auto id = parse_integer(call.arg(++i));
      if (!id) return Error{std::string{kNotAnInteger}};
      options.redirect = static_cast<std::uint64_t>(*id);
      if (clients.find(options.redirect) == nullptr) {
        return Error{"ERR The client ID you want redirect to does not exist"};
      }
    } else if (word == "prefix" && has_value) {
      options.prefixes.push_back(call.arg(++i));
    } else if (word == "bcast") {
      options.broadcast = true;
    } else if (word == "optin") {
      options.opt_in = true;
    } else if (word == "optout") {
      options.opt_out = true;
    } else if (word == "noloop") {
      options.no_loop = true;
    } else {
      return Error{std::string{kSyntaxError}};
    }
  }
  return options;
}

// `present` is null if tracking is off.
std::string_view mode_conflict(const Options& options, const Tracker* present) {
  if (!options.broadcast && !options.prefixes.empty()) {
    return "ERR PREFIX option requires BCAST mode to be enabled";
  }
  if (present != nullptr && (present->mode == Mode::broadcast) != options.broadcast) {
    return "ERR You can't switch BCAST mode on/off before disabling tracking for this client, and "
           "then re-enabling it with a different mode.";
  }
  if (options.broadcast && (options.opt_in || options.opt_out)) {
    return "ERR OPTIN and OPTOUT are not compatible with BCAST";
  }
  if (options.opt_in && options.opt_out) return "ERR You can't use both OPTIN and OPTOUT";
  if (present != nullptr && ((options.opt_in && present->mode == Mode::opt_out) ||
                             (options.opt_out && present->mode == Mode::opt_in))) {
    return "ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and "
           "then re-enabling it with a different mode.";
  }
  return {};
}

// In order, a prefix comes straight before one that extends it.
Status check_overlaps(const Options& options, const Tracker* present) {
  std::vector<std::string_view> all = options.prefixes;
  if (all.empty()) return {};
  if (present != nullptr) all.insert(all.end(), present->prefixes.begin(), present->prefixes.end());
  std::ranges::sort(all);
  const auto pair = std::ranges::adjacent_find(
      all, [](std::string_view first, std::string_view next) { return next.starts_with(first); });
  if (pair == all.end()) return {};
  std::string_view given = pair[1];
  std::string_view other = pair[0];
  const auto is_old = [&](auto prefix) { return present && present->prefixes.contains(prefix); };
  const auto position = [&](auto prefix) { return std::ranges::find(options.prefixes, prefix); };
  if (position(other) < position(given)) std::swap(given, other);
  return Error{
      fmt::format("ERR Prefix '{}' overlaps with {} prefix '{}'. Prefixes for a single client must "
                  "not overlap.",
                  given, is_old(other) ? "an existing" : "another provided", other)};
}

void client_tracking(Call& call, Session& session, Tracking& tracking, Clients& clients) {
  auto options = parse_options(call, clients);
  if (!options) return call.reply().error(options.error().message);
  if (call.arg_is(2, "off")) {
    tracking.forget(session);
    return call.reply().ok();
  }
  if (!call.arg_is(2, "on")) return call.reply().error(kSyntaxError);
  if (const auto conflict = mode_conflict(*options, tracking.find(session)); !conflict.empty()) {
    return call.reply().error(conflict);
  }
  if (const Status apart = check_overlaps(*options, tracking.find(session)); !apart) {
    return call.reply().error(apart.error().message);
  }

  Tracker& tracker = tracking.enable(session);
  session.state.tracking = {options->redirect, options->broadcast};
  tracker.mode = options->broadcast ? Mode::broadcast
                 : options->opt_in  ? Mode::opt_in
                 : options->opt_out ? Mode::opt_out
                                    : Mode::every_read;
  tracker.no_loop = options->no_loop;
  tracker.caching_given = false;
  if (options->broadcast && options->prefixes.empty()) options->prefixes.emplace_back("");
  for (const auto prefix : options->prefixes) tracking.broadcasts().subscribe(tracker, prefix);
  call.reply().ok();
}

void client_caching(Call& call, Session& session, Tracking& tracking) {
  Tracker* tracker = tracking.find(session);
  if (tracker == nullptr) {
    return call.reply().error(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or "
        "OPTOUT mode enabled");
  }
  const bool yes = call.arg_is(2, "yes");
  if (!yes && !call.arg_is(2, "no")) return call.reply().error(kSyntaxError);
  if (tracker->mode != (yes ? Mode::opt_in : Mode::opt_out)) {
    return call.reply().error(
        fmt::format("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.",
                    yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT"));
  }
  tracker->caching_given = true;
  call.reply().ok();
}

void client_getredir(Call& call, Session& session) {
  const auto& tracking = session.state.tracking;
  tracking ? call.reply().count(tracking->redirect) : call.reply().integer(-1);
}

std::vector<std::string_view> flags_of(const Tracker* tracker) {
  if (tracker == nullptr) return {"off"};
  std::vector<std::string_view> flags{"on"};
  if (tracker->mode == Mode::broadcast) flags.emplace_back("bcast");
  if (tracker->mode == Mode::opt_in) flags.emplace_back("optin");
  if (tracker->mode == Mode::opt_out) flags.emplace_back("optout");
  if (tracker->caching_given) {
    flags.emplace_back(tracker->mode == Mode::opt_in ? "caching-yes" : "caching-no");
  }
  if (tracker->no_loop) flags.emplace_back("noloop");
  if (tracker->session.state.tracking->redirect_broken) flags.emplace_back("broken_redirect");
  return flags;
}

void client_trackinginfo(Call& call, Session& session, Tracking& tracking) {
  const Tracker* tracker = tracking.find(session);
  const auto flags = flags_of(tracker);
  Reply& reply = call.reply();
  reply.map(3);
  reply.bulk("flags");
  reply.set(flags.size());
  for (const auto flag : flags) reply.bulk(flag);
  reply.bulk("redirect");
  client_getredir(call, session);
  reply.bulk("prefixes");
  tracker != nullptr ? reply.bulks(tracker->prefixes) : reply.array(0);
}

constexpr Command kCommands[] = {
    {.name = "client|tracking",
     .run = inject<client_tracking>,
     .arity = -3,
     .syntax = "ON|OFF [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] "
               "[OPTOUT] [NOLOOP]",
     .summary = "Asks to be told when keys that this connection has read change, expire or go.",
     .differs = "A key that was read is invalidated at its deadline, on a replica too. SWAPDB "
                "invalidates everything."},
    {.name = "client|caching",
     .run = inject<client_caching>,
     .arity = 3,
     .syntax = "YES|NO",
     .summary = "Says whether the next command's keys are tracked, under OPTIN or OPTOUT."},
    {.name = "client|getredir",
     .run = inject<client_getredir>,
     .arity = 2,
     .summary = "Gives the client that gets the invalidations: 0 for this one, -1 if none does."},
    {.name = "client|trackinginfo",
     .run = inject<client_trackinginfo>,
     .arity = 2,
     .summary = "Describes this connection's tracking."},
};

}  // namespace

void add_tracking_commands(CommandTable& table) {
  table.add("connection", kCommands, kAboutServer | kNeedsSession);
}

}  // namespace mayfly
