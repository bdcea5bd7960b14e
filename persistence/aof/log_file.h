// Reads RocksDB's log format, in which both the .log files and the MANIFEST are written.
//
// RocksDB's own reader takes some damage for the end of the file, skips other damage, and never
// says where it was. So the files are read here first, and RocksDB is shown only what is whole.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mayfly::aof {

struct LogFault {
  std::uint64_t position = 0;
  std::uint64_t whole_bytes = 0;  // Where the last whole record before it ends.
  std::string_view what;          // Such as "a checksum mismatch".
  bool torn = false;              // The file just stops there, as after an interrupted write.
};

// Such as "000012.log has a checksum mismatch at byte 7".
std::string describe(std::string_view file_name, const LogFault& fault);

class LogReader {
 public:
  // `bytes` are the file's from `start` on, which is 0 or where a record ends.
  explicit LogReader(std::string_view bytes, std::size_t start = 0)
      : bytes_{bytes}, start_{start}, position_{start}, end_of_record_{start} {}

  // The next whole record, even if it lies beyond a fault. The view lasts until the next call.
  std::optional<std::string_view> next();
  // The first fault that has been passed.
  const std::optional<LogFault>& fault() const { return fault_; }
  // Where the last record that was given ends.
  std::uint64_t end_of_record() const { return end_of_record_; }

 private:
  void note_fault(std::string_view what, bool torn);

  std::string_view bytes_;
  std::size_t start_;
  std::size_t position_;
  std::size_t end_of_record_;
  std::string joined_;
  std::optional<LogFault> fault_;
};

// Each logged write opens with one of these, as "log data", which RocksDB skips when it replays.
// They show a gap between two logs, and that a damaged write had been synced.
struct WriteStamp {
  std::uint64_t number = 0;    // Grows with each write, though not by one.
  std::uint64_t previous = 0;  // The write that was logged before it, or 0 after an opening.
  std::uint64_t synced = 0;    // The last write that had been synced by then, or 0.

  bool operator==(const WriteStamp&) const = default;
};

std::string encode_stamp(const WriteStamp& stamp);
// Of a record of a .log file. Those of mayfly 0.1 have none.
std::optional<WriteStamp> stamp_of(std::string_view record);

}  // namespace mayfly::aof
