#include "persistence/aof/logged_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "persistence/aof/format.h"
#include "persistence/aof/log_file.h"
#include "persistence/rdb/input.h"
#include "persistence/rdb/output.h"

namespace mayfly::aof {
namespace {

using RocksStatus = rocksdb::Status;

constexpr char kReferenceMark = 'r';
constexpr std::size_t kLeastWindow = std::size_t{256} << 10;

}  // namespace

std::string reference_key(std::string_view key) { return std::string{key} + kReferenceMark; }

bool is_reference_key(std::string_view stored_key) {
  return stored_key.size() == kNumberedKeySize + 1 && stored_key.back() == kReferenceMark;
}

std::string_view plain_key(std::string_view stored_key) {
  return is_reference_key(stored_key) ? stored_key.substr(0, kNumberedKeySize) : stored_key;
}

std::string encode_reference(const Reference& reference) {
  char numbers[4 * rdb::kMaxLengthSize];
  char* end = numbers;
  for (const std::uint64_t number :
       {reference.after.log, reference.after.position, reference.write, reference.size}) {
    end = rdb::encode_length(end, number);
  }
  return std::string{numbers, end}.append(reference.head);
}

std::optional<Reference> decode_reference(std::string_view bytes) {
  rdb::Input input{bytes};
  Reference reference{
      .after = {input.length(), input.length()}, .write = input.length(), .size = input.length()};
  reference.head = input.take(input.left());
  return input.ok() ? std::optional{reference} : std::nullopt;
}

LoggedValues::LoggedValues(rocksdb::Env& env, std::string folder)
    : env_{env}, folder_{std::move(folder)} {
  // A log that is renamed during one listing can be absent from it, but not from both.
  for (int pass = 0; pass < 2; ++pass) {
    const auto names = list_files(env_, folder_);
    for (const FileKind kind : {FileKind::log, FileKind::kept_log}) {
      for (const FileNumber log : file_numbers(kind, names)) logs_[log].name = file_name(kind, log);
    }
  }
}

RocksStatus LoggedValues::hold_open() {
  holds_all_ = true;
  for (const auto& [number, log] : logs_) {
    if (RocksStatus opened = open(number); !opened.ok()) return opened;
  }
  return RocksStatus::OK();
}

RocksStatus LoggedValues::read(std::string_view encoded_reference, std::string& value) {
  const auto reference = decode_reference(encoded_reference);
  if (!reference) return RocksStatus::Corruption("a reference to a log cannot be read");
  LogPlace place;
  if (RocksStatus located = locate(*reference, place); !located.ok()) return located;

  // The record is a little longer than the body, or much longer if it has a manifest too.
  for (std::size_t count = reference->size + reference->size / 1024 + 256;; count *= 2) {
    std::string_view bytes;
    if (RocksStatus fetched = fetch(place, count, bytes); !fetched.ok()) return fetched;
    LogReader reader{bytes, place.position};
    const auto record = reader.next();
    const auto& fault = reader.fault();
    if ((fault || !record) && bytes.size() == count) continue;
    if (fault) return RocksStatus::Corruption(describe(logs_[place.log].name, *fault));

    const auto stamp = record ? stamp_of(*record) : std::nullopt;
    if (!stamp || stamp->number != reference->write || record->size() < reference->size) {
      return missing(*reference);
    }
    value.assign(reference->head).append(record->substr(record->size() - reference->size));
    return RocksStatus::OK();
  }
}

RocksStatus LoggedValues::locate(const Reference& reference, LogPlace& place) {
  for (auto log = logs_.lower_bound(reference.after.log); log != logs_.end(); ++log) {
    place = log->first == reference.after.log ? reference.after : LogPlace{log->first, 0};
    std::string_view first_byte;
    const RocksStatus fetched = fetch(place, 1, first_byte);
    if (!fetched.ok() || !first_byte.empty()) return fetched;
  }
  return missing(reference);
}

// The two names are tried in the order in which a log has them. One that has neither was empty, or
// is no longer needed, and reads as empty.
RocksStatus LoggedValues::open(FileNumber number) {
  Log& log = logs_[number];
  if (log.file) return RocksStatus::OK();
  if (const auto last = logs_.find(window_place_.log); !holds_all_ && last != logs_.end()) {
    last->second.file.reset();
  }
  for (const FileKind kind : {FileKind::log, FileKind::kept_log}) {
    log.name = file_name(kind, number);
    const RocksStatus opened = env_.NewRandomAccessFile(folder_ + "/" + log.name, &log.file, {});
    if (!opened.IsPathNotFound()) return opened;
  }
  return RocksStatus::OK();
}

RocksStatus LoggedValues::fetch(LogPlace place, std::size_t count, std::string_view& bytes) {
  const bool in_window = place.log == window_place_.log &&
                         place.position >= window_place_.position &&
                         place.position + count <= window_place_.position + window_.size();
  if (!in_window) {
    RocksStatus status = open(place.log);
    const auto& file = logs_[place.log].file;
    window_place_ = place;
    window_.resize(std::max(count, kLeastWindow));
    rocksdb::Slice got;
    if (status.ok() && file)
      status = file->Read(place.position, window_.size(), &got, window_.data());
    window_.resize(status.ok() ? got.size() : 0);
    if (!status.ok()) return status;
  }
  bytes = std::string_view{window_}.substr(place.position - window_place_.position, count);
  return RocksStatus::OK();
}

RocksStatus LoggedValues::missing(const Reference& reference) const {
  const auto [number, position] = reference.after;
  const auto log = logs_.find(number);
  return RocksStatus::Corruption(
      log == logs_.end()
          ? fmt::format("its {} file is missing", file_name(FileKind::kept_log, number))
          : fmt::format("the write that follows byte {} of {} is missing", position,
                        log->second.name));
}

}  // namespace mayfly::aof
