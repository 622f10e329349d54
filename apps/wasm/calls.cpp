// The module's entry points. Each call gets a thread, so that the worker that owns the module stays
// free to read files, start threads and hear of cancellations.
#include <map>
#include <mutex>
#include <thread>

#include "wasm/tab.h"
#include "wire/errors.h"

extern "C" void browser_reply(int id, int status, const char* body, std::size_t size);

namespace sayso::wasm {
namespace {

Tab tab;
std::mutex mutex;
std::map<int, std::stop_source> running;

void serve(int id, const std::string& path, const std::string& body, const std::stop_token& stop) {
  HttpResponse response;
  try {
    response.body = to_text(tab.answer(path, body, stop));
  } catch (const std::exception& error) {
    response = error_response(error, Dialect::typesafe);
  }
  browser_reply(id, response.status, response.body.data(), response.body.size());
  const std::scoped_lock lock(mutex);
  running.erase(id);
}

}  // namespace

extern "C" void sayso_start(int id, const char* path, const char* body) {
  const std::scoped_lock lock(mutex);
  std::thread(serve, id, std::string(path), std::string(body), running[id].get_token()).detach();
}

extern "C" void sayso_cancel(int id) {
  const std::scoped_lock lock(mutex);
  if (const auto call = running.find(id); call != running.end()) call->second.request_stop();
}

}  // namespace sayso::wasm
