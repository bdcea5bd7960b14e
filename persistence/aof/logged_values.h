// Values that are written once, to RocksDB's log alone. An entry holds only a reference to one.
//
// The value's body ends the log's record, as "log data", which RocksDB neither buffers nor copies
// to a table. The entry's key has one more byte than usual, which marks it as a reference.
#pragma once

#include <map>

#include "persistence/aof/rocks_files.h"

namespace mayfly::aof {

struct LogPlace {
  FileNumber log = 0;
  std::uint64_t position = 0;
};

struct Reference {
  std::string_view head;  // The part of the value that precedes the body.
  // Where the logs ended before the write. RocksDB may begin another log at any write, so the
  // record is here or, if this log ends here, at the start of the next.
  LogPlace after;
  std::uint64_t write = 0;  // The number in the record's stamp.
  std::uint64_t size = 0;   // The body's.
};

std::string reference_key(std::string_view key);
bool is_reference_key(std::string_view stored_key);
// The key that the journal knows, of a reference or of any other entry.
std::string_view plain_key(std::string_view stored_key);

std::string encode_reference(const Reference& reference);
std::optional<Reference> decode_reference(std::string_view bytes);

// Follows references into the logs that the folder has now, be they in use or kept. It is for one
// thread, and fastest if they are read in order.
class LoggedValues {
 public:
  LoggedValues(rocksdb::Env& env, std::string folder);

  // Keeps every log readable, even if a server then removes it.
  rocksdb::Status hold_open();
  // A Corruption names the file and the position.
  rocksdb::Status read(std::string_view encoded_reference, std::string& value);
  // Where the record begins, going by the logs' lengths alone.
  rocksdb::Status locate(const Reference& reference, LogPlace& place);

 private:
  struct Log {
    std::string name;
    std::unique_ptr<rocksdb::RandomAccessFile> file;
  };

  rocksdb::Status open(FileNumber number);
  // Gives fewer than `count` bytes only at the log's end. The view lasts until the next call.
  rocksdb::Status fetch(LogPlace place, std::size_t count, std::string_view& bytes);
  rocksdb::Status missing(const Reference& reference) const;

  rocksdb::Env& env_;
  std::string folder_;
  std::map<FileNumber, Log> logs_;
  bool holds_all_ = false;
  LogPlace window_place_;
  std::string window_;
};

}  // namespace mayfly::aof
