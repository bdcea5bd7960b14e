#include "persistence/rdb/value_writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "persistence/rdb/output.h"

namespace mayfly::rdb {
namespace {

// Fields' deadlines count from a base that precedes them, with 1 for the base itself and 0 for
// none. The earliest is not known until the last field has gone by, so the base is the first
// instant.
constexpr std::int64_t kFieldDeadlineBase = 1;

std::uint64_t encode_field_deadline(Deadline deadline) {
  if (!deadline.is_set()) return 0;
  return static_cast<std::uint64_t>(std::max(deadline.ms(), kFieldDeadlineBase) -
                                    kFieldDeadlineBase + 1);
}

bool is_stream(TypeCode code) {
  return code == TypeCode::stream || code == TypeCode::extended_stream;
}

}  // namespace

TypeCode type_code_of(const RecordHeader& header, Dialect dialect) {
  switch (header.type) {
    case ValueType::string:
      return TypeCode::string;
    case ValueType::list:
      return TypeCode::list;
    case ValueType::set:
      return TypeCode::set;
    case ValueType::zset:
      return TypeCode::zset;
    case ValueType::stream:
      return header.has_stream_extras ? TypeCode::extended_stream : TypeCode::stream;
    case ValueType::hash:
      break;
  }
  if (!header.has_field_deadlines) return TypeCode::hash;
  return dialect == Dialect::valkey ? TypeCode::valkey_hash_with_deadlines
                                    : TypeCode::hash_with_deadlines;
}

unsigned version_with(TypeCode code) {
  if (code == TypeCode::stream) return kStreamsVersion;
  if (code == TypeCode::extended_stream) return kExtendedStreamsVersion;
  return code == TypeCode::hash_with_deadlines ? kFieldDeadlinesVersion : kPlainVersion;
}

void ValueWriter::begin(const RecordHeader& header, Dialect dialect) {
  code_ = type_code_of(header, dialect);
  if (is_stream(code_)) return stream_.begin(header.has_stream_extras);
  declared_ = header.size;
  added_ = 0;
  if (code_ == TypeCode::hash_with_deadlines) put_fixed(out_, kFieldDeadlineBase);
  if (declared_ != 0) put_length(out_, declared_);
}

void ValueWriter::add(const Element& element) {
  ByteBuffer& out = declared_ != 0 ? out_ : held_back_;
  switch (code_) {
    case TypeCode::string:
      out.append(element.name);
      added_ += element.name.size();
      return;
    case TypeCode::stream:
    case TypeCode::extended_stream:
      return stream_.add(*element.stream);
    case TypeCode::list:
    case TypeCode::set:
      put_string(out, element.name);
      break;
    case TypeCode::zset:
      put_string(out, element.name);
      put_fixed(out, element.score);
      break;
    case TypeCode::valkey_hash_with_deadlines:
      put_string(out, element.name);
      put_string(out, element.value);
      put_fixed<std::int64_t>(out, element.deadline.is_set()
                                       ? std::max(element.deadline.ms(), kFieldDeadlineBase)
                                       : -1);
      break;
    case TypeCode::hash_with_deadlines:
      put_length(out, encode_field_deadline(element.deadline));
      [[fallthrough]];
    case TypeCode::hash:
      put_string(out, element.name);
      put_string(out, element.value);
      break;
  }
  ++added_;
}

Status ValueWriter::end() {
  if (is_stream(code_)) return {};  // Its parts have given their own counts.
  if (declared_ == 0) {
    put_length(out_, added_);
    out_.append(held_back_.view());
    held_back_.clear();
  } else if (declared_ != added_) {
    return Error{fmt::format("a value's size was given as {}, but is {}", declared_, added_)};
  }
  return {};
}

}  // namespace mayfly::rdb
