// The connection that a node opens to another, on a transport that the test drives by hand.
#include "common/outgoing_connection.h"

#include <gtest/gtest.h>

#include <utility>

namespace mayfly {
namespace {

class FakeDialer final : public Dialer {
 public:
  std::unique_ptr<Connection> dial(const Address& address, ConnectionHandler& dialled) override {
    called = address;
    handler = &dialled;
    return std::make_unique<FakeConnection>(*this);
  }

  bool is_open() const { return handler != nullptr; }
  std::string take_sent() { return std::exchange(sent_, {}); }

  Address called;
  ConnectionHandler* handler = nullptr;
  std::size_t room = SIZE_MAX;  // The most bytes that one flush can send.

 private:
  class FakeConnection final : public Connection {
   public:
    explicit FakeConnection(FakeDialer& dialer) : dialer_{dialer} {}
    ~FakeConnection() override { dialer_.handler = nullptr; }

    void wake() override {
      const auto bytes = dialer_.handler->output().substr(0, dialer_.room);
      dialer_.sent_ += bytes;
      dialer_.handler->sent(bytes.size());
    }
    void set_handler(ConnectionHandler& next) override { dialer_.handler = &next; }

   private:
    FakeDialer& dialer_;
  };

  std::string sent_;
};

class Outgoing : public testing::Test {
 protected:
  OutgoingConnection dial(std::string_view login = {}) {
    return {dialer, clock, {"primary", 6379}, login, [this] { ++reads; }};
  }

  ManualClock clock;
  FakeDialer dialer;
  int reads = 0;
};

TEST_F(Outgoing, SendsInOrderAsRoomAppears) {
  auto connection = dial();
  EXPECT_EQ(dialer.called.text(), "primary:6379");
  connection.send("one");
  connection.send("two");
  dialer.room = 4;
  connection.flush();
  EXPECT_EQ(dialer.take_sent(), "onet");
  EXPECT_EQ(connection.unsent(), 2U);
  connection.flush();
  EXPECT_EQ(dialer.take_sent(), "wo");
}

TEST_F(Outgoing, HoldsRequestsBackUntilTheLoginIsAccepted) {
  auto connection = dial("AUTH secret\r\n");
  connection.send("PING\r\n");
  connection.flush();
  EXPECT_EQ(dialer.take_sent(), "AUTH secret\r\n");

  dialer.handler->receive("+O");
  connection.flush();
  EXPECT_EQ(dialer.take_sent(), "");

  dialer.handler->receive("K\r\n");
  connection.flush();
  EXPECT_EQ(dialer.take_sent(), "PING\r\n");
  EXPECT_TRUE(connection.input().empty());
  EXPECT_EQ(reads, 2);

  dialer.handler->receive("+PONG\r\n");
  EXPECT_EQ(connection.take_line(), "+PONG");
}

TEST_F(Outgoing, ClosesWhenTheLoginIsRefused) {
  auto connection = dial("AUTH wrong\r\n");
  connection.send("PING\r\n");
  connection.flush();
  dialer.handler->receive("-WRONGPASS no\r\n+OK\r\n");
  connection.flush();

  EXPECT_EQ(dialer.take_sent(), "AUTH wrong\r\n");
  EXPECT_EQ(connection.login_refusal(), "-WRONGPASS no");
  EXPECT_EQ(connection.broken(), "it answered AUTH with '-WRONGPASS no'");
  EXPECT_EQ(connection.take_line(), std::nullopt);
  EXPECT_FALSE(dialer.is_open());
  EXPECT_EQ(reads, 1);
}

TEST_F(Outgoing, TakesCompleteLinesAndSkipsKeepAlives) {
  auto connection = dial();
  dialer.handler->receive("\n\r\n$5");
  EXPECT_EQ(connection.take_line(), std::nullopt);
  dialer.handler->receive("\r\nREDIS");
  EXPECT_EQ(connection.take_line(), "$5");
  EXPECT_EQ(connection.input().view(), "REDIS");
}

TEST_F(Outgoing, GivesUpOnALineThatNeverEnds) {
  auto connection = dial();
  dialer.handler->receive(std::string(OutgoingConnection::kLongestLine, 'x'));
  EXPECT_EQ(connection.take_line(), std::nullopt);
  EXPECT_FALSE(connection.broken());

  dialer.handler->receive("x");
  EXPECT_EQ(connection.take_line(), std::nullopt);
  EXPECT_EQ(connection.broken(), "it does not speak Redis's protocol");
  EXPECT_FALSE(dialer.is_open());
}

TEST_F(Outgoing, KeepsItsInputAndTheFirstReasonAfterABreak) {
  auto connection = dial();
  dialer.handler->receive("last words\n");
  dialer.handler->input_ended();
  connection.close("a later reason");
  EXPECT_EQ(connection.broken(), "closed by the other end");
  EXPECT_EQ(connection.take_line(), "last words");
}

TEST_F(Outgoing, StopsReadingWhileItsInputIsFull) {
  auto connection = dial();
  dialer.handler->receive(std::string(OutgoingConnection::kMaxUnread, 'x'));
  EXPECT_FALSE(dialer.handler->wants_input());
  connection.input().consume(1);
  EXPECT_TRUE(dialer.handler->wants_input());
}

TEST_F(Outgoing, CountsSilenceOnlyWhileItIsReading) {
  auto connection = dial();
  const SteadyTime start = clock.steady();
  clock.advance(1s);
  connection.set_reading(true);
  EXPECT_EQ(connection.heard(), start);
  dialer.handler->receive("\n");
  EXPECT_EQ(connection.heard(), start + 1s);

  clock.advance(1s);
  connection.set_reading(false);
  EXPECT_FALSE(dialer.handler->wants_input());
  EXPECT_EQ(connection.heard(), start + 2s);
}

}  // namespace
}  // namespace mayfly
