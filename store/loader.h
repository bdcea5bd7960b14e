// Puts records into a keyspace that lacks their keys, telling no observer.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "store/entry_writer.h"
#include "store/record.h"

namespace mayfly {

class Keyspace;

// Entries wait in a short queue while their buckets are fetched, so call `finish` at the end.
class Loader final : public RecordSink {
 public:
  // Keys that are due at `skip_due_at`, if it is given, are left out. Due fields are kept, for the
  // look-up to hide and the reaper to remove.
  Loader(Keyspace& keyspace, std::optional<UnixTime> skip_due_at)
      : keyspace_{keyspace}, skip_due_at_{skip_due_at} {}
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader() override;

  void expect_keys(DbIndex db, std::uint64_t count) override;
  void begin(const RecordHeader& header) override;
  void add(const Element& element) override;
  Status end() override;
  Status finish();

  std::uint64_t loaded() const { return loaded_; }
  std::uint64_t skipped() const { return skipped_; }

 private:
  struct Queued {
    Entry* entry = nullptr;
    std::uint64_t hash = 0;
    DbIndex db = 0;
    std::uint16_t policy_bits = 0;
  };

  void enqueue(Entry* entry);
  void insert(Queued& queued);

  Keyspace& keyspace_;
  std::optional<UnixTime> skip_due_at_;
  RecordHeader header_;
  Entry* string_ = nullptr;  // A string of known size is copied straight into its entry.
  std::size_t string_filled_ = 0;
  std::optional<Draft> draft_;
  std::array<Queued, 16> queue_{};
  std::size_t next_ = 0;
  DbIndex expected_db_ = 0;
  std::uint64_t expected_keys_ = 0;
  std::uint64_t loaded_ = 0;
  std::uint64_t skipped_ = 0;
  Status status_;
};

// An error if a keyspace of this many databases cannot hold the record.
Status check_loadable(const RecordHeader& header, DbIndex databases);

}  // namespace mayfly
