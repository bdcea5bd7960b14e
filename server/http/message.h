// An HTTP request and its response, with only what the routes have a use for.
#pragma once

#include <string>
#include <string_view>

#include "common/address.h"

namespace mayfly {

struct HttpRequest {
  std::string method;
  std::string target;
  std::string host;
  std::string authorization;
  Address remote;
  bool is_local = true;            // From this machine.
  bool lacks_certificate = false;  // One that `tls-auth-clients` demands.
};

struct HttpResponse {
  enum class Code : unsigned {
    ok = 200,
    bad_request = 400,
    unauthorized = 401,
    forbidden = 403,
    not_found = 404,
    wrong_method = 405,
    body_too_large = 413,
    headers_too_large = 431,
    unavailable = 503,
  };

  Code code = Code::ok;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

}  // namespace mayfly
