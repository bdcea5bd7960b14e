#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "common/resp/reply.h"
#include "common/resp/reply_parser.h"
#include "common/resp/request.h"
#include "common/resp/request_parser.h"

namespace mayfly {
namespace {

using namespace std::string_literals;
using Outcome = RequestParser::Outcome;
using Requests = std::vector<std::vector<std::string>>;

// Feeds the parser as a connection does: the unread bytes, with one more piece each time.
Requests parse_in_pieces(const std::vector<std::string_view>& pieces) {
  RequestParser parser;
  Requests requests;
  std::string unread;
  for (const auto piece : pieces) {
    unread += piece;
    while (true) {
      std::vector<std::string_view> args;
      const auto parsed = parser.parse(unread, args);
      if (!parsed.whole()) {
        EXPECT_EQ(parsed.outcome, Outcome::incomplete) << parser.error();
        EXPECT_TRUE(args.empty());
        break;
      }
      requests.emplace_back(args.begin(), args.end());
      unread.erase(0, parsed.size);
    }
  }
  EXPECT_EQ(unread, "");
  return requests;
}

std::string error_of(std::string_view input, const RequestLimits& limits = {}) {
  RequestParser parser;
  std::vector<std::string_view> args;
  return parser.parse(input, args, limits).outcome == Outcome::malformed ? parser.error() : "";
}

TEST(RequestParser, FindsTheSameRequestsWhereverTheBytesAreSplit) {
  const std::string binary = "a\r\n\0$1"s;
  const std::string long_value(1000, 'x');
  const std::string bytes = encode_request({"SET", binary, ""}) +
                            "GET \"a b\"\r\n\r\n*0\r\n*-1\r\n" +
                            encode_request({"ECHO", long_value}) + "PING\n";
  const Requests expected{{"SET", binary, ""},  {"GET", "a b"}, {}, {}, {},
                          {"ECHO", long_value}, {"PING"}};
  const std::string_view all = bytes;
  std::vector<std::string_view> single_bytes;
  for (std::size_t at = 0; at < all.size(); ++at) {
    ASSERT_EQ(parse_in_pieces({all.substr(0, at), all.substr(at)}), expected) << at;
    single_bytes.push_back(all.substr(at, 1));
  }
  EXPECT_EQ(parse_in_pieces(single_bytes), expected);
}

TEST(RequestParser, NamesWhatIsMalformed) {
  for (const auto* input :
       {"*x\r\n", "*\r\n", "*01\r\n", "*1\n$", "*2147483648\r\n", "*99999999999999999999999"}) {
    EXPECT_EQ(error_of(input), "invalid multibulk length") << input;
  }
  for (const auto* input :
       {"*1\r\n$-1\r\n", "*1\r\n$1x\r\n", "*1\r\n$+1\r\n", "*1\r\n$9223372036854775807\r\n"}) {
    EXPECT_EQ(error_of(input), "invalid bulk length") << input;
  }
  EXPECT_EQ(error_of("*1\r\n:1\r\n"), "expected '$', got ':'");
  EXPECT_EQ(error_of("*1\r\n\n"), "expected '$', got '\\x0a'");
  EXPECT_EQ(error_of("*1\r\n$1\r\nab\r\n"), "a bulk string is longer than its declared length");
  EXPECT_EQ(error_of("GET \"a\r\n"), "unbalanced quotes in request");
}

TEST(RequestParser, RefusesALengthPastItsLimitBeforeTheBytesArrive) {
  const RequestLimits limits{.max_bulk = 10, .max_args = 2};
  EXPECT_EQ(error_of("*2\r\n$10\r\n", limits), "");
  EXPECT_EQ(error_of("*2\r\n$11\r\n", limits), "invalid bulk length");
  EXPECT_EQ(error_of("*3\r\n", limits), "invalid multibulk length");
  EXPECT_EQ(error_of(std::string(RequestParser::kMaxLine, 'a')), "");
  EXPECT_EQ(error_of(std::string(RequestParser::kMaxLine + 1, 'a')), "too big inline request");
}

TEST(RequestParser, AllocatesNothingForADeclaredCount) {
  std::vector<std::string_view> args;
  EXPECT_EQ(RequestParser{}.parse("*2000000000\r\n$500000000\r\n", args).outcome,
            Outcome::incomplete);
  EXPECT_EQ(args.capacity(), 0U);
}

TEST(StoredRequest, OutlivesTheBytesThatItWasMadeFrom) {
  std::string key = "key";
  const StoredRequest stored{std::vector<std::string_view>{"GET", key}};
  key = "xxx";
  EXPECT_THAT(stored.view().args, testing::ElementsAre("GET", "key"));
  EXPECT_EQ(stored.view().encoded, "*2\r\n$3\r\nGET\r\n$3\r\nkey\r\n");
}

std::string one_of_each(Protocol protocol) {
  ByteBuffer out;
  Reply reply{out};
  reply.set_protocol(protocol);
  reply.map(1);
  reply.boolean(true);
  reply.real(1.5);
  reply.set(2);
  reply.null();
  reply.null_array();
  reply.pairs(1);
  reply.pair();
  reply.verbatim("hi");
  reply.integer(INT64_MIN);
  return std::string{out.view()};
}

TEST(Reply, SpellsEachTypeForItsProtocol) {
  EXPECT_EQ(
      one_of_each(Protocol::resp2),
      "*2\r\n:1\r\n$3\r\n1.5\r\n*2\r\n$-1\r\n*-1\r\n*2\r\n$2\r\nhi\r\n:-9223372036854775808\r\n");
  EXPECT_EQ(
      one_of_each(Protocol::resp3),
      "%1\r\n#t\r\n,1.5\r\n~2\r\n_\r\n_\r\n*1\r\n*2\r\n=6\r\ntxt:hi\r\n:-9223372036854775808\r\n");
}

TEST(Reply, KeepsAnErrorOnOneLine) {
  ByteBuffer out;
  Reply reply{out};
  reply.error("ERR a\r\n+OK");
  EXPECT_EQ(out.view(), "-ERR a  +OK\r\n");
  EXPECT_EQ(reply.errors(), 1U);
}

TEST(Reply, AnnouncesAnArrayAfterItsElements) {
  ByteBuffer out;
  Reply reply{out};
  reply.ok();
  const auto position = reply.position();
  reply.bulk("a");
  reply.array_since(position, 1);
  EXPECT_EQ(out.view(), "+OK\r\n*1\r\n$1\r\na\r\n");
}

TEST(Reply, DropsOutputPastItsLimit) {
  ByteBuffer out;
  Reply reply{out};
  reply.set_limit(100'000);
  reply.bulk(std::string(50'000, 'x'));
  EXPECT_FALSE(reply.overflowed());
  reply.bulk(std::string(1'000'000, 'x'));
  EXPECT_TRUE(reply.overflowed());
  EXPECT_LT(out.size(), 100'000U);
}

TEST(ReplyParser, TakesAReplyOnlyOnceItIsWhole) {
  const std::string bytes = "%1\r\n=6\r\ntxt:hi\r\n*2\r\n:-7\r\n$-1\r\n";
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    auto part = std::string_view{bytes}.substr(0, size);
    const auto taken = take_reply(part);
    ASSERT_TRUE(taken && !*taken) << size;
    EXPECT_EQ(part.size(), size);
  }
  std::string_view whole = bytes;
  const auto taken = take_reply(whole);
  ASSERT_TRUE(taken && *taken);
  EXPECT_EQ(whole, "");
  EXPECT_EQ((*taken)->items.at(0).text, "hi");
  EXPECT_EQ((*taken)->items.at(1).items.at(0).integer, -7);
  EXPECT_EQ((*taken)->items.at(1).items.at(1).kind, ReplyValue::Kind::null);
}

TEST(ReplyParser, RefusesWhatIsNotRespOrIsNestedTooDeeply) {
  std::string nested;
  for (int depth = 0; depth < 200; ++depth) nested += "*1\r\n";
  for (std::string_view input : {std::string_view{nested}, {"HTTP/1.1 400\r\n"}, {"$-2\r\n"}}) {
    EXPECT_FALSE(take_reply(input));
  }
}

}  // namespace
}  // namespace mayfly
