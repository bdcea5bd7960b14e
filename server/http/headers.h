// What a request's Host and Authorization headers say.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mayfly {

struct Settings;

// A hostile page can point a name of its own at this node and so read it from a browser. It cannot
// do that with an IP address, `localhost`, or a name that the settings give.
bool is_allowed_host(std::string_view header, const Settings& settings);

struct HttpCredentials {
  std::string user;  // Empty for the default one.
  std::string password;
};

// From `Basic BASE64`, or `Bearer PASSWORD` for the default user.
std::optional<HttpCredentials> parse_authorization(std::string_view header);

}  // namespace mayfly
