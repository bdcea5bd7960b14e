#include "common/settings/access_settings.h"

#include "common/settings/bindings.h"

namespace mayfly {

using namespace setting;

namespace {

constexpr Choice<bool> kChannelDefaults[] = {{"allchannels", true}, {"resetchannels", false}};

}  // namespace

void add_access_settings(SettingTable& table, AccessSettings& access) {
  table.area("Access");
  table.add({.name = "requirepass",
             .value = text(access.requirepass),
             .secret = true,
             .summary = "The default user's password; empty for none."});
  table.add({.name = "aclfile",
             .value = text(access.aclfile),
             .change = Change::at_start,
             .summary = "A file of `user` lines, which ACL LOAD reads again and ACL SAVE writes."});
  table.add({.name = "acl-pubsub-default",
             .value = one_of(access.all_channels, kChannelDefaults),
             .summary = "Whether a new user may use every channel or none."});
  table.add({.name = "acllog-max-len",
             .value = integer(access.acllog_max_len),
             .summary = "How many refusals ACL LOG keeps."});
}

}  // namespace mayfly
