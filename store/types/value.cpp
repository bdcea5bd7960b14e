#include "store/types/value.h"

#include "store/types/string.h"

namespace mayfly {

std::string_view encoding_name(const Entry& entry) { return String{entry}.encoding(); }

RecordHeader record_header(DbIndex db, const Entry& entry) {
  return {.db = db,
          .key = entry.key(),
          .type = entry.type(),
          .deadline = entry.deadline(),
          .size = entry.boxed() ? entry.box().size() : entry.bytes().size()};
}

Status write_record(const RecordHeader& header, const Entry& entry, RecordSink& sink) {
  sink.begin(header);
  sink.add({.name = String{entry}.view()});
  return sink.end();
}

bool add_element(Cell& cell, const EditRules& rules, const Element& element) {
  String::Editor{cell, rules}.append(element.name);
  cell.set_variant(false);
  return true;
}

}  // namespace mayfly
