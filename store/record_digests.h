// Sums up records so that equal data gives equal digests, whatever its encoding and its order.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "store/record.h"

namespace mayfly {

// It finds accidents; it is no defence against someone who constructs a collision.
struct Digest {
  std::uint64_t keys = 0;
  std::uint64_t sum = 0;

  bool operator==(const Digest&) const = default;
};

using DatabaseDigests = std::map<DbIndex, Digest>;

// Covers a record's name, type, deadline and elements, but not its history of use.
class RecordDigester final : public RecordSink {
 public:
  explicit RecordDigester(DatabaseDigests& digests);
  ~RecordDigester() override;

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override;
  Status end() override;

 private:
  struct Hasher;

  DatabaseDigests& digests_;
  std::unique_ptr<Hasher> record_;
  DbIndex db_ = 0;
  ValueType type_ = ValueType::string;
  std::uint64_t unordered_ = 0;  // The sum of the elements whose order means nothing.
};

}  // namespace mayfly
