// Sockets, TLS, parsing and rendering have a thread of their own. The keyspace thread only copies
// out what a request asks for, and gives that at most about a tenth of its time.
#include "server/http/http_server.h"

#include <algorithm>
#include <deque>
#include <list>

#include "commands/call.h"
#include "common/info.h"
#include "common/log.h"
#include "common/settings/settings.h"
#include "server/http/http_connection.h"
#include "server/net/acceptors.h"
#include "server/net/loop_thread.h"
#include "server/net/tls.h"

namespace mayfly {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t kMostConnections = 64;

class HttpServer final : public Part {
 public:
  HttpServer(EventLoop& node_loop, const Site::Needs& needs)
      : Part{Phase::reports},
        node_loop_{node_loop},
        settings_{needs.services.settings},
        clock_{needs.services.clock},
        site_{needs} {}
  ~HttpServer() override { thread_.stop(); }

  Status open(const Tls& tls) {
    const DiagnosisSettings& http = settings_.diagnosis;
    if (http.http_tls == HttpTls::always ||
        (http.http_tls == HttpTls::with_tls_port && settings_.tls.port != 0)) {
      tls_ = &tls;
      if (!tls_->server_context()) return Error{"`http-tls` needs `tls-cert-file`"};
    }
    asio::io_context& io = thread_.loop().io();
    auto acceptors =
        open_acceptors(io, http.http_bind, http.http_port, settings_.server.tcp_backlog);
    if (!acceptors) return Error{"`http-port`: " + acceptors.error().message};
    if (acceptors->empty()) return Error{"`http-port` has nothing to listen on: see `http-bind`"};
    for (tcp::acceptor& acceptor : *acceptors) {
      const tcp::endpoint local = acceptor.local_endpoint();
      log::notice("The dashboard is at {}://{}/", tls_ != nullptr ? "https" : "http",
                  Address{local.address().to_string(), local.port()}.text());
      ports_.push_back({std::move(acceptor), asio::steady_timer{io}});
      accept(ports_.back());
    }
    thread_.start("mayfly-http", [this] { return clock_.steady() + 1h; });
    return {};
  }

  SteadyTime advance(SteadyTime now) override {
    site_.advance(now);
    if (!waiting_.empty() && now >= rests_until_) answer_one();
    return waiting_.empty() ? kNever : rests_until_;
  }

  void report(Info& info) override {
    info.section(Section::server).text("http_port", NumberText{settings_.diagnosis.http_port});
  }

 private:
  struct Port {
    tcp::acceptor acceptor;
    asio::steady_timer rest;
  };

  struct Question {
    HttpRequest request;
    std::weak_ptr<HttpConnection> asker;
  };

  void answer_one() {
    const SteadyTime began = clock_.steady();
    const Question& question = waiting_.front();
    thread_.loop().post([this, asker = question.asker, render = site_.answer(question.request)] {
      --unanswered_;
      if (const auto connection = asker.lock()) connection->respond(render());
    });
    waiting_.pop_front();
    const SteadyTime ended = clock_.steady();
    rests_until_ = ended + std::min<SteadyTime::duration>(9 * (ended - began), 20ms);
  }

  // The rest of the functions run on the HTTP thread.

  void accept(Port& port) {
    port.acceptor.async_accept([this, &port](error_code failure, tcp::socket socket) {
      if (!failure) {
        welcome(std::move(socket));
        return accept(port);
      }
      port.rest.expires_after(100ms);
      port.rest.async_wait([this, &port](error_code /*cancelled*/) { accept(port); });
    });
  }

  // The connection that has been stuck longest makes room, so idle ones cannot shut a probe out.
  void welcome(tcp::socket socket) {
    std::erase_if(connections_, [](const auto& connection) { return connection.expired(); });
    if (connections_.size() >= kMostConnections) {
      const auto oldest = std::ranges::min_element(
          connections_, {}, [](const auto& connection) { return connection.lock()->deadline(); });
      oldest->lock()->close();
      connections_.erase(oldest);
    }
    const TlsContext context = tls_ != nullptr ? tls_->server_context() : nullptr;
    if (tls_ != nullptr && !context) return;
    connections_.push_back(HttpConnection::start(
        std::move(socket), context.get(),
        [this](HttpRequest request, auto asker) { ask({std::move(request), std::move(asker)}); }));
  }

  void ask(Question question) {
    if (unanswered_ >= 2 * kMostConnections) {
      return question.asker.lock()->respond({HttpResponse::Code::unavailable, "busy\n"});
    }
    ++unanswered_;
    node_loop_.post([this, asked = std::move(question)] { waiting_.push_back(asked); });
  }

  EventLoop& node_loop_;
  const Settings& settings_;
  const Clock& clock_;
  const Tls* tls_ = nullptr;
  LoopThread thread_;

  // The keyspace thread's.
  Site site_;
  std::deque<Question> waiting_;
  SteadyTime rests_until_{};

  // The HTTP thread's.
  std::list<Port> ports_;
  std::vector<std::weak_ptr<HttpConnection>> connections_;
  std::size_t unanswered_ = 0;
};

}  // namespace

Result<std::unique_ptr<Part>> open_http(EventLoop& loop, const Tls& tls, Site::Needs needs) {
  if (needs.services.settings.diagnosis.http_port == 0) return std::unique_ptr<Part>{};
  auto server = std::make_unique<HttpServer>(loop, needs);
  if (const Status opened = server->open(tls); !opened) return opened.error();
  return std::unique_ptr<Part>{std::move(server)};
}

}  // namespace mayfly
