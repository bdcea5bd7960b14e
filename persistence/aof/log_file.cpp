#include "persistence/aof/log_file.h"

#include <fmt/core.h>

#include <bit>

#include "persistence/aof/log_checksum.h"
#include "persistence/rdb/input.h"

namespace mayfly::aof {
namespace {

// A file is a series of blocks, and a record is split into fragments that each lie within one. A
// fragment's header has a checksum (4 bytes), a length (2) and a type (1).
constexpr std::size_t kBlockSize = std::size_t{32} << 10;
constexpr std::size_t kHeaderSize = 7;
enum class FragmentType : std::uint8_t { full = 1, first, middle, last };

// A record of a .log file is a batch: a header, and then items that each begin with a tag.
constexpr std::size_t kBatchHeaderSize = 12;
constexpr std::uint8_t kLogDataTag = 3;
constexpr std::uint8_t kStampVersion = 1;
constexpr std::size_t kStampSize = 1 + sizeof(WriteStamp);

constexpr std::string_view kUnfinished = "an unfinished record";

struct Fragment {
  std::string_view fault;  // The rest counts only if this is empty.
  bool begins = false;
  bool ends = false;
  std::string_view bytes;
};

// CRC-32C, masked as RocksDB stores it.
std::uint32_t checksum_of(std::string_view bytes) {
  const std::uint32_t crc = rocksdb::crc32c::Extend(0, bytes.data(), bytes.size());
  return std::rotr(crc, 15) + 0xa282ead8U;
}

Fragment parse_fragment(std::string_view rest, std::size_t room_in_block) {
  using enum FragmentType;
  if (rest.size() < kHeaderSize) return {.fault = kUnfinished};
  rdb::Input header{rest};
  const auto checksum = header.fixed<std::uint32_t>();
  const std::size_t length = header.fixed<std::uint16_t>();
  const auto type = header.fixed<FragmentType>();
  if (type < full || type > last || kHeaderSize + length > room_in_block) {
    return {.fault = "a bad record header"};
  }
  if (length > header.left()) return {.fault = kUnfinished};
  if (checksum != checksum_of(rest.substr(kHeaderSize - 1, length + 1))) {
    return {.fault = "a checksum mismatch"};
  }
  return {.begins = type == full || type == first,
          .ends = type == full || type == last,
          .bytes = header.take(length)};
}

}  // namespace

std::string describe(std::string_view file_name, const LogFault& fault) {
  return fmt::format("{} has {} at byte {}", file_name, fault.what, fault.position);
}

std::optional<std::string_view> LogReader::next() {
  bool in_record = false;
  while (position_ < start_ + bytes_.size()) {
    const std::size_t room = kBlockSize - position_ % kBlockSize;
    if (room < kHeaderSize) {
      position_ += room;
      continue;
    }
    const std::string_view rest = bytes_.substr(position_ - start_);
    const Fragment fragment = parse_fragment(rest, room);
    if (!fragment.fault.empty()) {
      if (!fault_) {
        note_fault(fragment.fault,
                   fragment.fault == kUnfinished || rest.find_first_not_of('\0') == rest.npos);
      }
      // The length cannot be trusted, so the next fragment could begin at any byte.
      in_record = false;
      ++position_;
      continue;
    }

    if (fault_) fault_->torn = false;
    if (fragment.begins == in_record) note_fault("a record with a part missing", false);
    position_ += kHeaderSize + fragment.bytes.size();
    if (fragment.begins) joined_.clear();
    in_record |= fragment.begins;
    if (!in_record) continue;
    joined_ += fragment.bytes;
    if (fragment.ends) {
      end_of_record_ = position_;
      return joined_;
    }
  }
  if (in_record) note_fault(kUnfinished, true);
  return std::nullopt;
}

void LogReader::note_fault(std::string_view what, bool torn) {
  if (!fault_) fault_ = LogFault{position_, end_of_record_, what, torn};
}

std::string encode_stamp(const WriteStamp& stamp) {
  std::string bytes(1, static_cast<char>(kStampVersion));
  return bytes.append(reinterpret_cast<const char*>(&stamp), sizeof stamp);
}

std::optional<WriteStamp> stamp_of(std::string_view record) {
  rdb::Input input{record};
  input.take(kBatchHeaderSize);
  if (input.byte() != kLogDataTag || input.byte() != kStampSize || input.byte() != kStampVersion) {
    return std::nullopt;
  }
  const auto stamp = input.fixed<WriteStamp>();
  return input.ok() ? std::optional{stamp} : std::nullopt;
}

}  // namespace mayfly::aof
