// Gathers a snapshot's auxiliary fields into its metadata.
#pragma once

#include <string_view>

#include "persistence/rdb/metadata.h"

namespace mayfly::rdb {

class AuxFields {
 public:
  // Ignores a field that it does not know. A later value replaces an earlier one.
  void apply(std::string_view name, std::string_view value, RdbMetadata& metadata);

 private:
  void apply_to_stream(std::string_view name, std::string_view value);

  ReplicationState stream_{.offset = Offset{-1}};
  bool has_db_ = false;
};

}  // namespace mayfly::rdb
