// How a value of each of the format's type codes is laid out.
#pragma once

#include <cstdint>
#include <string_view>

#include "persistence/rdb/format.h"
#include "persistence/rdb/packed.h"
#include "store/record.h"

namespace mayfly::rdb {

enum class Container : std::uint8_t {
  string,        // One string.
  elements,      // A count, then that many elements.
  packed,        // One string that packs the elements.
  nodes,         // A count, then that many packed strings.
  tagged_nodes,  // The same, but each says whether it is packed or one plain item.
  stream,        // See StreamReader.
};

// Each layout of a stream is named for what it adds to the one before.
enum class StreamLayout : std::uint8_t { first, counters, active_times, producers, releases };

// What an element has beside its name and, in a hash, its value.
enum class Extra : std::uint8_t {
  none,
  text_score,
  binary_score,
  deadline_before,  // A length, counted from the base if there is one; 0 for none.
  deadline_after,   // Packed, with 0 for none; otherwise eight bytes, with -1 for none.
};

struct Layout {
  ValueType type = ValueType::string;
  Container container = Container::string;
  Packing packing = Packing::listpack;
  Extra extra = Extra::none;
  bool has_deadline_base = false;  // The value opens with eight bytes of time.
  StreamLayout stream = StreamLayout::first;

  StreamFormat stream_format() const {
    if (container != Container::stream) return StreamFormat::none;
    return stream >= StreamLayout::producers ? StreamFormat::extended : StreamFormat::plain;
  }
  bool has_field_deadlines() const {
    return extra == Extra::deadline_before || extra == Extra::deadline_after;
  }
};

// Returns null for a type that mayfly cannot hold.
const Layout* layout_of(std::uint8_t code, Dialect dialect);

// A type that mayfly cannot hold.
struct ForeignType {
  std::string name;
  std::string_view shape;  // A Skipper's shape, or empty if the value cannot be skipped.
};

ForeignType foreign_type(std::uint8_t code, Dialect dialect);

// The name of a module's type, from the id that opens its data.
std::string module_type_name(std::uint64_t id);

}  // namespace mayfly::rdb
