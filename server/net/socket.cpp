#include "server/net/socket.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/container/static_vector.hpp>

#include "common/log.h"
#include "server/net/event_loop.h"

namespace mayfly {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Buffers = boost::container::static_vector<asio::const_buffer, OutputPiece::kAtOnce>;

// After a large request, this is enough to show whether the next can be read in place too.
constexpr std::size_t kProbingRead = std::size_t{2} << 10;
constexpr std::size_t kLargestReadInPlace = std::size_t{1} << 20;
constexpr std::size_t kSmallRead = std::size_t{16} << 10;
constexpr std::size_t kLargeRead = std::size_t{64} << 10;
// A larger write would keep other clients waiting.
constexpr std::size_t kLargestWrite = std::size_t{256} << 10;
// About what OpenSSL keeps for a connection: its state, and a record in each direction.
constexpr std::size_t kTlsMemory = std::size_t{48} << 10;
constexpr auto kLinger = 1s;
constexpr auto kLongestHandshake = 10s;

// Its handlers keep it alive, so it can outlive its ConnectionHandler, which it then no longer
// calls.
class Socket : public std::enable_shared_from_this<Socket> {
 public:
  Socket(EventLoop& loop, ConnectionHandler& handler)
      : loop_{loop}, socket_{loop.io()}, handler_{&handler} {}

  // Nothing here depends on the socket's family, so a Unix socket passes for a TCP one.
  void adopt(Transport transport) {
    error_code failure;
    socket_.assign(tcp::v4(), transport.descriptor, failure);
    if (failure) {
      ::close(transport.descriptor);
      return fail_soon(failure.message());
    }
    prepare(std::move(transport.tls));
  }

  void dial(const Address& address, const TlsContext& tls) {
    error_code not_numeric;
    const auto numeric = asio::ip::make_address(address.host, not_numeric);
    if (!not_numeric) return connect({{numeric, address.port}}, tls, {});
    lookup_ = look_up(
        loop_, address, [this, tls, name = address.host](const Result<HostAddresses>& found) {
          const auto self = shared_from_this();  // The ConnectionHandler may drop the connection.
          found ? connect(*found, tls, name) : fail(found.error().message);
        });
  }

  void dial(const std::string& host, const HostAddresses& addresses, const TlsContext& tls) {
    error_code not_numeric;
    asio::ip::make_address(host, not_numeric);
    connect(addresses, tls, not_numeric ? host : "");
  }

  int descriptor() { return socket_.native_handle(); }

  void end_output() {
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
  }

  void set_handler(ConnectionHandler& handler) {
    if (handler_ != nullptr) handler_ = &handler;
  }

  std::size_t memory() const { return sizeof *this + buffer_size_ + (tls_ ? kTlsMemory : 0); }

  void wake() {
    if (!open_) return;
    write();
    read();
  }

  // Closing with input unread would reset the connection, and the other end could lose the last
  // reply, which is often the one that says why. So input is discarded for a moment first.
  void abandon() {
    handler_ = nullptr;
    if (input_over_ || !open_) return close();
    if (tls_) tls_->close();
    end_output();
    after(kLinger, [](Socket& self) { self.close(); });
    read();
  }

  void give_up(const std::function<void(Transport)>& take) {
    handler_ = nullptr;
    if (!std::exchange(open_, false)) return;
    take({socket_.release(), std::move(tls_)});
  }

 private:
  // `host` is empty if an address was dialled, since TLS forbids sending that as a name.
  void connect(const HostAddresses& endpoints, const TlsContext& tls, const std::string& host) {
    if (handler_ == nullptr) return;
    asio::async_connect(
        socket_, endpoints, [self = shared_from_this(), tls, host](error_code failure, auto) {
          if (self->handler_ == nullptr) return;
          if (failure) return self->fail(failure.message());
          self->prepare(tls ? std::make_shared<TlsSession>(tls, TlsSession::Side::dialling,
                                                           self->socket_.native_handle())
                            : nullptr);
          if (tls && !host.empty()) self->tls_->ask_for(host);
          self->wake();
        });
  }

  void prepare(std::shared_ptr<TlsSession> tls) {
    error_code ignored;  // A Unix socket has no such option.
    socket_.set_option(tcp::no_delay{true}, ignored);
    socket_.non_blocking(true, ignored);
    tls_ = std::move(tls);
    open_ = true;
    if (!shaking()) return;
    after(kLongestHandshake, [](Socket& self) {
      if (self.shaking()) self.fail("TLS: the handshake timed out");
    });
  }

  bool shaking() const { return tls_ && !tls_->ready(); }

  void after(std::chrono::seconds delay, void (*act)(Socket&)) {
    timer_ = std::make_unique<asio::steady_timer>(loop_.io(), delay);
    timer_->async_wait([self = shared_from_this(), act](error_code cancelled) {
      if (!cancelled) act(*self);
    });
  }

  void read() {
    if (reading_ || input_over_ || !open_) return;
    if (handler_ != nullptr && !handler_->wants_input() && !shaking()) return;
    reading_ = true;
    socket_.async_read_some(asio::buffer(buffer_.get(), probing_ ? kProbingRead : buffer_size_),
                            [self = shared_from_this()](error_code failure, std::size_t count) {
                              self->on_read(failure, count);
                            });
  }

  // The next `wake` asks for the next read, so a ConnectionHandler gets at most one read to a turn.
  void on_read(error_code failure, std::size_t count) {
    input_over_ |= failure.failed();
    if (handler_ == nullptr) {
      reading_ = false;
      return failure ? close() : read();
    }
    loop_.wake();
    if (failure == asio::error::eof && !shaking()) return handler_->input_ended();
    if (failure) return fail(failure.message());
    const std::string_view bytes{buffer_.get(), count};
    tls_ ? decrypt(bytes) : handler_->receive(bytes);
    probing_ = read_in_place();
    if (!probing_ && count == buffer_size_ && buffer_size_ < kLargeRead) {
      buffer_size_ = kLargeRead;
      buffer_ = std::make_unique_for_overwrite<char[]>(buffer_size_);
    }
    reading_ = false;
    if (handler_ == nullptr) return read();
    if (std::exchange(handler_heard_nothing_, false)) wake();
  }

  // The ConnectionHandler's room could be gone before an asynchronous read ended, so this one takes
  // only what has arrived. A failure is left for the next read to find. Returns whether it had
  // room.
  bool read_in_place() {
    if (tls_ || handler_ == nullptr) return false;
    const std::span<char> room = handler_->input_room();
    if (room.empty()) return false;
    error_code ignored;
    const std::size_t most = std::min(room.size(), kLargestReadInPlace);
    const std::size_t count = socket_.read_some(asio::buffer(room.data(), most), ignored);
    if (count > 0) handler_->filled(count);
    return true;
  }

  void decrypt(std::string_view bytes) {
    const auto tls = tls_;  // The ConnectionHandler may have the connection given up.
    const auto plain = tls->receive(bytes);
    if (!plain) {
      log::verbose("Closing a connection: {}", plain.error().message);
      return fail(plain.error().message);
    }
    if (tls->ready()) timer_.reset();
    handler_heard_nothing_ = plain->empty();
    if (!plain->empty()) handler_->receive(*plain);
  }

  void write() {
    if (writing_) return;
    if (shaking()) {
      if (const Status shaken = tls_->shake(); !shaken) return fail_soon(shaken.error().message);
      if (tls_->wants_room()) await_room();
      if (shaking()) return;
    }
    std::size_t written = 0;
    for (Buffers buffers; gather(buffers); buffers.clear()) {
      if (written >= handler_->write_share()) return await_room();
      const auto count = send(buffers);
      if (!count) return fail_soon(count.error().message);
      if (*count > 0) handler_->sent(*count);
      if (*count < (tls_ ? 1 : asio::buffer_size(buffers))) return await_room();
      written += *count;
    }
  }

  // Returns whether there is anything to send.
  bool gather(Buffers& buffers) {
    std::array<OutputPiece, OutputPiece::kAtOnce> pieces;
    std::size_t room = kLargestWrite;
    for (const OutputPiece& piece : std::span{pieces}.first(handler_->gather(pieces))) {
      if (room > 0) room -= buffers.emplace_back(asio::buffer(piece.bytes, room)).size();
    }
    return !buffers.empty();
  }

  // TLS encrypts a piece at a time.
  Result<std::size_t> send(const Buffers& buffers) {
    const asio::const_buffer first = buffers.front();
    if (tls_) return tls_->send({static_cast<const char*>(first.data()), first.size()});
    error_code failure;
    const std::size_t count = buffers.size() == 1 ? socket_.write_some(first, failure)
                                                  : socket_.write_some(buffers, failure);
    if (failure && failure != asio::error::would_block) return Error{failure.message()};
    return count;
  }

  void await_room() {
    writing_ = true;
    socket_.async_wait(tcp::socket::wait_write, [self = shared_from_this()](error_code failure) {
      if (self->handler_ == nullptr) return;
      if (failure) return self->fail(failure.message());
      self->writing_ = false;
      self->wake();
      self->loop_.wake();
    });
  }

  // Within `wake`, the ConnectionHandler may not be told.
  void fail_soon(std::string why) {
    writing_ = true;
    asio::post(loop_.io(), [self = shared_from_this(), why = std::move(why)] { self->fail(why); });
  }

  void fail(const std::string& why) {
    if (handler_ == nullptr) return;
    input_over_ = true;
    loop_.wake();
    handler_->disconnected(why);
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
    open_ = false;
    timer_.reset();
  }

  EventLoop& loop_;
  tcp::socket socket_;
  ConnectionHandler* handler_;
  std::shared_ptr<Lookup> lookup_;
  std::shared_ptr<TlsSession> tls_;
  std::size_t buffer_size_ = kSmallRead;
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(kSmallRead);
  std::unique_ptr<asio::steady_timer> timer_;
  bool open_ = false;
  bool reading_ = false;
  bool probing_ = false;
  bool writing_ = false;
  bool input_over_ = false;
  bool handler_heard_nothing_ = false;  // Of the last read, so it will not ask for the next.
};

class SocketConnection final : public DialledConnection {
 public:
  SocketConnection(EventLoop& loop, ConnectionHandler& handler)
      : socket_{std::make_shared<Socket>(loop, handler)} {}
  ~SocketConnection() override { socket_->abandon(); }

  Socket& socket() { return *socket_; }
  void wake() override { socket_->wake(); }
  std::size_t memory() const override { return socket_->memory(); }
  void set_handler(ConnectionHandler& handler) override { socket_->set_handler(handler); }
  void give_up(std::function<void(Transport)> take) override { socket_->give_up(take); }
  void end_output() override { socket_->end_output(); }
  void keep_alive(std::chrono::seconds after) override {
    mayfly::keep_alive(socket_->descriptor(), after);
  }

 private:
  std::shared_ptr<Socket> socket_;
};

}  // namespace

std::unique_ptr<MovableConnection> connection_of(EventLoop& loop, Transport transport,
                                                 ConnectionHandler& handler) {
  auto connection = std::make_unique<SocketConnection>(loop, handler);
  connection->socket().adopt(std::move(transport));
  return connection;
}

void keep_alive(int socket, std::chrono::seconds after) {
  if (after == 0s) return;
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  const int idle = static_cast<int>(std::min<std::int64_t>(after.count(), INT16_MAX));
  for (const auto& [option, value] :
       {std::pair{TCP_KEEPIDLE, idle}, {TCP_KEEPINTVL, std::max(idle / 3, 1)}, {TCP_KEEPCNT, 3}}) {
    setsockopt(socket, IPPROTO_TCP, option, &value, sizeof value);
  }
}

std::unique_ptr<DialledConnection> dial(EventLoop& loop, const std::string& host,
                                        const HostAddresses& addresses, const TlsContext& tls,
                                        ConnectionHandler& handler) {
  auto connection = std::make_unique<SocketConnection>(loop, handler);
  connection->socket().dial(host, addresses, tls);
  return connection;
}

std::unique_ptr<Connection> SocketDialer::dial(const Address& address, ConnectionHandler& handler) {
  auto connection = std::make_unique<SocketConnection>(loop_, handler);
  connection->socket().dial(address, tls_());
  return connection;
}

}  // namespace mayfly
