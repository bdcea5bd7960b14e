// What can be done with a value of any type.
//
// Each type T (String, Hash, List, Set, SortedSet) is a cheap read-only view, and has:
//   static constexpr ValueType kType;
//   explicit T(const Entry&);
//   class Editor, with Editor(Cell&, const EditRules&) and bool empty() const.
// An inline value of no bytes is the empty collection.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/function_ref.h"
#include "common/settings/keyspace_settings.h"
#include "store/cell.h"
#include "store/record.h"

namespace mayfly {

struct EditRules {
  const EncodingSettings& encoding;
  std::uint64_t hash_seed;  // For a large collection's members.
};

using ElementVisitor = FunctionRef<void(const Element&)>;

// As OBJECT ENCODING gives it.
std::string_view encoding_name(const Entry& entry);

// With no access history.
RecordHeader record_header(DbIndex db, const Entry& entry);
// The whole record, in one go.
Status write_record(const RecordHeader& header, const Entry& entry, RecordSink& sink);

// Adds a record's next element to a value. Returns false if it has that member or field already.
bool add_element(Cell& cell, const EditRules& rules, const Element& element);

}  // namespace mayfly
