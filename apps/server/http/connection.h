#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/thread_pool.hpp>
#include <map>

#include "server/api.h"

namespace sayso::server {

// What all connections share. Apart from `api`, only the network thread touches it.
struct Connections {
  const Options& options;
  Api& api;
  boost::asio::thread_pool& workers;  // one thread for each place in the queue
  bool draining = false;
  // For each open connection, a function that closes it if it is between requests.
  std::map<const void*, std::function<void()>> open = {};
};

// Serves HTTP/1.1 on the socket until either side is done.
void start_connection(boost::asio::ip::tcp::socket socket, Connections& shared);

}  // namespace sayso::server
