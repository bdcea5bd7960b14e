#include "ctl/drill/relays.h"

#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include <array>
#include <atomic>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <filesystem>
#include <thread>

#include "common/clock.h"

namespace mayfly::ctl::drill {
namespace {

namespace asio = boost::asio;
namespace fs = std::filesystem;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;

// Every node dials a peer by the same name, so only the kernel can tell which of them did.
// This is the inode of the dialling socket, or 0 if it has gone.
std::uint32_t inode_of_dialler(std::uint16_t from_port, std::uint16_t to_port) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{.nlmsg_len = sizeof request,
             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
             .nlmsg_flags = NLM_F_REQUEST},
            {.sdiag_family = AF_INET,
             .sdiag_protocol = IPPROTO_TCP,
             .idiag_states = ~0U,
             .id = {.idiag_sport = htons(from_port),
                    .idiag_dport = htons(to_port),
                    .idiag_src = {htonl(INADDR_LOOPBACK)},
                    .idiag_dst = {htonl(INADDR_LOOPBACK)},
                    .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const int kernel = ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (kernel < 0) return 0;
  const bool answered = ::send(kernel, &request, sizeof request, 0) > 0 &&
                        ::recv(kernel, &reply, sizeof reply, MSG_DONTWAIT) > 0;
  ::close(kernel);
  return answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? reply.body.idiag_inode : 0;
}

bool holds_socket(pid_t process, std::uint32_t inode) {
  const fs::path wanted = fmt::format("socket:[{}]", inode);
  std::error_code error;
  for (fs::directory_iterator file{fmt::format("/proc/{}/fd", process), error}, end; file != end;
       file.increment(error)) {
    if (fs::read_symlink(file->path(), error) == wanted) return true;
  }
  return false;
}

struct Link {
  tcp::socket near;
  tcp::socket far;
  std::uint16_t target = 0;
  std::uint32_t dialler = 0;
  pid_t suspect = 0;  // The last process that `dialler` was looked for in.
  bool from_suspect = false;
};

class AsioRelays final : public Relays {
 public:
  explicit AsioRelays(std::span<const std::uint16_t> targets) {
    for (const std::uint16_t target : targets) {
      tcp::acceptor acceptor{io_, {asio::ip::address_v4::loopback(), 0}};
      ports_.push_back(acceptor.local_endpoint().port());
      asio::co_spawn(io_, accept(std::move(acceptor), target), asio::detached);
    }
    thread_ = std::jthread{[this] { io_.run(); }};
  }
  ~AsioRelays() override { io_.stop(); }

  const std::vector<std::uint16_t>& ports() const override { return ports_; }
  void isolate(std::uint16_t target, pid_t process) override {
    cut_port_ = target;
    cut_process_ = process;
  }
  void heal() override { cut_process_ = 0; }

 private:
  awaitable<void> accept(tcp::acceptor acceptor, std::uint16_t target) {
    for (;;) {
      tcp::socket near = co_await acceptor.async_accept(use_awaitable);
      auto link = std::make_shared<Link>(std::move(near), tcp::socket{io_}, target);
      asio::co_spawn(io_, connect(std::move(link)), asio::detached);
    }
  }

  // An exception ends a coroutine, and a link closes with the last that holds it.
  awaitable<void> connect(std::shared_ptr<Link> link) {
    link->dialler =
        inode_of_dialler(link->near.remote_endpoint().port(), link->near.local_endpoint().port());
    co_await wait_while_cut(*link);
    const tcp::endpoint target{asio::ip::address_v4::loopback(), link->target};
    co_await link->far.async_connect(target, use_awaitable);
    link->near.set_option(tcp::no_delay{true});
    link->far.set_option(tcp::no_delay{true});
    asio::co_spawn(io_, pump(link, link->near, link->far), asio::detached);
    asio::co_spawn(io_, pump(link, link->far, link->near), asio::detached);
  }

  awaitable<void> pump(std::shared_ptr<Link> link, tcp::socket& from, tcp::socket& to) {
    std::array<char, 16384> bytes;
    try {
      for (;;) {
        const std::size_t size = co_await from.async_read_some(asio::buffer(bytes), use_awaitable);
        co_await wait_while_cut(*link);
        co_await asio::async_write(to, asio::buffer(bytes, size), use_awaitable);
      }
    } catch (const boost::system::system_error&) {
      // One end has closed, which the other end must not learn until the partition heals.
    }
    co_await wait_while_cut(*link);
    from.close();
    to.close();
  }

  awaitable<void> wait_while_cut(Link& link) {
    while (is_cut(link)) {
      asio::steady_timer timer{io_, 10ms};
      co_await timer.async_wait(use_awaitable);
    }
  }

  bool is_cut(Link& link) const {
    const pid_t process = cut_process_;
    if (process == 0) return false;
    if (link.target == cut_port_ || link.dialler == 0) return true;
    if (std::exchange(link.suspect, process) != process) {
      link.from_suspect = holds_socket(process, link.dialler);
    }
    return link.from_suspect;
  }

  asio::io_context io_;
  std::vector<std::uint16_t> ports_;
  std::atomic<std::uint16_t> cut_port_ = 0;
  std::atomic<pid_t> cut_process_ = 0;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<Relays>> Relays::start(std::span<const std::uint16_t> targets) {
  try {
    return std::unique_ptr<Relays>{std::make_unique<AsioRelays>(targets)};
  } catch (const boost::system::system_error& error) {
    return Error{fmt::format("cannot start the relays: {}", error.code().message())};
  }
}

}  // namespace mayfly::ctl::drill
