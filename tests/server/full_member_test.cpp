// A member at `maxclients`, which holds further connections for a moment in case they are links.
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

TEST(FullMember, KeepsNoClientPastItsLimitForLong) {
  Cluster cluster{{.members = 3}};
  Machine& primary = *cluster.leader();
  primary.run("CONFIG SET maxclients 1");
  Client silent = primary.connect();
  Client pretender = primary.connect();
  for (int second = 0; second < 4; ++second) {
    EXPECT_THAT(pretender.run("REPLCONF listening-port 1"), IsOk());
    cluster.advance(1s);
  }
  cluster.advance(2s);
  for (Client* client : {&silent, &pretender}) {
    EXPECT_THAT(client->await(), IsError("ERR max number of clients"));
    EXPECT_FALSE(client->connected());
  }
  EXPECT_THAT(primary.run("SET k v"), IsOk());
}

TEST(FullMember, CountsNoOtherMembersLinkAsAClient) {
  Cluster cluster{{.members = 3, .flags = "--maxclients 2"}};
  Machine& primary = *cluster.leader();
  cluster.advance(1s);
  EXPECT_THAT(primary.run("SET k v"), IsOk());
  Client second = primary.connect();
  EXPECT_THAT(second.run("WAIT 2 0"), IsInteger(2));
  EXPECT_THAT(primary.connect().run("PING"), IsError("ERR max number of clients"));
}

}  // namespace
}  // namespace mayfly
