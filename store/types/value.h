// What can be done with a value of any type.
//
// Each type T (String, Hash, List, Set, SortedSet, Stream) is a cheap read-only view, and has:
//   static constexpr ValueType kType;
//   explicit T(const Entry&);
//   size(), encoding() and for_each(visit);
//   class Editor, with Editor(EntryWriter&, const EditRules&) and bool empty() const.
// An inline value of no bytes is the empty collection.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/function_ref.h"
#include "common/settings/keyspace_settings.h"
#include "store/entry_writer.h"
#include "store/record.h"

namespace mayfly {

struct EditRules {
  const EncodingSettings& encoding;
  std::uint64_t hash_seed;  // For a large collection's members.
};

// A hash hides the fields that are due at its `hide_before` instant. At this instant, none is due.
inline constexpr UnixTime kHideNothing = UnixTime::min();

// What the editor of a hash in a database needs of it.
class FieldExpiry {
 public:
  virtual UnixTime hide_before() const = 0;
  virtual void field_expired(std::string_view field) = 0;

 protected:
  ~FieldExpiry() = default;
};

using ElementVisitor = FunctionRef<void(const Element&)>;

// The name that OBJECT ENCODING gives.
std::string_view encoding_name(const Entry& entry);

// Whether it is a hash with no field left to show.
bool all_fields_due(const Entry& entry, UnixTime hide_before);

// The header's access history is left empty.
RecordHeader record_header(DbIndex db, const Entry& entry, UnixTime hide_before = kHideNothing);
// Writes the whole record in one go.
Status write_record(const RecordHeader& header, const Entry& entry, RecordSink& sink,
                    UnixTime hide_before = kHideNothing);

// Adds a record's next element to a value. Returns false if it has that member or field already, or
// if a stream's part contradicts an earlier one.
bool add_element(EntryWriter& writer, const EditRules& rules, const Element& element);

}  // namespace mayfly
