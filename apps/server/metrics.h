#pragma once

#include <memory>
#include <string>

#include "sayso/engine.h"

namespace sayso::server {

// Prometheus metrics. Safe to share between threads.
class Metrics {
 public:
  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  // `route` must come from a fixed set, never from the client.
  void count_request(const std::string& route, int status, double seconds);
  void count_reload(bool succeeded);

  [[nodiscard]] std::string render(const Engine& engine, std::ptrdiff_t admitted) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace sayso::server
