#include "persistence/rdb/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "common/text.h"

namespace mayfly {

using namespace rdb;

namespace {

constexpr std::uint8_t kModuleTypeCode = 7;
// Types are numbered from 0 up, and opcodes from 255 down.
constexpr std::uint8_t kLowestPossibleOpcode = 128;
constexpr std::size_t kEndMarkSize = 40;
constexpr std::size_t kMostModulesNamed = 16;
constexpr std::string_view kTrailingBytes = "there is more after the end of the snapshot";

std::optional<unsigned> version_in(std::string_view signature) {
  for (const std::string_view magic : {"REDIS", "VALKEY"}) {
    if (!signature.starts_with(magic)) continue;
    unsigned version = 0;
    const char* end = signature.data() + signature.size();
    if (std::from_chars(signature.data() + magic.size(), end, version).ptr == end) return version;
  }
  return std::nullopt;
}

}  // namespace

Status RdbReader::feed(std::string_view bytes) {
  std::string_view rest = bytes;
  // Only as much is copied as the straddling step asks for; the others are parsed in place.
  while (status_ && !partial_.empty() && !rest.empty()) {
    const std::string_view part = rest.substr(0, wanted_ - partial_.size());
    partial_.append(part);
    rest.remove_prefix(part.size());
    if (partial_.size() == wanted_) partial_.consume(parse(partial_.view()));
  }
  if (status_ && !rest.empty()) {
    rest.remove_prefix(parse(rest));
    if (status_) partial_.append(rest);
  }
  if (status_) verify(bytes, fed_);
  fed_ += bytes.size();
  return status_;
}

Status RdbReader::finish() const {
  if (!status_) return status_;
  if (stage_ >= Stage::end) {
    if (partial_.empty()) return {};
    return Error{fmt::format("{} (at byte {})", kTrailingBytes, parsed_)};
  }
  if (value_.done()) return Error{fmt::format("the snapshot is truncated at byte {}", fed_)};
  return Error{fmt::format("the snapshot is truncated at byte {}, in key '{}'", fed_,
                           printable(value_.key()))};
}

std::optional<std::uint64_t> RdbReader::size() const {
  if (stage_ < Stage::end) return std::nullopt;
  return checksum_start_ + (metadata_.format_version < kChecksumVersion ? 0 : kChecksumSize);
}

// Parses as many complete steps as `bytes` hold, and returns how many bytes they took.
std::size_t RdbReader::parse(std::string_view bytes) {
  Input input{bytes};
  std::size_t taken = 0;
  while (input.left() > 0) {
    step(input);
    if (!input.ok()) break;
    parsed_ += input.consumed() - taken;
    taken = input.consumed();
  }
  if (input.wanted() > 0) {
    wanted_ = input.wanted() - taken;
  } else if (!input.ok()) {
    fail(input.fault());
  }
  return taken;
}

void RdbReader::step(Input& input) {
  if (!value_.done()) return value_.step(input);
  if (!skipper_.done()) return skipper_.step(input);
  switch (stage_) {
    case Stage::signature:
      return read_signature(input);
    case Stage::entries:
      return read_entry(input);
    case Stage::checksum:
      stored_checksum_ = input.fixed<std::uint64_t>();
      metadata_.has_checksum = stored_checksum_ != 0;
      if (input.ok()) stage_ = Stage::end;
      return;
    case Stage::end:
      return read_end_mark(input);
    case Stage::after_mark:
      return input.fail(kTrailingBytes);
  }
}

void RdbReader::read_end_mark(Input& input) {
  if (options_.is_preamble) return static_cast<void>(input.take(input.left()));
  const std::string_view mark = input.take(kEndMarkSize);
  if (mark.find_first_not_of("0123456789abcdef") != mark.npos) input.fail(kTrailingBytes);
  if (input.ok()) stage_ = Stage::after_mark;
}

void RdbReader::read_signature(Input& input) {
  const auto version = version_in(input.take(kSignatureSize));
  if (version.value_or(0) == 0) return input.fail("this is not an RDB file");
  metadata_.format_version = *version;
  dialect_ = dialect_of(*version);
  stage_ = Stage::entries;
}

void RdbReader::read_entry(Input& input) {
  const std::uint8_t code = input.byte();
  if (Opcode{code} >= Opcode::slot_import) return read_opcode(input, Opcode{code});
  if (code >= kLowestPossibleOpcode) {
    return input.fail(fmt::format("opcode {} is not one that mayfly knows", code));
  }
  read_key(input, code);
  if (!input.ok()) return;
  next_.deadline = {};
  next_.history = {};
}

void RdbReader::read_opcode(Input& input, Opcode opcode) {
  switch (opcode) {
    case Opcode::deadline_ms:
    case Opcode::deadline_seconds:
    case Opcode::idle:
    case Opcode::frequency:
      return read_key_attribute(input, opcode);
    case Opcode::aux:
      return read_aux(input);
    case Opcode::select_db: {
      const std::uint64_t db = input.length();
      if (db > INT32_MAX) input.fail("a database's number is out of range");
      if (input.ok()) next_.db = static_cast<DbIndex>(db);
      return;
    }
    case Opcode::resize_db: {
      const std::uint64_t count = input.length();
      input.length();
      if (input.ok()) sink_.expect_keys(next_.db, count);
      return;
    }
    case Opcode::function: {
      const std::string_view library = input.text(input.string(), text_);
      if (input.ok()) metadata_.functions.emplace_back(library);
      return;
    }
    case Opcode::prerelease_function:
      return input.fail("a function is in the format of Redis 7.0's release candidates");
    case Opcode::module_data:
      return skip_module_data(input);
    case Opcode::slot_info:
      return skipper_.start("lll");
    case Opcode::slot_import:
      if (dialect_ == Dialect::valkey) return skipper_.start("s[ll]");
      return input.fail("the next key has a module's metadata, which mayfly cannot hold");
    case Opcode::eof:
      checksum_start_ = parsed_ + sizeof opcode;
      stage_ = metadata_.format_version < kChecksumVersion ? Stage::end : Stage::checksum;
      return;
  }
}

// A step that runs out of bytes is repeated, and then overwrites what it set.
void RdbReader::read_key_attribute(Input& input, Opcode opcode) {
  if (opcode == Opcode::idle) {
    next_.history.idle_seconds = input.length();
  } else if (opcode == Opcode::frequency) {
    next_.history.frequency = input.byte();
  } else if (opcode == Opcode::deadline_seconds) {
    next_.deadline = Deadline::at_ms(std::int64_t{input.fixed<std::int32_t>()} * 1000);
  } else {
    next_.deadline = Deadline::at_ms(input.fixed<std::int64_t>());
  }
}

void RdbReader::read_aux(Input& input) {
  const StoredString stored_name = input.string();
  const StoredString stored_value = input.string();
  const std::string_view name = input.text(stored_name, name_);
  const std::string_view value = input.text(stored_value, text_);
  if (input.ok()) aux_.apply(name, value, metadata_);
}

void RdbReader::read_key(Input& input, std::uint8_t code) {
  const Layout* layout = layout_of(code, dialect_);
  if (layout == nullptr) return read_foreign_key(input, code);
  next_.key = input.text(input.string(), name_);
  if (!input.ok()) return;
  value_.start(input, *layout, next_);
  if (!input.fault().empty()) faulty_key_ = next_.key;
  if (layout->has_field_deadlines()) metadata_.has_field_deadlines = true;
  metadata_.stream_format = std::max(metadata_.stream_format, layout->stream_format());
}

void RdbReader::read_foreign_key(Input& input, std::uint8_t code) {
  ForeignType type = foreign_type(code, dialect_);
  const StoredString key = input.string();
  if (code == kModuleTypeCode) type.name = module_type_name(input.length());
  const UnsupportedRecord record{.db = next_.db, .key = input.text(key, name_), .type = type.name};
  if (!input.ok()) return;
  if (options_.skip_unsupported && !type.shape.empty()) {
    options_.skip_unsupported(record);
    return skipper_.start(type.shape);
  }
  input.fail(fmt::format("key '{}' in database {} has type {}, which mayfly cannot {}",
                         printable(record.key), record.db, record.type,
                         options_.skip_unsupported ? "hold or skip" : "hold"));
}

// Some modules write this into every snapshot, even if they were never used.
void RdbReader::skip_module_data(Input& input) {
  const std::string name = module_type_name(input.length());
  if (!input.ok()) return;
  auto& named = metadata_.skipped_modules;
  if (named.size() < kMostModulesNamed && std::ranges::count(named, name) == 0)
    named.push_back(name);
  skipper_.start("m");
}

// `bytes` are one feed's, and lie at `start` in the file.
void RdbReader::verify(std::string_view bytes, std::uint64_t start) {
  if (start < checksum_start_) checksum_.add(bytes.substr(0, checksum_start_ - start));
  if (stage_ < Stage::end || stored_checksum_ == 0) return;
  if (stored_checksum_ == checksum_.value()) return;
  status_ = Error{fmt::format("the snapshot is damaged: the checksum at byte {} does not match",
                              checksum_start_)};
}

void RdbReader::fail(std::string_view fault) {
  if (!value_.done()) faulty_key_ = value_.key();
  const std::string place =
      faulty_key_ ? fmt::format(", in key '{}'", printable(*faulty_key_)) : "";
  const unsigned version = metadata_.format_version;
  const std::string novelty =
      is_known_version(version)
          ? ""
          : fmt::format("; RDB version {} is newer than this mayfly", version);
  status_ = Error{fmt::format("{} (at byte {}{}){}", fault, parsed_, place, novelty)};
}

}  // namespace mayfly
