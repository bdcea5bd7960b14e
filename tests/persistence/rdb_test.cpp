#include <cmath>

#include "persistence/rdb/payload.h"
#include "persistence/rdb/reader.h"
#include "persistence/rdb/writer.h"
#include "tests/persistence/support.h"
#include "tests/support/fixtures.h"

namespace mayfly {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

const RdbMetadata kMetadata{.saved_at = UnixTime{1'800'000'000'123ms},
                            .stream = ReplicationState{.id = std::string(40, 'a'),
                                                       .previous_id = std::string(40, 'b'),
                                                       .previous_end = Offset{70},
                                                       .offset = Offset{5'000'000'000},
                                                       .term = Term{4},
                                                       .db = 3},
                            .writer_name = "mayfly",
                            .writer_version = "0.1.0"};

void put(RecordSink& sink, RecordHeader header, const std::vector<Element>& elements) {
  header.size = header.type == ValueType::string ? elements[0].name.size() : elements.size();
  sink.begin(header);
  for (const Element& element : elements) sink.add(element);
  ASSERT_OK(sink.end());
}

void put_samples(RecordSink& sink) {
  const Deadline deadline = Deadline::at_ms(4'000'000'000'000);
  sink.expect_keys(0, 3);
  put(sink, {.key = "s", .deadline = deadline, .history = {.idle_seconds = 70'000}}, {{"text"}});
  put(sink, {.key = "", .history = {.frequency = 200}}, {{""}});
  put(sink, {.key = "l", .type = ValueType::list}, {{"b"}, {std::string(64, 'x')}, {"a"}});
  put(sink, {.db = 2, .key = "set", .type = ValueType::set}, {{"1"}, {"m"}});
  put(sink, {.db = 2, .key = "z", .type = ValueType::zset},
      {{.name = "low", .score = -INFINITY}, {.name = "m", .score = 0.1}});
  put(sink, {.db = 15, .key = "h", .type = ValueType::hash, .deadline = deadline}, {{"f", "v"}});
}

std::string sealed(std::string_view bytes) {
  Checksum checksum;
  checksum.add(bytes);
  return std::string{bytes} + checksum.trailer();
}

std::string file_with(std::string_view entries, std::string_view signature = "REDIS0009") {
  return sealed(std::string{signature} + std::string{entries} + "\xff");
}

class Rdb : public testing::Test {
 protected:
  std::string finish() {
    writer.finish();
    return sealed(out.view());
  }

  Status read(std::string_view file, RdbReaderOptions options = {}) {
    RdbReader reader{transcript, std::move(options)};
    (void)reader.feed(file);
    metadata = reader.metadata();
    return reader.finish();
  }

  ByteBuffer out;
  RdbWriter writer{out};
  Transcript transcript;
  RdbMetadata metadata;
};

TEST(Checksum, IsCrc64JonesInAnyPieces) {
  Checksum checksum;
  for (const std::string_view piece : {"1234", "", "56789"}) checksum.add(piece);
  EXPECT_EQ(checksum.trailer(), "\xca\xd9\xb8\xc4\x14\xd9\xc6\xe9");
}

TEST_F(Rdb, WritesTheCommittedFormat) {
  writer.header(kMetadata);
  put_samples(writer);
  EXPECT_EQ(finish(), read_fixture("rdb/mayfly-0.1.rdb"));
}

TEST_F(Rdb, ReadsBackRecordsAndMetadataSplitAnywhere) {
  writer.header(kMetadata);
  put_samples(writer);
  const std::string file = finish();
  Transcript expected;
  put_samples(expected);

  for (std::size_t at = 0; at <= file.size(); ++at) {
    Transcript found;
    RdbReader reader{found};
    ASSERT_OK(reader.feed(file.substr(0, at)));
    ASSERT_OK(reader.feed(file.substr(at)));
    ASSERT_OK(reader.finish());
    ASSERT_EQ(found.records, expected.records);
    EXPECT_EQ(found.histories["0/s"].idle_seconds, 70'000U);
    EXPECT_EQ(found.histories["0/"].frequency, 200);
    EXPECT_EQ(found.histories["0/"].idle_seconds, std::nullopt);
    EXPECT_EQ(reader.position(), file.size());
    EXPECT_EQ(reader.metadata().stream, kMetadata.stream);
    EXPECT_EQ(reader.metadata().saved_at, kMetadata.saved_at);
    EXPECT_EQ(reader.metadata().writer_name, "mayfly");
  }
}

TEST_F(Rdb, FunctionsRaiseTheVersionTo10) {
  writer.header({.functions = {"one", "two"}});
  ASSERT_OK(read(finish()));
  EXPECT_EQ(metadata.format_version, 10U);
  EXPECT_THAT(metadata.functions, ElementsAre("one", "two"));
  EXPECT_EQ(metadata.stream, std::nullopt);
}

TEST_F(Rdb, FieldDeadlinesRaiseTheVersionTo12) {
  writer.header({.has_field_deadlines = true});
  put(writer, {.key = "h", .type = ValueType::hash, .has_field_deadlines = true},
      {{"a", "1", 0, Deadline::at_ms(4'000'000'000'000)}, {"b", "2"}});
  ASSERT_OK(read(finish()));
  EXPECT_EQ(metadata.format_version, 12U);
  EXPECT_EQ(transcript.records["0/h"], "hash a=1@4000000000000 b=2");
}

TEST_F(Rdb, ADisownedStreamIsDropped) {
  writer.header(kMetadata);
  put_samples(writer);
  writer.disown_stream();
  ASSERT_OK(read(finish()));
  EXPECT_EQ(metadata.stream, std::nullopt);
}

TEST_F(Rdb, TwoWritersCanInterleaveRecords) {
  RdbWriter other{out};
  writer.header({});
  put(writer, {.db = 1, .key = "a"}, {{"1"}});
  put(other, {.db = 2, .key = "b"}, {{"2"}});
  writer.forget_db();
  put(writer, {.db = 1, .key = "c"}, {{"3"}});
  ASSERT_OK(read(finish()));
  EXPECT_THAT(transcript.records, ElementsAre(Pair("1/a", "string 1"), Pair("1/c", "string 3"),
                                              Pair("2/b", "string 2")));
}

TEST_F(Rdb, TheWriterReportsAWrongSize) {
  writer.begin({.key = "l", .type = ValueType::list, .size = 2});
  writer.add({"only"});
  EXPECT_ERROR(writer.end(), "given as 2, but is 1");
}

TEST_F(Rdb, ALongStringIsPassedOnInPieces) {
  writer.header({});
  put(writer, {.key = "long"}, {{std::string(100'000, 'x')}});
  const std::string file = finish();
  RdbReader reader{transcript};
  for (std::size_t at = 0; at < file.size(); at += 500)
    ASSERT_OK(reader.feed(file.substr(at, 500)));
  ASSERT_OK(reader.finish());
  EXPECT_EQ(transcript.records["0/long"], "string x*100000");
  EXPECT_EQ(transcript.longest_piece, 500U);
}

TEST_F(Rdb, DeclaredSizesAreNotBelieved) {
  const std::string huge = "\x81\x7f\xff\xff\xff\xff\xff\xff\xff";
  EXPECT_ERROR(read(file_with("\0\1k"s + huge)), "truncated at byte 30, in key 'k'");
  EXPECT_ERROR(read(file_with("\1\1k" + huge + huge)),
               "the limit is 4 GB (at byte 21, in key 'k')");
  EXPECT_ERROR(read(file_with("\0\1k\xc3\2"s + huge + "\0x"s)), "compressed string is damaged");
  EXPECT_ERROR(read(file_with("\0\1k\xc3\2\x80\xff\xff\xff\xff\0x"s)), "compressed string is");
}

TEST_F(Rdb, RefusesWhatIsNotOneKnownSnapshot) {
  EXPECT_ERROR(read("*1\r\n$4\r\nPING\r\n"), "not an RDB file");
  EXPECT_ERROR(read(file_with("") + "x"), "more after the end of the snapshot (at byte 18)");
  EXPECT_ERROR(read(file_with("\x63\1k"), {.skip_unsupported = [](const auto&) {}}),
               "key 'k' in database 0 has type unknown (99), which mayfly cannot hold or skip");
}

TEST_F(Rdb, TriesANewerVersionAndStopsAtTheFirstThingThatItDoesNotKnow) {
  ASSERT_OK(read(file_with("\0\1k\1v"s, "REDIS0015")));
  ASSERT_OK(read(file_with("\x16\1h\1\1f\1v\5\0\0\0\0\0\0\0"s, "VALKEY081")));
  EXPECT_THAT(transcript.records, ElementsAre(Pair("0/h", "hash f=v@5"), Pair("0/k", "string v")));
  EXPECT_ERROR(read(file_with("\x1f\1k", "REDIS0015")),
               "key 'k' in database 0 has type unknown (31), which mayfly cannot hold (at byte 9); "
               "RDB version 15 is newer");
  EXPECT_ERROR(read(file_with("\xf2", "REDIS0015")), "opcode 242 is not one that mayfly knows");
  ASSERT_OK(read_payload(sealed("\0\1w\x0f\0"s), {.key = "restored"}, transcript));
  EXPECT_EQ(transcript.records["0/restored"], "string w");
}

TEST_F(Rdb, ReadsVersionsThatHaveZipmapsAndNoChecksum) {
  const std::string zipmap = "\2\1a\1\2x--\1b\xfe\3\0\0\0\0yyz\xff"s;
  ASSERT_OK(read("REDIS0002\xfe\0\x09\1h\x14"s + zipmap + "\xff"));
  EXPECT_THAT(transcript.records, ElementsAre(Pair("0/h", "hash a=x b=yyz")));
  EXPECT_ERROR(read("REDIS0002\x09\1h\4\1\1a\xff\xff"), "damaged");
}

TEST_F(Rdb, MayEndWithTheMarkOfADisklessSync) {
  const std::string file = file_with("\0\1k\1v"s);
  const std::string mark(40, 'c');
  ASSERT_OK(read(file + mark));
  EXPECT_ERROR(read(file + mark + "c"), "more after the end");
  EXPECT_ERROR(read(file + std::string(40, 'x')), "more after the end");
  EXPECT_ERROR(read(file.substr(0, file.size() - 1) + "?" + mark), "checksum");
}

TEST_F(Rdb, PassesOverTheDataOfAModuleThatHoldsNoKeys) {
  ASSERT_OK(read(file_with("\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03\2\2\5\2hi\0\0\1k\1v"s)));
  EXPECT_THAT(metadata.skipped_modules, ElementsAre("module ReJSON-RL"));
  EXPECT_THAT(transcript.records, ElementsAre(Pair("0/k", "string v")));
}

TEST_F(Rdb, RejectsScoresThatAreNotNumbers) {
  EXPECT_ERROR(read(file_with("\5\1z\1\1m\0\0\0\0\0\0\xf8\x7f"s)), "not a number");
  EXPECT_ERROR(read(file_with("\3\1z\1\1m\xfd")), "not a number");
  EXPECT_ERROR(read(file_with("\x11\1z\x0f\x0f\0\0\0\2\0\x81m\2\x83nan\4\xff"s)), "not a number");
  EXPECT_THAT(transcript.records, IsEmpty());
}

TEST_F(Rdb, SkipsEmptyCollectionsWithTheirDeadlines) {
  const std::string deadline = "\xfc\1\0\0\0\0\0\0\0"s;
  const std::string empty_listpack = "\7\7\0\0\0\0\0\xff"s;
  ASSERT_OK(read(file_with("\x12\1l\1\2" + empty_listpack + deadline + "\2\1s\0\0\1k\1v"s)));
  EXPECT_THAT(transcript.records, ElementsAre(Pair("0/k", "string v")));
}

TEST_F(Rdb, PassesOverClusterOpcodesAndReadsOldOnes) {
  ASSERT_OK(read(
      file_with("\xf3\3job\1\2\3\xf4\1\2\3\xfd\2\0\0\0\3\1z\2\1a\3"s + "1.5\1b\xfe", "VALKEY080")));
  EXPECT_THAT(transcript.records, ElementsAre(Pair("0/z", "zset@2000 a=1.5 b=inf")));
}

TEST_F(Rdb, NamesAndSkipsTheDataOfModules) {
  const std::string id = "\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03";
  const std::string values = "\2\2\5\2hi\3\0\0\0\0\4\0\0\0\0\0\0\0\0\0"s;
  const std::string file = file_with("\7\3doc" + id + values + "\xf7" + id + values + "\0\1k\1v"s);
  EXPECT_ERROR(read(file), "key 'doc' in database 0 has type module ReJSON-RL");

  std::vector<std::string> skipped;
  ASSERT_OK(read(file, {.skip_unsupported = [&](const UnsupportedRecord& record) {
                   skipped.emplace_back(record.key);
                 }}));
  EXPECT_THAT(skipped, ElementsAre("doc"));
  EXPECT_THAT(transcript.records, ElementsAre(Pair("0/k", "string v")));
}

TEST_F(Rdb, TheSinksErrorStopsTheReader) {
  transcript.refusal = Error{"a member is repeated"};
  EXPECT_ERROR(read(file_with("\2\2s\n\2\1a\1a\0\1k\1v"s)),
               "repeated (at byte 16, in key 's\\x0a')");
  EXPECT_EQ(transcript.records.size(), 1U);
}

TEST(Payload, CarriesAValueToAnotherKey) {
  PayloadWriter writer;
  put(writer, {.key = "earlier"}, {{"value"}});
  put(writer, {.key = "from", .type = ValueType::hash}, {{"f", "v"}});
  EXPECT_EQ(writer.payload(), sealed("\4\1\1f\1v\x09\0"s));

  Transcript transcript;
  ASSERT_OK(read_payload(writer.payload(), {.db = 1, .key = "to", .deadline = Deadline::at_ms(5)},
                         transcript));
  EXPECT_THAT(transcript.records, ElementsAre(Pair("1/to", "hash@5 f=v")));
}

TEST(Payload, ABadOneEndsNoRecord) {
  Transcript transcript;
  const auto restore = [&](const std::string& bytes) {
    return read_payload(bytes, {}, transcript);
  };
  const std::string list = "\1\2\1a\1b";
  const std::string version = "\x09\0"s;
  for (std::size_t size = 0; size < list.size(); ++size) {
    EXPECT_ERROR(restore(sealed(list.substr(0, size) + version)), "Bad data format");
  }
  EXPECT_ERROR(restore(sealed(list + "x" + version)), "more after the value (at byte 6)");
  EXPECT_ERROR(restore(sealed("\1\0"s + version)), "empty");
  EXPECT_ERROR(restore(sealed("\x1c\0"s + version)), "cannot hold type array");
  EXPECT_ERROR(restore(list + version + Checksum{}.trailer()), "version or checksum");
  EXPECT_ERROR(restore("short"), "version or checksum");
  EXPECT_THAT(transcript.records, IsEmpty());
}

}  // namespace
}  // namespace mayfly
