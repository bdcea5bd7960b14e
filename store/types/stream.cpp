#include "store/types/stream.h"

#include "common/overloaded.h"

namespace mayfly {

Stream::Editor::Editor(EntryWriter& writer, const EditRules& rules)
    : writer_{writer}, rules_{rules} {
  if (writer.entry().is_large()) return;
  writer.without_change([&] { writer.set_large_value(std::make_unique<StreamValue>()); });
}

void Stream::Editor::append(StreamId id, StreamNode::Fields fields) {
  contents().entries.append(id, fields,
                            {static_cast<std::uint64_t>(rules_.encoding.stream_node_max_bytes),
                             static_cast<std::uint64_t>(rules_.encoding.stream_node_max_entries)});
}

bool Stream::Editor::erase(StreamId id) {
  return writer_.try_change([&] { return contents().entries.erase(id); });
}

void Stream::Editor::erase_oldest(std::uint64_t count) {
  if (count > 0) contents().entries.erase_oldest(count);
}

void Stream::Editor::set_history(StreamId last_id, StreamId max_deleted_id,
                                 std::int64_t entries_added) {
  contents().entries.set_history(last_id, max_deleted_id, entries_added);
}

void Stream::Editor::add_group(std::string_view name, const GroupProgress& start) {
  contents().groups.insert(ConsumerGroup{name, start});
}

void Stream::Editor::remove_group(std::string_view name) {
  contents().released -= view().group(name)->released().size();
  contents().groups.erase(name);
  note_extras();
}

bool Stream::Editor::edit_group(std::string_view name, FunctionRef<bool(ConsumerGroup&)> change) {
  return writer_.try_change([&] {
    StreamContents& stream = contents();
    bool changed = false;
    stream.groups.edit(name, [&](ConsumerGroup& group) {
      stream.released -= group.released().size();
      changed = change(group);
      stream.released += group.released().size();
    });
    note_extras();
    return changed;
  });
}

bool Stream::Editor::edit_producers(FunctionRef<bool(StreamProducers&)> change) {
  const bool changed = writer_.try_change([&] { return change(contents().producers); });
  note_extras();
  return changed;
}

// A reader of files has checked the order of the entries, and that they agree with the summary.
bool Stream::Editor::load(const StreamPart& part) {
  auto& value = writer_.large_value<StreamValue>();
  StreamContents& stream = value.contents;
  bool fits = true;
  const auto in_group = [&](const auto& change) { fits = edit_group(value.loading_name, change); };
  const Overloaded take{
      [&](const stream_part::Node&) { stream.entries.end_node(); },
      [&](const stream_part::Entry& entry) { stream.entries.append(entry.id, entry.fields, {}); },
      [&](const stream_part::Summary& summary) {
        const StreamCounters& counters = summary.counters;
        set_history(counters.last_id, counters.max_deleted_id, counters.entries_added);
        stream.entries.shrink();
      },
      [&](const stream_part::Group& group) {
        value.loading_name = group.name;
        fits = stream.groups.find(group.name) == nullptr;
        if (fits) add_group(group.name, group.progress);
      },
      [&](const stream_part::Pending& pending) {
        in_group([&](ConsumerGroup& group) {
          return group.load_pending(pending.id, pending.delivered_at, pending.deliveries);
        });
      },
      [&](const stream_part::Consumer& consumer) {
        in_group([&](ConsumerGroup& group) {
          const Consumer* twin = group.consumer(consumer.name);
          value.loading_consumer =
              twin != nullptr ? twin->key : group.add_consumer(consumer.name, consumer.seen_at);
          group.note_active(value.loading_consumer, consumer.active_at);
          return twin == nullptr;
        });
      },
      [&](const stream_part::Owned& owned) {
        in_group([&](ConsumerGroup& group) {
          return group.load_owner(owned.id, value.loading_consumer);
        });
      },
      [&](const stream_part::Released& released) {
        in_group([&](ConsumerGroup& group) {
          return group.load_owner(released.id, ConsumerNumber::nobody);
        });
      },
      [&](const stream_part::Producers& all) { stream.producers.set_window(all.window); },
      [&](const stream_part::Producer& producer) { value.loading_name = producer.name; },
      [&](const stream_part::Message& message) {
        stream.producers.load(value.loading_name, message.name, message.id);
      },
      [&](const stream_part::Tallies& tallies) {
        stream.producers.tallies = tallies;
        note_extras();
      },
      // The other parts are only counts.
      [](const auto&) {}};
  std::visit(take, part.held);
  return fits;
}

}  // namespace mayfly
