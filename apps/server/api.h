#pragma once

#include <mutex>
#include <optional>

#include "media/attachment_fields.h"
#include "media/evidence.h"
#include "server/budget.h"
#include "server/http/guard.h"
#include "server/metrics.h"
#include "wire/errors.h"

namespace sayso::server {

// The routes. They know nothing of sockets.
class Api {
 public:
  // An admitted request, with the queue and memory budget that it holds until it is answered.
  struct Call {
    explicit Call(Api& api)
        : place(api.queue_),
          bytes(api.body_bytes_),
          parsed(api.parsed_bytes_),
          media(api.media_bytes_),
          plan(api.plan_bytes_) {}

    HttpRequest request;
    Budget::Lease place;
    Budget::Lease bytes;
    Budget::Lease parsed;
    Budget::Lease media;
    Budget::Lease
        plan;  // awaited after `parsed`, never before, so that no two calls wait for each other
    std::stop_source stop;
    Stream stream;
  };

  Api(const Options& options, bool on_loopback);

  // Loads and warms the model. Calls in progress finish on the old one, which stays if this throws.
  void load_model();
  [[nodiscard]] std::shared_ptr<Engine> engine() const;
  [[nodiscard]] Metrics& metrics() { return metrics_; }
  void remove_expired_uploads() const;

  // Looks only at the headers, quickly. Returns the response, or nothing if it needs a worker.
  std::optional<HttpResponse> answer_head(const HttpRequest& request);

  // Takes a place in the queue for a call whose body has arrived, or throws.
  static void admit(Call& call) { call.place.draw(1); }

  // Does the work of an admitted call, on the calling thread. Failures become responses.
  HttpResponse answer(Call& call);

  [[nodiscard]] static HttpResponse refuse(const HttpRequest& request, const std::exception& error);

  // Adds the headers that every response has.
  void decorate(const HttpRequest& request, HttpResponse& response) const;
  void record(const HttpRequest& request, int status, double seconds);

 private:
  struct Route;
  static const Route* find_route(std::string_view path);

  HttpResponse systemone(Call& call);
  HttpResponse dry_run(Call& call);
  HttpResponse compare(Call& call);
  HttpResponse decisions(Call& call);
  HttpResponse chat(Call& call);
  HttpResponse upload(Call& call);
  HttpResponse download(Call& call);
  HttpResponse models();
  HttpResponse health();
  HttpResponse ready();
  HttpResponse scrape();
  HttpResponse openapi();

  // A /v1/systemone request, with its attachments in it.
  struct Prepared {
    Request request;
    std::shared_ptr<Engine> engine = {};
    Json attachments = {};
    double milliseconds = 0;
    Json prompts = {};  // that field, which only a dry run reads
  };
  Prepared prepare(Call& call);
  Evidence evidence_of(std::vector<Attachment> files, const Engine& model, Call& call);
  static Json json_of(Call& call, Parts* others = nullptr);
  void await_room_to_plan(const Request& request, Call& call) const;
  HttpResponse work_on(Call& call);
  // The engine, if a request may call it by this name.
  [[nodiscard]] std::shared_ptr<Engine> engine_for(const std::string& model) const;

  const Options& options_;
  Guard guard_;
  ContentsReader contents_;
  UploadStore uploads_;
  Metrics metrics_;
  Budget queue_;
  Budget body_bytes_;
  Budget parsed_bytes_;
  Budget media_bytes_;
  Budget plan_bytes_;
  std::time_t started_ = std::time(nullptr);
  std::mutex dry_run_mutex_;
  mutable std::mutex mutex_;  // guards the pointer below
  std::shared_ptr<Engine> engine_;
};

}  // namespace sayso::server
