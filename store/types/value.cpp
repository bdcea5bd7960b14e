#include "store/types/value.h"

#include <cmath>

#include "store/types/hash.h"
#include "store/types/list.h"
#include "store/types/set.h"
#include "store/types/sorted_set.h"
#include "store/types/stream.h"
#include "store/types/string.h"

namespace mayfly {
namespace {

// Calls `use` with the view that suits the entry's type.
template <typename Use>
auto with_view(const Entry& entry, UnixTime hide_before, const Use& use) {
  switch (entry.type()) {
    case ValueType::string:
      return use(String{entry});
    case ValueType::list:
      return use(List{entry});
    case ValueType::set:
      return use(Set{entry});
    case ValueType::zset:
      return use(SortedSet{entry});
    case ValueType::stream:
      return use(Stream{entry});
    case ValueType::hash:
      break;
  }
  return use(Hash{entry, hide_before});
}

std::size_t size_of(const Entry& entry, UnixTime hide_before) {
  return with_view(entry, hide_before, [](const auto& value) { return value.size(); });
}

}  // namespace

std::string_view encoding_name(const Entry& entry) {
  return with_view(entry, kHideNothing, [](const auto& value) { return value.encoding(); });
}

bool all_fields_due(const Entry& entry, UnixTime hide_before) {
  return entry.has_timed_fields() && Hash{entry, hide_before}.size() == 0;
}

RecordHeader record_header(DbIndex db, const Entry& entry, UnixTime hide_before) {
  return {.db = db,
          .key = entry.key(),
          .type = entry.type(),
          .deadline = entry.deadline(),
          .size = size_of(entry, hide_before),
          .has_field_deadlines =
              entry.has_timed_fields() && Hash{entry, hide_before}.earliest_deadline().is_set(),
          .has_stream_extras = entry.stream_format() == StreamFormat::extended};
}

Status write_record(const RecordHeader& header, const Entry& entry, RecordSink& sink,
                    UnixTime hide_before) {
  sink.begin(header);
  const auto add = [&](const Element& element) { sink.add(element); };
  with_view(entry, hide_before, [&](const auto& value) { value.for_each(add); });
  return sink.end();
}

bool add_element(EntryWriter& writer, const EditRules& rules, const Element& element) {
  switch (writer.entry().type()) {
    case ValueType::string:
      String::Editor{writer, rules}.append(element.name);
      writer.set_variant(false);
      break;
    case ValueType::list:
      List::Editor{writer, rules}.push_back(element.name);
      break;
    case ValueType::set:
      return Set::Editor{writer, rules}.add(element.name);
    case ValueType::zset:
      return !std::isnan(element.score) &&
             !SortedSet::Editor{writer, rules}.set(element.name, element.score);
    case ValueType::hash:
      return Hash::Editor{writer, rules}.set(element.name, element.value, element.deadline);
    case ValueType::stream:
      return Stream::Editor{writer, rules}.load(*element.stream);
  }
  return true;
}

}  // namespace mayfly
