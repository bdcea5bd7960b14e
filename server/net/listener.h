// Accepts clients on the configured addresses, and hands them to the node.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <list>

#include "common/result.h"
#include "server/net/event_loop.h"

namespace mayfly {

class Node;

class Listener {
 public:
  Listener(EventLoop& loop, Node& node) : loop_{loop}, node_{node} {}

  Status open();

 private:
  struct Port {
    boost::asio::ip::tcp::acceptor acceptor;
    boost::asio::steady_timer rest;
  };

  Status listen_on(std::string host);
  void accept(Port& port);
  void welcome(boost::asio::ip::tcp::socket socket);

  EventLoop& loop_;
  Node& node_;
  std::list<Port> ports_;
};

}  // namespace mayfly
