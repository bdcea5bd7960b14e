// A group's pending entries: listing, acknowledging, releasing and claiming them.
#include <fmt/core.h>

#include <algorithm>

#include "commands/streams/changes.h"
#include "commands/streams/families.h"
#include "commands/streams/replies.h"
#include "common/numbers.h"

namespace mayfly::streams {
namespace {

// A released entry is always idle enough.
bool is_idle_for(const PendingEntry& entry, std::int64_t least, std::int64_t now) {
  return entry.is_released() || least <= 0 || now - entry.delivered_at() >= least;
}

void xack(Call& call) {
  GroupedStream stream{call, call.arg(1), call.arg(2)};
  if (call.refuse_wrong_type(stream)) return;
  if (!stream) return call.reply().integer(0);
  const auto ids = id_args(call, call.args().subspan(3));
  if (!ids) return;
  std::int64_t count = 0;
  stream.edit_group([&](ConsumerGroup& group) {
    count = std::ranges::count_if(*ids, [&](StreamId id) { return group.acknowledge(id); });
    return count > 0;
  });
  call.reply().integer(count);
}

struct Release {
  enum class Mode : std::uint8_t { silent, fail, fatal };

  Mode mode = Mode::fail;
  Args ids;
  std::optional<std::int64_t> deliveries;
  bool forced = false;

  std::int64_t deliveries_after(std::int64_t before) const {
    if (deliveries) return *deliveries;
    if (mode == Mode::fatal) return INT64_MAX;
    return mode == Mode::silent ? std::max<std::int64_t>(before - 1, 0) : before;
  }
};

std::optional<Release> parse_release(Call& call) {
  Release release;
  if (call.arg_is(3, "silent")) {
    release.mode = Release::Mode::silent;
  } else if (call.arg_is(3, "fatal")) {
    release.mode = Release::Mode::fatal;
  } else if (!call.arg_is(3, "fail")) {
    return refuse(call, "ERR mode must be SILENT, FAIL, or FATAL");
  }
  for (std::size_t i = 4; i < call.argc(); ++i) {
    const bool has_value = i + 1 < call.argc();
    if (call.arg_is(i, "force")) {
      release.forced = true;
    } else if (call.arg_is(i, "retrycount") && has_value) {
      release.deliveries = call.integer_arg(++i);
      if (!release.deliveries) return std::nullopt;
      if (*release.deliveries < 0)
        return refuse(call, "ERR Invalid RETRYCOUNT value, must be >= 0");
    } else if (call.arg_is(i, "ids") && has_value) {
      const auto count = static_cast<std::size_t>(
          std::max<std::int64_t>(parse_integer(call.arg(++i)).value_or(0), 0));
      if (count == 0) return refuse(call, "ERR numids must be a positive integer");
      if (count >= call.argc() - i) return refuse(call, "ERR number of IDs doesn't match numids");
      release.ids = call.args().subspan(i + 1, count);
      i += count;
    } else {
      return refuse(call, fmt::format("ERR Unrecognized XNACK option '{}'", call.arg(i)));
    }
  }
  if (release.ids.empty()) return refuse(call, "ERR syntax error, expected IDS keyword");
  return release;
}

void xnack(Call& call) {
  // It notifies nobody, but its name wakes the clients that wait with CLAIM.
  constexpr Event kReleased{EventClass{}, "xnack", false};
  GroupedStream stream{call, call.arg(1), call.arg(2)};
  if (stream.refuse_if_missing()) return;
  const auto release = parse_release(call);
  const auto ids = release ? id_args(call, release->ids) : std::nullopt;
  if (!release || !ids) return;
  std::int64_t count = 0;
  const auto release_all = [&](ConsumerGroup& group) {
    for (const StreamId id : *ids) {
      const PendingEntry* old = group.pending().find(id);
      if (old == nullptr && !(release->forced && stream.view().entries().find(id))) continue;
      group.release(id, release->deliveries_after(old != nullptr ? old->deliveries : 0));
      ++count;
    }
    return count > 0;
  };
  stream.edit_group(release_all, kReleased);
  call.reply().integer(count);
}

void reply_pending_summary(Reply& reply, const ConsumerGroup& group) {
  reply.array(4);
  reply.count(group.pending().size());
  if (group.pending().empty()) {
    reply.null();
    reply.null();
    return reply.null_array();
  }
  reply_id(reply, group.pending().front().key);
  reply_id(reply, group.pending().back().key);
  const std::size_t start = reply.position();
  std::size_t count = 0;
  for (auto name = group.names().first(); name; name.next()) {
    const std::size_t owned = group.consumer(name->number).owned.size();
    if (owned == 0) continue;
    reply.array(2);
    reply.bulk(name->key);
    reply.bulk(NumberText{owned});
    ++count;
  }
  reply.array_since(start, count);
}

struct PendingQuery {
  std::int64_t least_idle = 0;
  StreamIdRange range;
  std::int64_t most = 0;
  std::optional<std::string_view> consumer;
};

std::optional<PendingQuery> parse_pending_query(Call& call) {
  if (call.argc() < 6 || call.argc() > 9) return refuse(call, kSyntaxError);
  PendingQuery query;
  std::size_t i = 3;
  if (call.arg_is(i, "idle")) {
    const auto idle = call.integer_arg(i + 1);
    if (!idle) return std::nullopt;
    if (call.argc() < 8) return refuse(call, kSyntaxError);
    query.least_idle = *idle;
    i += 2;
  }
  const auto most = call.integer_arg(i + 2);
  const auto range = most ? range_args(call, i, i + 1) : std::nullopt;
  if (!most || !range) return std::nullopt;
  query.most = *most;
  query.range = *range;
  if (i + 3 < call.argc()) query.consumer = call.arg(i + 3);
  return query;
}

void reply_pending_entries(Call& call, const ConsumerGroup& group, const PendingQuery& query) {
  Reply& reply = call.reply();
  const std::int64_t now = unix_ms(call.now());
  const std::size_t start = reply.position();
  std::size_t count = 0;
  const auto list = [&](const auto& ids) {
    auto at = ids.at_or_after(query.range.first);
    for (; at && at->key <= query.range.last && std::cmp_less(count, query.most); at.next()) {
      const PendingEntry& entry = *group.pending().find(at->key);
      if (!is_idle_for(entry, query.least_idle, now)) continue;
      reply.array(4);
      reply_id(reply, entry.key);
      reply.bulk(entry.is_released() ? std::string_view{} : group.consumer(entry.owner).name);
      reply.integer(entry.is_released() ? -1
                                        : std::max<std::int64_t>(now - entry.delivered_at(), 0));
      reply.integer(entry.deliveries);
      ++count;
    }
  };
  if (!query.consumer) {
    list(group.pending());
  } else if (const Consumer* consumer = group.consumer(*query.consumer)) {
    list(consumer->owned);
  }
  reply.array_since(start, count);
}

void xpending(Call& call) {
  const auto query = call.argc() > 3 ? parse_pending_query(call) : std::nullopt;
  if (call.argc() > 3 && !query) return;
  const auto stream = call.db().read<Stream>(call.arg(1));
  if (call.refuse_wrong_type(stream)) return;
  const ConsumerGroup* group = stream ? stream->group(call.arg(2)) : nullptr;
  if (group == nullptr) return refuse_missing_key_or_group(call, call.arg(1), call.arg(2));
  query ? reply_pending_entries(call, *group, *query) : reply_pending_summary(call.reply(), *group);
}

// What XCLAIM and XAUTOCLAIM do with each entry that they are offered.
struct ClaimRule {
  std::int64_t least_idle = 0;
  std::int64_t delivered_at = 0;
  std::optional<std::int64_t> deliveries;
  bool forced = false;
  bool only_ids = false;

  // Returns whether the entry was claimed. One that the stream no longer has is dropped.
  bool offer(Call& call, const StreamEntries& entries, const ConsumerGroup& group, Claims& claims,
             StreamId id) const {
    if (!entries.find(id)) {
      claims.drop(id);
      return false;
    }
    const PendingEntry* old = group.pending().find(id);
    if (old != nullptr ? !is_idle_for(*old, least_idle, unix_ms(call.now())) : !forced)
      return false;
    const std::int64_t before = old != nullptr ? old->deliveries : 1;
    claims.claim(id, delivered_at, deliveries.value_or(only_ids ? before : one_more(before)));
    return true;
  }

  void reply(Reply& out, const StreamEntries& entries, const Ids& claimed) const {
    out.array(claimed.size());
    for (const StreamId id : claimed) {
      only_ids ? reply_id(out, id) : reply_entry(out, *entries.find(id));
    }
  }
};

struct ClaimOptions {
  ClaimRule rule;
  Ids ids;
  StreamId last_id;
};

std::optional<ClaimOptions> parse_claim(Call& call) {
  const auto idle = call.integer_arg(4, "ERR Invalid min-idle-time argument for XCLAIM");
  if (!idle) return std::nullopt;
  const std::int64_t now = unix_ms(call.now());
  ClaimOptions options{.rule = {.least_idle = *idle, .delivered_at = now}};
  ClaimRule& rule = options.rule;
  std::size_t i = 5;
  for (; i < call.argc(); ++i) {
    const auto id = parse_id(call.arg(i));
    if (!id) break;
    options.ids.push_back(*id);
  }
  for (; i < call.argc(); ++i) {
    const auto is = [&](std::string_view word) {
      return i + 1 < call.argc() && call.arg_is(i, word);
    };
    if (call.arg_is(i, "force")) {
      rule.forced = true;
    } else if (call.arg_is(i, "justid")) {
      rule.only_ids = true;
    } else if (is("lastid")) {
      const auto id = id_arg(call, ++i);
      if (!id) return std::nullopt;
      options.last_id = *id;
    } else if (is("idle")) {
      const auto ms = call.integer_arg(++i, "ERR Invalid IDLE option argument for XCLAIM");
      if (!ms) return std::nullopt;
      rule.delivered_at = *ms < 0 || *ms > now ? now : now - *ms;
    } else if (is("time")) {
      const auto ms = call.integer_arg(++i, "ERR Invalid TIME option argument for XCLAIM");
      if (!ms) return std::nullopt;
      // A replica keeps its primary's time, even if its own clock has not got there.
      rule.delivered_at = *ms < 0 || (*ms > now && !call.replayed()) ? now : *ms;
    } else if (is("retrycount")) {
      const auto count = call.integer_arg(++i, "ERR Invalid RETRYCOUNT option argument for XCLAIM");
      if (!count) return std::nullopt;
      rule.deliveries = *count < 0 ? std::nullopt : count;
    } else {
      return refuse(call, fmt::format("ERR Unrecognized XCLAIM option '{}'", call.arg(i)));
    }
  }
  return options;
}

void xclaim(Call& call) {
  GroupedStream stream{call, call.arg(1), call.arg(2)};
  if (stream.refuse_if_missing()) return;
  const auto options = parse_claim(call);
  if (!options) return;
  const ConsumerNumber consumer = stream.consumer(call.arg(3));
  stream.edit_group([&](ConsumerGroup& group) {
    const bool advances = options->last_id > group.progress.last_id;
    if (advances) {
      group.progress.last_id = options->last_id;
      stream.log_progress(group.progress);
    }
    Claims claims{call, call.arg(1), group, consumer};
    const StreamEntries& entries = stream.view().entries();
    Ids claimed;
    for (const StreamId id : options->ids) {
      if (options->rule.offer(call, entries, group, claims, id)) claimed.push_back(id);
    }
    options->rule.reply(call.reply(), entries, claimed);
    if (!claimed.empty()) group.note_active(consumer, unix_ms(call.now()));
    return claims.finish() || advances;
  });
}

void xautoclaim(Call& call) {
  constexpr std::int64_t kTriesForEach = 10;
  constexpr std::string_view kBadCount = "ERR COUNT must be > 0";
  const auto idle = call.integer_arg(4, "ERR Invalid min-idle-time argument for XAUTOCLAIM");
  const auto from = idle ? range_start_arg(call, 5) : std::nullopt;
  if (!idle || !from) return;
  ClaimRule rule{.least_idle = *idle, .delivered_at = unix_ms(call.now())};
  std::int64_t most = 100;
  for (std::size_t i = 6; i < call.argc(); ++i) {
    if (call.arg_is(i, "justid")) {
      rule.only_ids = true;
    } else if (call.arg_is(i, "count") && i + 1 < call.argc()) {
      most = parse_integer(call.arg(++i)).value_or(0);
      if (most < 1 || most > INT64_MAX / 16) return call.reply().error(kBadCount);
    } else {
      return call.reply().error(kSyntaxError);
    }
  }

  GroupedStream stream{call, call.arg(1), call.arg(2)};
  if (stream.refuse_if_missing()) return;
  const ConsumerNumber consumer = stream.consumer(call.arg(3));
  stream.edit_group([&](ConsumerGroup& group) {
    const auto pending_from = [&](std::optional<StreamId> id) -> std::optional<StreamId> {
      if (!id) return std::nullopt;
      const auto at = group.pending().at_or_after(*id);
      return at ? std::optional{at->key} : std::nullopt;
    };
    Claims claims{call, call.arg(1), group, consumer};
    Ids claimed;
    auto next = pending_from(from);
    for (std::int64_t tries = most * kTriesForEach; next && tries > 0; --tries) {
      if (std::cmp_equal(claimed.size() + claims.dropped().size(), most)) break;
      if (rule.offer(call, stream.view().entries(), group, claims, *next)) claimed.push_back(*next);
      next = pending_from(next->next());
    }
    call.reply().array(3);
    reply_id(call.reply(), next.value_or(StreamId{}));
    rule.reply(call.reply(), stream.view().entries(), claimed);
    call.reply().array(claims.dropped().size());
    for (const StreamId id : claims.dropped()) reply_id(call.reply(), id);
    if (!claimed.empty()) group.note_active(consumer, unix_ms(call.now()));
    return claims.finish();
  });
}

constexpr Command kRows[] = {
    {.name = "xack",
     .run = xack,
     .arity = -4,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key group id [id ...]",
     .summary = "Takes entries off a group's pending list."},
    {.name = "xautoclaim",
     .run = xautoclaim,
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key group consumer min-idle-time start-id [COUNT count] [JUSTID]",
     .summary = "Gives a consumer the pending entries, from an id onward, that have been idle for "
                "long enough."},
    {.name = "xclaim",
     .run = xclaim,
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key group consumer min-idle-time id [id ...] [IDLE milliseconds] "
               "[TIME unix-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
     .summary = "Gives a consumer these pending entries, if they have been idle for long enough."},
    {.name = "xnack",
     .run = xnack,
     .arity = -7,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key group SILENT|FAIL|FATAL IDS numids id [id ...] [RETRYCOUNT count] [FORCE]",
     .summary =
         "Releases pending entries from their consumers, so that any can claim them at once.",
     .differs = "From Redis 8.8."},
    {.name = "xpending",
     .run = xpending,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key group [[IDLE min-idle-time] start-id end-id count [consumer]]",
     .summary = "Sums up or lists the entries that a group has read and not acknowledged."},
};

}  // namespace

std::span<const Command> pending_commands() { return kRows; }

}  // namespace mayfly::streams
