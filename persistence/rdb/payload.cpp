#include "persistence/rdb/payload.h"

#include <fmt/core.h>

#include "persistence/rdb/checksum.h"
#include "persistence/rdb/output.h"
#include "persistence/rdb/value_reader.h"

namespace mayfly {

using namespace rdb;

namespace {

constexpr std::size_t kFooterSize = sizeof(std::uint16_t) + kChecksumSize;

unsigned version_of(std::string_view payload) {
  return Input{payload.substr(payload.size() - kFooterSize)}.fixed<std::uint16_t>();
}

void put_footer(ByteBuffer& out, std::uint16_t version) {
  put_fixed(out, version);
  Checksum checksum;
  checksum.add(out.view());
  out.append(checksum.trailer());
}

// Withholds the record's end, so that it can wait until the whole payload is known to be sound.
class UnendedRecord final : public RecordSink {
 public:
  explicit UnendedRecord(RecordSink& sink) : sink_{sink} {}
  void begin(const RecordHeader& header) override { sink_.begin(header); }
  void add(const Element& element) override { sink_.add(element); }
  Status end() override { return {}; }

 private:
  RecordSink& sink_;
};

Error bad_data(std::string_view fault, std::size_t position) {
  return Error{fmt::format("Bad data format: {} (at byte {})", fault, position)};
}

}  // namespace

void PayloadWriter::begin(const RecordHeader& header) {
  const TypeCode code = type_code_of(header);
  version_ = static_cast<std::uint16_t>(version_with(code));
  out_.clear();
  put_fixed(out_, code);
  value_.begin(header);
}

Status PayloadWriter::end() {
  if (Status ended = value_.end(); !ended) return ended;
  put_footer(out_, version_);
  return {};
}

Status verify_payload(std::string_view payload) {
  if (payload.size() >= kFooterSize) {
    Checksum checksum;
    checksum.add(payload.substr(0, payload.size() - kChecksumSize));
    if (payload.ends_with(checksum.trailer())) return {};
  }
  return Error{"DUMP payload version or checksum are wrong"};
}

Status read_payload(std::string_view payload, const RecordHeader& header, RecordSink& sink) {
  if (Status verified = verify_payload(payload); !verified) return verified;
  const Dialect dialect = dialect_of(version_of(payload));
  Input input{payload.substr(0, payload.size() - kFooterSize)};

  const std::uint8_t code = input.byte();
  const Layout* layout = layout_of(code, dialect);
  if (layout == nullptr) {
    return bad_data(fmt::format("mayfly cannot hold type {}", foreign_type(code, dialect).name), 0);
  }

  UnendedRecord record{sink};
  ValueReader value{record};
  value.start(input, *layout, header);
  while (input.ok() && !value.done()) value.step(input);
  if (!value.made_record()) input.fail("the collection is empty");
  if (input.left() > 0) input.fail("there is more after the value");
  if (input.wanted() > 0) return bad_data("the value is truncated", input.consumed());
  if (!input.ok()) return bad_data(input.fault(), input.consumed());

  const Status ended = sink.end();
  return ended ? ended : bad_data(ended.error().message, input.consumed());
}

std::string libraries_payload(std::span<const std::string> sources) {
  ByteBuffer out;
  for (const std::string& source : sources) {
    put_fixed(out, Opcode::function);
    put_string(out, source);
  }
  put_footer(out, kFunctionsVersion);
  return std::string{out.view()};
}

Result<std::vector<std::string>> read_libraries_payload(std::string_view payload) {
  if (Status verified = verify_payload(payload); !verified) return verified.error();
  Input input{payload.substr(0, payload.size() - kFooterSize)};
  std::vector<std::string> sources;
  std::string scratch;
  while (input.left() > 0) {
    if (input.fixed<Opcode>() != Opcode::function) return Error{"given type is not a function"};
    sources.emplace_back(input.text(input.string(), scratch));
    if (input.wanted() > 0) return bad_data("the library is truncated", input.consumed());
    if (!input.ok()) return bad_data(input.fault(), input.consumed());
  }
  return sources;
}

}  // namespace mayfly
