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

// The hash of one record: its database, name, type, deadline and elements, but not its history of
// use. Nodes of different versions compare these hashes, so their values must never change.
class RecordHasher {
 public:
  RecordHasher();
  ~RecordHasher();

  // Forgets the previous record.
  void begin(const RecordHeader& header);
  void add(const Element& element);
  // Call it once, after the record's last element.
  std::uint64_t finish();

 private:
  struct Sequence;

  ValueType type_ = ValueType::string;
  std::unique_ptr<Sequence> ordered_;  // The header, and the elements whose order matters.
  std::uint64_t unordered_ = 0;        // The sum of the elements whose order means nothing.
};

// Adds each record's hash to the digest of its database.
class RecordDigester final : public RecordSink {
 public:
  explicit RecordDigester(DatabaseDigests& digests) : digests_{digests} {}

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override { record_.add(element); }
  Status end() override;

 private:
  DatabaseDigests& digests_;
  DbIndex db_ = 0;
  RecordHasher record_;
};

}  // namespace mayfly
