#include "server/net/socket.h"

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/container/static_vector.hpp>
#include <system_error>

#include "common/check.h"
#include "common/log.h"
#include "server/net/event_loop.h"

namespace mayfly {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Buffers = boost::container::static_vector<iovec, OutputPiece::kAtOnce>;

// After a large request, this is enough to show whether the next can be read in place too.
constexpr std::size_t kProbingRead = std::size_t{2} << 10;
constexpr std::size_t kLargestReadInPlace = std::size_t{1} << 20;
constexpr std::size_t kSmallRead = std::size_t{16} << 10;
constexpr std::size_t kLargeRead = std::size_t{64} << 10;
// A larger write would keep other clients waiting.
constexpr std::size_t kLargestWrite = std::size_t{256} << 10;
constexpr std::size_t kLargestStagedWrite = std::size_t{64} << 10;
// About what OpenSSL keeps for a connection: its state, and a record in each direction.
constexpr std::size_t kTlsMemory = std::size_t{48} << 10;
constexpr auto kLinger = 1s;
constexpr auto kLongestHandshake = 10s;

std::string reason_for(int error) { return std::generic_category().message(error); }

// Its timers and the Poller keep it alive, so it can outlive its ConnectionHandler, which it then
// no longer calls.
class Socket final : public Poller::Watched {
 public:
  Socket(EventLoop& loop, ConnectionHandler& handler) : loop_{loop}, handler_{&handler} {}
  Socket(const Socket&) = delete;
  ~Socket() override { close(); }

  void adopt(Transport transport) {
    descriptor_ = transport.descriptor;
    tls_ = std::move(transport.tls);
    int on = 1;
    ioctl(descriptor_, FIONBIO, &on);
    setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // A Unix socket has none.
    if (!shaking()) return;
    after(kLongestHandshake, [](Socket& self) {
      if (self.shaking()) self.fail("TLS: the handshake timed out");
    });
  }

  void dial(const Address& address, const TlsContext& tls) {
    error_code not_numeric;
    const auto numeric = asio::ip::make_address(address.host, not_numeric);
    if (!not_numeric) return connect({{numeric, address.port}}, tls, {});
    lookup_ = look_up(
        loop_, address, [this, tls, name = address.host](const Result<HostAddresses>& found) {
          const auto self = shared();  // The ConnectionHandler may drop the connection.
          found ? connect(*found, tls, name) : fail(found.error().message);
        });
  }

  void dial(const std::string& host, const HostAddresses& addresses, const TlsContext& tls) {
    error_code not_numeric;
    asio::ip::make_address(host, not_numeric);
    connect(addresses, tls, not_numeric ? host : "");
  }

  int descriptor() const { return descriptor_; }

  void end_output() const { shutdown(descriptor_, SHUT_WR); }

  void set_handler(ConnectionHandler& handler) {
    if (handler_ != nullptr) handler_ = &handler;
  }

  std::size_t memory() const { return sizeof *this + buffer_size_ + (tls_ ? kTlsMemory : 0); }

  void wake() {
    if (!open()) return;
    write();
    read();
  }

  // Closing with input unread would reset the connection, and the other end could lose the last
  // reply, which is often the one that says why. So input is discarded for a moment first.
  void abandon() {
    handler_ = nullptr;
    if (input_over_ || !open()) return close();
    if (tls_) tls_->close();
    end_output();
    after(kLinger, [](Socket& self) { self.close(); });
    read();
  }

  void give_up(const std::function<void(Transport)>& take) {
    handler_ = nullptr;
    if (open()) take({release(), std::move(tls_)});
  }

  // Events that nobody awaits are dropped only when they come, since most are soon awaited again.
  Poller::Read note_ready(Poller::Events ready) override {
    if (!open()) return {};
    if ((ready & (EPOLLERR | EPOLLHUP)) != 0) ready |= watched_;
    if ((ready & watched_ & ~awaited_) != 0) watch(awaited_);
    ready &= awaited_;
    has_room_ = (ready & EPOLLOUT) != 0;
    if ((ready & EPOLLIN) == 0) return {};
    return {descriptor_, {buffer_.get(), probing_ ? kProbingRead : buffer_size_}, last_read_size_};
  }

  void note_read(int result) override {
    if (result == -EAGAIN) return;
    awaited_ &= ~EPOLLIN;
    read_ = result;
    last_read_size_ = static_cast<std::size_t>(std::max(result, 0));
  }

  void preview() override {
    if (read_ && !tls_ && handler_ != nullptr) handler_->preview({buffer_.get(), last_read_size_});
  }

  void deliver() override {
    if (std::exchange(has_room_, false)) on_room();
    if (read_) on_read(*std::exchange(read_, std::nullopt));
  }

  // Output of several pieces is left to `wake`, whose one write takes them all.
  bool stage_write() {
    if (tls_ || !open() || !may_write()) return false;
    std::array<OutputPiece, 2> pieces;
    if (handler_->gather(pieces) != 1 || pieces[0].bytes.size() > kLargestStagedWrite) return false;
    loop_.poller().stage_write(descriptor_, pieces[0].bytes, *this);
    return true;
  }

  void write_staged() { loop_.poller().write_staged(); }

  // The `wake` that follows writes whatever is left, and so meets any failure again.
  void note_written(int result) override {
    if (result > 0) handler_->sent(static_cast<std::size_t>(result));
  }

 private:
  std::shared_ptr<Socket> shared() { return std::static_pointer_cast<Socket>(shared_from_this()); }
  bool open() const { return descriptor_ >= 0; }
  bool may_write() const { return !failing_ && (awaited_ & EPOLLOUT) == 0; }

  // `host` is empty if an address was dialled, since TLS forbids sending that as a name.
  void connect(const HostAddresses& endpoints, const TlsContext& tls, const std::string& host) {
    if (handler_ == nullptr) return;
    connecting_ = std::make_unique<tcp::socket>(loop_.io());
    asio::async_connect(
        *connecting_, endpoints, [self = shared(), tls, host](error_code failure, auto) {
          if (self->handler_ == nullptr) return;
          if (failure) return self->fail(failure.message());
          Transport transport{std::exchange(self->connecting_, nullptr)->release()};
          if (tls) {
            transport.tls =
                std::make_shared<TlsSession>(tls, TlsSession::Side::dialling, transport.descriptor);
            if (!host.empty()) transport.tls->ask_for(host);
          }
          self->adopt(std::move(transport));
          self->wake();
        });
  }

  bool shaking() const { return tls_ && !tls_->ready(); }

  void after(std::chrono::seconds delay, void (*act)(Socket&)) {
    timer_ = std::make_unique<asio::steady_timer>(loop_.io(), delay);
    timer_->async_wait([self = shared(), act](error_code cancelled) {
      if (!cancelled) act(*self);
    });
  }

  void await(Poller::Events event) {
    awaited_ |= event;
    if ((watched_ & event) == 0) watch(awaited_);
  }

  void watch(Poller::Events events) {
    const Status status = loop_.poller().watch(descriptor_, *this, watched_, events);
    if (!status) return fail_soon(status.error().message);
    watched_ = events;
  }

  void read() {
    if (reading_ || input_over_ || !open()) return;
    if (handler_ != nullptr && !handler_->wants_input() && !shaking()) return;
    reading_ = true;
    await(EPOLLIN);
  }

  // The next `wake` asks for the next read, so a ConnectionHandler gets at most one read to a turn.
  void on_read(int result) {
    const auto count = static_cast<std::size_t>(std::max(result, 0));
    input_over_ |= count == 0;
    if (handler_ == nullptr) {
      reading_ = false;
      return count == 0 ? close() : read();
    }
    loop_.wake();
    if (result < 0) return fail(reason_for(-result));
    if (count == 0) return shaking() ? fail("End of file") : handler_->input_ended();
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

  // The ConnectionHandler's room could be gone by the Poller's next round, so this read is made at
  // once. A failure is left for the next read to find. Returns whether it had room.
  bool read_in_place() {
    if (tls_ || handler_ == nullptr) return false;
    const std::span<char> room = handler_->input_room();
    if (room.empty()) return false;
    const std::size_t most = std::min(room.size(), kLargestReadInPlace);
    const ssize_t count = recv(descriptor_, room.data(), most, 0);
    if (count > 0) handler_->filled(static_cast<std::size_t>(count));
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
    if (!may_write()) return;
    if (shaking()) {
      if (const Status shaken = tls_->shake(); !shaken) return fail_soon(shaken.error().message);
      if (tls_->wants_room()) await_room();
      if (shaking()) return;
    }
    std::size_t written = 0;
    Buffers buffers;
    while (const std::size_t size = gather(buffers)) {
      if (written >= handler_->write_share()) return await_room();
      const auto count = send(buffers);
      if (!count) return fail_soon(count.error().message);
      if (*count > 0) handler_->sent(*count);
      if (*count < (tls_ ? 1 : size)) return await_room();
      written += *count;
    }
  }

  // Returns how many bytes there are to send.
  std::size_t gather(Buffers& buffers) {
    std::array<OutputPiece, OutputPiece::kAtOnce> pieces;
    std::size_t size = 0;
    buffers.clear();
    for (const OutputPiece& piece : std::span{pieces}.first(handler_->gather(pieces))) {
      const std::string_view bytes = piece.bytes.substr(0, kLargestWrite - size);
      if (!bytes.empty()) buffers.push_back({const_cast<char*>(bytes.data()), bytes.size()});
      size += bytes.size();
    }
    return size;
  }

  // TLS encrypts a piece at a time.
  Result<std::size_t> send(Buffers& buffers) {
    const auto [first, size] = buffers.front();
    if (tls_) return tls_->send({static_cast<const char*>(first), size});
    const msghdr all{.msg_iov = buffers.data(), .msg_iovlen = buffers.size()};
    const ssize_t count = buffers.size() == 1 ? ::send(descriptor_, first, size, MSG_NOSIGNAL)
                                              : sendmsg(descriptor_, &all, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) return Error{reason_for(errno)};
    return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }

  void await_room() { await(EPOLLOUT); }

  void on_room() {
    awaited_ &= ~EPOLLOUT;
    if (handler_ == nullptr) return;
    wake();
    loop_.wake();
  }

  // Within `wake`, the ConnectionHandler may not be told.
  void fail_soon(std::string why) {
    failing_ = true;
    asio::post(loop_.io(), [self = shared(), why = std::move(why)] { self->fail(why); });
  }

  void fail(const std::string& why) {
    if (handler_ == nullptr) return;
    input_over_ = true;
    loop_.wake();
    handler_->disconnected(why);
  }

  int release() {
    awaited_ = 0;
    MAYFLY_CHECK(static_cast<bool>(loop_.poller().watch(descriptor_, *this, watched_, 0)));
    watched_ = 0;
    return std::exchange(descriptor_, -1);
  }

  void close() {
    error_code ignored;
    if (connecting_) connecting_->close(ignored);
    if (open()) ::close(release());
    timer_.reset();
  }

  EventLoop& loop_;
  ConnectionHandler* handler_;
  int descriptor_ = -1;
  Poller::Events awaited_ = 0;
  Poller::Events watched_ = 0;  // Those that are awaited, and perhaps some that were.
  std::optional<int> read_;     // The result of a read that has not been delivered yet.
  bool has_room_ = false;       // The same for room to write.
  std::size_t last_read_size_ = 0;
  std::unique_ptr<tcp::socket> connecting_;
  std::shared_ptr<Lookup> lookup_;
  std::shared_ptr<TlsSession> tls_;
  std::size_t buffer_size_ = kSmallRead;
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(kSmallRead);
  std::unique_ptr<asio::steady_timer> timer_;
  bool reading_ = false;  // From asking for a read until its bytes have been served.
  bool probing_ = false;
  bool failing_ = false;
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
  bool stage_write() override { return socket_->stage_write(); }
  void write_staged() override { socket_->write_staged(); }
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
