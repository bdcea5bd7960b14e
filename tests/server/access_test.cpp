#include "server/access/access_control.h"
#include "server/node.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(Access, ProtectedModeEndsOnceThereIsAPassword) {
  Cluster cluster;
  const auto reply_to_another_machine = [&] {
    Session& session = cluster.primary().node().accept({.is_local = false});
    session.receive("PING\r\n");
    return std::string{session.output()};
  };
  EXPECT_THAT(reply_to_another_machine(), StartsWith("-DENIED"));
  cluster.primary().run("CONFIG SET requirepass secret");
  EXPECT_THAT(reply_to_another_machine(), StartsWith("-NOAUTH"));
}

TEST(Access, APauseDoesNotHoldARequestThatWillBeRefused) {
  Cluster cluster{{.flags = "--user app on nopass +get"}};
  Client app = cluster.primary().connect();
  ASSERT_THAT(app.run("AUTH app any"), IsOk());
  cluster.primary().run("CLIENT PAUSE 100000 WRITE");
  EXPECT_THAT(app.run("SET key 1"), IsError("NOPERM"));
}

TEST(Access, AuthorizesACallerThatHasNoSession) {
  using enum AccessControl::Verdict;
  Cluster cluster{{.flags = "--user reader on >one +info --user retired off >one +@all"}};
  auto& access = cluster.primary().node().components().access;
  EXPECT_FALSE(access.credentials_required());
  cluster.primary().run("CONFIG SET requirepass two");
  EXPECT_TRUE(access.credentials_required());

  constexpr std::string_view kInfo[] = {"info"};
  constexpr std::string_view kKeys[] = {"keys", "*"};
  EXPECT_EQ(access.authorize("reader", "one", kInfo, ""), allowed);
  EXPECT_EQ(access.authorize("reader", "one", kKeys, ""), not_permitted);
  EXPECT_EQ(access.authorize("reader", "two", kInfo, ""), wrong_password);
  EXPECT_EQ(access.authorize("retired", "one", kInfo, ""), wrong_password);
  EXPECT_EQ(access.authorize("", "two", kKeys, ""), allowed);
}

TEST(Access, TheLogCountsRepeatsWithinAMinuteAndKeepsOnlyTheNewest) {
  Cluster cluster{{.flags = "--acllog-max-len 2"}};
  Machine& node = cluster.primary();
  for (const auto* name : {"ann", "bob", "cy", "cy"}) node.run({"AUTH", name, "wrong"});
  cluster.advance(61s);
  node.run("AUTH cy wrong");
  const auto entries = node.run("ACL LOG").items;
  ASSERT_EQ(entries.size(), 2U);
  EXPECT_THAT(entries[0].items.at(1), IsInteger(1));
  EXPECT_THAT(entries[1].items.at(1), IsInteger(2));
  EXPECT_EQ(node.number("acl_access_denied_auth"), 5);
}

TEST(Access, AUserPastTheLimitIsRefusedWhole) {
  Cluster cluster;
  std::string line = "ACL SETUSER app";
  for (int i = 0; i <= 4096; ++i) line += " ~" + std::to_string(i);
  EXPECT_THAT(cluster.primary().run(line).text, HasSubstr("4096 rules"));
  EXPECT_THAT(cluster.primary().run("ACL GETUSER app"), IsNull());
}

}  // namespace
}  // namespace mayfly
