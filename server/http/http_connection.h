// One client of the HTTP port: it reads requests, one at a time, and writes their responses.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <memory>

#include "common/clock.h"
#include "server/http/message.h"

struct ssl_ctx_st;

namespace mayfly {

// It lives while it is reading or writing, or waiting to be given a response, and has ten seconds
// for each of the three.
class HttpConnection {
 public:
  using Handler = std::function<void(HttpRequest, std::weak_ptr<HttpConnection>)>;

  // `tls` is null for plain HTTP.
  static std::shared_ptr<HttpConnection> start(boost::asio::ip::tcp::socket socket, ssl_ctx_st* tls,
                                               Handler handler);
  virtual ~HttpConnection() = default;

  // Once for each request that the handler got.
  virtual void respond(HttpResponse response) = 0;
  virtual void close() = 0;
  // When it will be closed, unless it gets further.
  virtual SteadyTime deadline() const = 0;
};

}  // namespace mayfly
