#include "server/net/lookup.h"

#include <string>
#include <thread>
#include <utility>

#include "server/net/event_loop.h"

namespace mayfly {

struct Lookup {
  Address address;
  LookupAnswer answer;  // It is empty once it has been called.
};

namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

// The lookups that wait on one loop.
class Waiting final : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit Waiting(asio::execution_context& context) : service{context} {}

  void add(const std::shared_ptr<Lookup>& lookup) {
    std::erase_if(lookups_, [](const auto& old) { return old.expired(); });
    lookups_.push_back(lookup);
  }

  void answer_all(const Address& address, const HostAddresses& found) {
    // The loop is over a copy, since an answer may start another lookup.
    for (const auto& weak : std::vector{lookups_}) {
      const auto lookup = weak.lock();
      if (lookup && lookup->address == address) answer(*lookup, found);
    }
  }

  static void answer(Lookup& lookup, const Result<HostAddresses>& result) {
    if (const auto call = std::exchange(lookup.answer, nullptr)) call(result);
  }

 private:
  void shutdown() override {}

  std::vector<std::weak_ptr<Lookup>> lookups_;
};

Result<HostAddresses> resolve(const Address& address) {
  asio::io_context unused;
  boost::system::error_code failure;
  const auto found = tcp::resolver{unused}.resolve(address.host, std::to_string(address.port),
                                                   tcp::resolver::numeric_service, failure);
  if (failure) return Error{failure.message()};
  return HostAddresses{found.begin(), found.end()};
}

}  // namespace

// A name that is slow to resolve would hold up all others in Asio's one resolving thread, and a
// dead member's name often is. So each lookup gets a thread.
std::shared_ptr<Lookup> look_up(EventLoop& loop, const Address& address, LookupAnswer answer) {
  auto lookup = std::make_shared<Lookup>(Lookup{address, std::move(answer)});
  asio::execution_context& context = loop.io();
  Waiting& waiting = asio::use_service<Waiting>(context);
  waiting.add(lookup);
  std::thread{[&loop, &waiting, address, weak = std::weak_ptr{lookup}] {
    loop.post([&waiting, address, weak, found = resolve(address)] {
      if (found) return waiting.answer_all(address, *found);
      if (const auto asker = weak.lock()) Waiting::answer(*asker, found);
    });
  }}.detach();
  return lookup;
}

}  // namespace mayfly
