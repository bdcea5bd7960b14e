#include "server/net/connection.h"

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>

namespace mayfly {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t kSmallRead = std::size_t{16} << 10;
constexpr std::size_t kLargeRead = std::size_t{64} << 10;
// A larger write would keep other clients waiting.
constexpr std::size_t kLargestWrite = std::size_t{256} << 10;
constexpr auto kLinger = 1s;

// Its handlers keep it alive, so it can outlive its Peer, which it then no longer calls.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(EventLoop& loop, Peer& peer) : loop_{loop}, socket_{loop.io()}, peer_{&peer} {}

  void adopt(Socket socket) {
    socket_ = std::move(socket);
    error_code ignored;  // A Unix socket has no such option.
    socket_.set_option(tcp::no_delay{true}, ignored);
    socket_.non_blocking(true, ignored);
  }

  void dial(const Address& address) {
    auto resolver = std::make_shared<tcp::resolver>(loop_.io());
    resolver->async_resolve(
        address.host, std::to_string(address.port), tcp::resolver::numeric_service,
        [self = shared_from_this(), resolver](error_code failure, const auto& found) {
          if (self->peer_ == nullptr) return;
          failure ? self->fail(failure) : self->connect(found);
        });
  }

  void wake() {
    if (!socket_.is_open()) return;
    write();
    read();
  }

  // Closing with input unread would reset the connection, and the other end could lose the last
  // reply, which is often the one that says why. So input is discarded for a moment first.
  void abandon() {
    peer_ = nullptr;
    error_code ignored;
    if (dialing_) dialing_->close(ignored);
    if (input_over_ || !socket_.is_open()) return close();
    socket_.shutdown(Socket::shutdown_send, ignored);
    linger_ = std::make_unique<asio::steady_timer>(loop_.io(), kLinger);
    linger_->async_wait([self = shared_from_this()](error_code) { self->close(); });
    read();
  }

 private:
  void connect(const tcp::resolver::results_type& found) {
    dialing_ = std::make_unique<tcp::socket>(loop_.io());
    asio::async_connect(*dialing_, found, [self = shared_from_this()](error_code failure, auto) {
      if (self->peer_ == nullptr) return;
      if (failure) return self->fail(failure);
      self->adopt(std::move(*self->dialing_));
      self->wake();
    });
  }

  void read() {
    if (reading_ || input_over_ || (peer_ != nullptr && !peer_->wants_input())) return;
    reading_ = true;
    socket_.async_read_some(asio::buffer(buffer_.get(), buffer_size_),
                            [self = shared_from_this()](error_code failure, std::size_t count) {
                              self->on_read(failure, count);
                            });
  }

  // The next `wake` asks for the next read, so a Peer gets at most one read to a turn.
  void on_read(error_code failure, std::size_t count) {
    input_over_ = failure.failed();
    if (peer_ == nullptr) {
      reading_ = false;
      return failure ? close() : read();
    }
    loop_.stir();
    if (failure == asio::error::eof) return peer_->input_ended();
    if (failure) return fail(failure);
    peer_->receive({buffer_.get(), count});
    if (count == buffer_size_ && buffer_size_ < kLargeRead) {
      buffer_size_ = kLargeRead;
      buffer_ = std::make_unique_for_overwrite<char[]>(buffer_size_);
    }
    reading_ = false;
    if (peer_ == nullptr) read();
  }

  void write() {
    if (writing_) return;
    std::size_t allowance = kLargestWrite;
    for (auto bytes = peer_->output(); !bytes.empty(); bytes = peer_->output()) {
      if (allowance == 0) return await_room();
      bytes = bytes.substr(0, allowance);
      error_code failure;
      const std::size_t count = socket_.write_some(asio::buffer(bytes), failure);
      if (failure && failure != asio::error::would_block) {
        writing_ = true;
        return asio::post(loop_.io(),
                          [self = shared_from_this(), failure] { self->fail(failure); });
      }
      if (count > 0) peer_->sent(count);
      allowance = count < bytes.size() ? 0 : allowance - count;
    }
  }

  void await_room() {
    writing_ = true;
    socket_.async_wait(Socket::wait_write, [self = shared_from_this()](error_code failure) {
      if (self->peer_ == nullptr) return;
      if (failure) return self->fail(failure);
      self->writing_ = false;
      self->wake();
      self->loop_.stir();
    });
  }

  void fail(error_code failure) {
    if (peer_ == nullptr) return;
    input_over_ = true;
    loop_.stir();
    peer_->disconnected(failure.message());
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
    input_over_ = true;
    if (linger_) linger_->cancel();
  }

  EventLoop& loop_;
  Socket socket_;
  Peer* peer_;
  std::size_t buffer_size_ = kSmallRead;
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(kSmallRead);
  std::unique_ptr<tcp::socket> dialing_;
  std::unique_ptr<asio::steady_timer> linger_;
  bool reading_ = false;
  bool writing_ = false;
  bool input_over_ = false;
};

class SocketWire final : public Wire {
 public:
  SocketWire(EventLoop& loop, Peer& peer) : connection_{std::make_shared<Connection>(loop, peer)} {}
  ~SocketWire() override { connection_->abandon(); }

  Connection& connection() { return *connection_; }
  void wake() override { connection_->wake(); }

 private:
  std::shared_ptr<Connection> connection_;
};

}  // namespace

std::unique_ptr<Wire> wire_of(EventLoop& loop, Socket socket, Peer& peer) {
  auto wire = std::make_unique<SocketWire>(loop, peer);
  wire->connection().adopt(std::move(socket));
  return wire;
}

std::unique_ptr<Wire> SocketDialer::dial(const Address& address, Peer& peer) {
  auto wire = std::make_unique<SocketWire>(loop_, peer);
  wire->connection().dial(address);
  return wire;
}

}  // namespace mayfly
