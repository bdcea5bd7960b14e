// Secrets for a throwaway group.
#pragma once

#include <filesystem>

#include "ctl/client/target.h"

namespace mayfly::ctl::drill {

// A random password, and in `folder` a key with a certificate for 127.0.0.1 that lasts a day. The
// certificate is its own authority, and serves both ends of a connection.
Result<Access> make_credentials(const std::filesystem::path& folder);

}  // namespace mayfly::ctl::drill
