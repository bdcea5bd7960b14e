// The files of real servers, as tests/fixtures/rdb/make had them written.

#include "persistence/rdb/reader.h"
#include "persistence/rdb/writer.h"
#include "store/record_digests.h"
#include "tests/persistence/support.h"
#include "tests/support/fixtures.h"

namespace mayfly {
namespace {

using namespace std::string_literals;

struct Peer {
  std::string name;
  std::string version;
  unsigned format;
  bool has_functions = true;
  bool has_field_deadlines = true;
  bool has_arrays = false;
};

void PrintTo(const Peer& peer, std::ostream* out) { *out << peer.name << peer.version; }

class RdbOfPeer : public testing::TestWithParam<Peer> {
 protected:
  Status read(RecordSink& sink, std::string_view bytes, std::size_t piece = SIZE_MAX) {
    skipped.clear();
    RdbReader reader{sink, {.skip_unsupported = [&](const UnsupportedRecord& record) {
                       skipped.push_back(std::string{record.key} + " " + std::string{record.type});
                     }}};
    for (; !bytes.empty(); bytes.remove_prefix(std::min(piece, bytes.size()))) {
      if (!reader.feed(bytes.substr(0, piece))) break;
    }
    metadata = reader.metadata();
    return reader.finish();
  }

  std::map<std::string, std::string> expected() const {
    const bool timed = peer.has_field_deadlines;
    return {
        {"0/plain", "string@4000000000123 a\0b"s},
        {"0/empty", "string "},
        {"0/int8", "string -5"},
        {"0/int16", "string -300"},
        {"0/int32", "string 70000"},
        {"0/int64", "string 5000000000"},
        {"0/k*40", "string z*9000"},
        {"0/numbers",
         "list 0 12 13 -1 127 128 -4096 4095 -4097 32768 -8388608 8388608 -2147483649 "
         "9223372036854775807"},
        {"0/sizes", "list  a*64 b*300 c*4096 d*16378 e*16384 end"},
        {"0/intset16", "set -2 1"},
        {"0/intset32", "set -70000 1"},
        {"0/intset64", "set -5000000000 1"},
        {"0/small-set", "set 1 a"},
        {"0/large-set", "set 5 a b c d"},
        {"0/small-zset", "zset 7=3 high=inf low=-inf mid=1.5"},
        {"0/large-zset", "zset a=-inf b=0.1 c=2 d=1e+100 e=inf"},
        {"0/small-hash", "hash 2=b a=1"},
        {"0/large-hash", "hash a=1 b=2 c=3 d=4 e=v*70"},
        {"3/nodes", "list a b c d p*9000 f"},
        {"5/small", timed ? "hash a=1@4000000000001 b=2" : "hash a=1 b=2"},
        {"5/large", timed ? "hash a=1 b=2@4000000000002 c=3 d=4@4000000000900 e=5"
                          : "hash a=1 b=2 c=3 d=4 e=5"},
        {"7/events", peer.has_arrays ? "stream@4000000000000 1-1:f,v 2-1:f,w *:f,x busy@* reader "
                                       "owns:2-1 owns:* released:1-1 idle@0-0 sent:first"
                                     : "stream@4000000000000 1-1:f,v 2-1:f,w busy@2-1 reader "
                                       "owns:1-1 owns:2-1 idle@0-0"},
        {"9/last", "string key"},
    };
  }

  const Peer& peer = GetParam();
  const std::string file = read_fixture("rdb/" + peer.name + "-" + peer.version + ".rdb");
  std::vector<std::string> skipped;
  RdbMetadata metadata;
};

TEST_P(RdbOfPeer, IsReadInEveryEncodingHoweverItIsSplit) {
  std::vector<std::string> unsupported;
  if (peer.has_arrays) unsupported.emplace_back("array array");
  for (const std::size_t piece : {1U, 2U, 3U, 7U, 64U, 1000U, 1U << 20}) {
    Transcript transcript;
    ASSERT_OK(read(transcript, file, piece)) << piece;
    EXPECT_EQ(transcript.records, expected());
    EXPECT_THAT(skipped, testing::UnorderedElementsAreArray(unsupported));
    EXPECT_EQ(metadata.functions.size(), peer.has_functions ? 1U : 0U);
  }
  EXPECT_EQ(metadata.writer_name, peer.name);
  EXPECT_THAT(metadata.writer_version, testing::StartsWith(peer.version));
  EXPECT_EQ(metadata.format_version, peer.format);
  EXPECT_EQ(metadata.has_field_deadlines, peer.has_field_deadlines);
  EXPECT_GT(metadata.saved_at, UnixTime{1'700'000'000s});
}

// Nodes of different versions compare digests, so that of this file must never change.
TEST(RdbWithStreams, KeepsItsMeaningAndItsBytes) {
  const std::string file = read_fixture("rdb/mayfly-streams.rdb");
  const auto read_into = [&](RecordSink& sink) {
    RdbReader reader{sink};
    EXPECT_TRUE(reader.feed(file) && reader.finish());
  };
  Transcript transcript;
  read_into(transcript);
  EXPECT_EQ(transcript.records["0/empty"], "stream g@0-0");
  EXPECT_EQ(transcript.records["0/plain"],
            "stream 1-2:f,-5000 300-0:g,w,h,x g@1-2 c owns:1-1 owns:1-2");
  EXPECT_EQ(transcript.records["0/extended"],
            "stream 1-2:f,-5000 300-0:g,w,h,x g@1-2 c owns:1-1 released:1-2 sent:m");

  DatabaseDigests digests;
  RecordDigester digester{digests};
  read_into(digester);
  EXPECT_EQ(digests[0].sum, 0x04763d00a44a670dU);

  ByteBuffer copy;
  RdbWriter writer{copy};
  read_into(writer);
  EXPECT_NE(file.find(copy.view()), std::string::npos);
}

TEST(RdbWithAnArray, IsRefusedByDefaultWithTheKeyNamed) {
  const std::string file = read_fixture("rdb/redis-8.8.rdb");
  Transcript transcript;
  EXPECT_THAT(verdict(RdbReader{transcript}.feed(file)),
              testing::HasSubstr("key 'array' in database 7 has type array"));
}

TEST_P(RdbOfPeer, CanBePipedStraightIntoAWriter) {
  ByteBuffer copy;
  RdbWriter writer{copy};
  writer.header({.has_field_deadlines = true});
  ASSERT_OK(read(writer, file, 100));
  writer.finish();
  copy.append(Checksum{}.trailer());

  Transcript transcript;
  ASSERT_OK(read(transcript, copy.view()));
  EXPECT_EQ(transcript.records, expected());
}

TEST_P(RdbOfPeer, GivesAnErrorForEveryTruncationAndEveryChangedByte) {
  ByteBuffer ignored;
  RdbWriter sink{ignored};
  for (std::size_t at = 0; at < file.size(); ++at) {
    ASSERT_THAT(verdict(read(sink, file.substr(0, at))), testing::HasSubstr("truncated at byte"));
    for (const int bits : {0x01, 0xff}) {
      std::string damaged = file;
      damaged[at] = static_cast<char>(damaged[at] ^ bits);
      ASSERT_THAT(verdict(read(sink, damaged)), testing::HasSubstr("at byte")) << at;
      ignored.truncate(0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RdbOfPeer,
                         testing::Values(Peer{"redis", "6.2", 9, false, false},
                                         Peer{"redis", "7.0", 10, true, false},
                                         Peer{"redis", "7.4", 12},
                                         Peer{"redis", "8.8", 14, true, true, true},
                                         Peer{"valkey", "9.1", 80}));

}  // namespace
}  // namespace mayfly
