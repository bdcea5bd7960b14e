#include "server/users/denial_log.h"

#include <algorithm>

#include "common/info.h"

namespace mayfly {
namespace {

// In the order of Denial::Reason and of Nesting.
constexpr std::string_view kReasons[] = {"auth", "database", "command", "key", "channel"};
constexpr std::string_view kCounters[] = {"acl_access_denied_auth", "acl_access_denied_db",
                                          "acl_access_denied_cmd", "acl_access_denied_key",
                                          "acl_access_denied_channel"};
constexpr std::string_view kContexts[] = {"toplevel", "multi", "lua"};

constexpr std::size_t kLongestText = 1024;
constexpr std::ptrdiff_t kSearchedForRepeats = 10;
constexpr auto kRepeatWindow = 60s;

}  // namespace

void DenialLog::add(const Denial& denial, std::string_view user, Nesting nesting,
                    std::string client) {
  const UnixTime now = clock_.now();
  Entry entry{.reason = static_cast<std::size_t>(denial.reason),
              .nesting = nesting,
              .object = std::string{denial.object.substr(0, kLongestText)},
              .user = std::string{user.substr(0, kLongestText)},
              .created = now};
  ++counts_.at(entry.reason);
  const auto recent = entries_.begin() + std::min(std::ssize(entries_), kSearchedForRepeats);
  const auto same = std::find_if(entries_.begin(), recent, [&](const Entry& old) {
    return old.reason == entry.reason && old.nesting == nesting && old.object == entry.object &&
           old.user == entry.user && now - old.updated <= kRepeatWindow;
  });
  if (same == recent) {
    entry.id = next_id_++;
  } else {
    entry = std::move(*same);
    entries_.erase(same);
  }
  ++entry.count;
  entry.updated = now;
  entry.client = std::move(client);
  entries_.push_front(std::move(entry));
  while (std::ssize(entries_) > settings_.acllog_max_len) entries_.pop_back();
}

void DenialLog::write(Reply& reply, std::size_t most) const {
  const auto text = [&reply](std::string_view name, std::string_view value) {
    reply.bulk(name);
    reply.bulk(value);
  };
  const auto number = [&reply](std::string_view name, auto value) {
    reply.bulk(name);
    reply.integer(static_cast<std::int64_t>(value));
  };
  const std::size_t shown = std::min(most, entries_.size());
  reply.array(shown);
  for (std::size_t i = 0; i < shown; ++i) {
    const Entry& entry = entries_[i];
    reply.map(10);
    number("count", entry.count);
    text("reason", kReasons[entry.reason]);
    text("context", kContexts[static_cast<std::size_t>(entry.nesting)]);
    text("object", entry.object);
    text("username", entry.user);
    reply.bulk("age-seconds");
    reply.real(std::chrono::duration<double>{clock_.now() - entry.updated}.count());
    text("client-info", entry.client);
    number("entry-id", entry.id);
    number("timestamp-created", entry.created.time_since_epoch().count());
    number("timestamp-last-updated", entry.updated.time_since_epoch().count());
  }
}

void DenialLog::report(Info& info) const {
  auto stats = info.section(Section::stats);
  for (std::size_t i = 0; i < counts_.size(); ++i) stats.counter(kCounters[i], counts_[i]);
}

}  // namespace mayfly
