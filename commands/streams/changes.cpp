#include "commands/streams/changes.h"

#include <string>
#include <vector>

#include "commands/effects.h"
#include "common/numbers.h"

namespace mayfly::streams {

void log_with_ids(Call& call, std::initializer_list<std::string_view> before,
                  std::span<const StreamId> ids, std::initializer_list<std::string_view> after) {
  constexpr std::size_t kIdsAtOnce = 1024;
  if (!call.services().effects.wanted()) return;
  for (std::size_t start = 0; start < ids.size(); start += kIdsAtOnce) {
    boost::container::small_vector<StreamIdText, 16> texts;
    for (const StreamId id : ids.subspan(start, std::min(kIdsAtOnce, ids.size() - start))) {
      texts.emplace_back(id);
    }
    boost::container::small_vector<std::string_view, 32> words;
    for (const std::string_view word : before) words.push_back(word);
    for (const StreamIdText& text : texts) words.push_back(text.view());
    for (const std::string_view word : after) words.push_back(word);
    call.log({words.data(), words.size()});
  }
}

GroupedStream::GroupedStream(Call& call, std::string_view key, std::string_view group)
    : call_{call}, key_{key}, group_{group}, edit_{call.db(), key, DbView::IfMissing::leave} {
  if (!edit_ && !wrong_type()) call.db().read<Stream>(key);
}

bool GroupedStream::refuse_if_missing() {
  if (*this) return false;
  if (!call_.refuse_wrong_type(edit_)) refuse_missing_key_or_group(call_, key_, group_);
  return true;
}

ConsumerNumber GroupedStream::consumer(std::string_view name) {
  if (const auto* known = group().names().find(name)) return known->number;
  ConsumerNumber number{};
  const auto add = [&](ConsumerGroup& joined) {
    number = joined.add_consumer(name, unix_ms(call_.now()));
    return true;
  };
  edit_group(add, groups_event("xgroup-createconsumer"));
  call_.log_as("XGROUP", "CREATECONSUMER", key_, group_, name);
  return number;
}

void GroupedStream::log_progress(const GroupProgress& progress) {
  if (!call_.services().effects.wanted()) return;
  call_.log_as("XGROUP", "SETID", key_, group_, StreamIdText{progress.last_id}, "ENTRIESREAD",
               NumberText{progress.entries_read.value_or(-1)});
}

void Claims::claim(StreamId id, std::int64_t delivered_at, std::int64_t deliveries) {
  if (delivered_at != delivered_at_ || deliveries != deliveries_) log_run();
  group_.assign(id, consumer_, delivered_at, deliveries);
  run_.push_back(id);
  delivered_at_ = delivered_at;
  deliveries_ = deliveries;
  claimed_any_ = true;
}

bool Claims::drop(StreamId id) {
  if (!group_.acknowledge(id)) return false;
  dropped_.push_back(id);
  return true;
}

bool Claims::finish() {
  log_run();
  log_with_ids(call_, {"XACK", key_, group_.key}, dropped());
  group_.note_seen(consumer_, unix_ms(call_.now()));
  return claimed_any_ || !dropped_.empty();
}

void Claims::log_run() {
  if (run_.empty()) return;
  log_with_ids(call_, {"XCLAIM", key_, group_.key, group_.consumer(consumer_).name, "0"},
               span_of(run_),
               {"TIME", NumberText{delivered_at_}, "RETRYCOUNT", NumberText{deliveries_}, "FORCE",
                "JUSTID"});
  run_.clear();
}

bool is_awaited(const Stream& stream, StreamId id) {
  for (auto group = stream.groups().first(); group; group.next()) {
    if (group->progress.last_id < id || group->pending().find(id) != nullptr) return true;
  }
  return false;
}

void drop_references(Call& call, std::string_view key, Edit<Stream>& stream,
                     std::span<const StreamId> ids) {
  if (ids.empty()) return;
  std::vector<std::string> names;
  for (auto group = stream->view().groups().first(); group; group.next()) {
    if (!group->pending().empty()) names.push_back(group->key);
  }
  for (const std::string& name : names) {
    Ids dropped;
    stream.change(kBookkeeping)->edit_group(name, [&](ConsumerGroup& group) {
      for (const StreamId id : ids) {
        if (group.acknowledge(id)) dropped.push_back(id);
      }
      return !dropped.empty();
    });
    log_with_ids(call, {"XACK", key, name}, span_of(dropped));
  }
}

}  // namespace mayfly::streams
