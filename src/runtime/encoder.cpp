#include "runtime/encoder.h"

#include "base/fail.h"
#include "base/parallel.h"

namespace sayso {
namespace {

constexpr Index kMarkers = 2;    // special tokens around each window, such as [CLS] and [SEP]
constexpr Index kPassRows = 72;  // few enough that the activations stay in the second-level cache

Json tokenizer_file(const Checkpoint& checkpoint) {
  if (kind_of(checkpoint) != ModelKind::encoder) {
    fail(ErrorCode::bad_model, "{} is a language model, not a sentence encoder",
         checkpoint.path.string());
  }
  return read_model_json(checkpoint.path / "tokenizer.json");
}

}  // namespace

Encoder::Encoder(const Checkpoint& checkpoint, const EngineOptions& options, Index window)
    : tokenizer_(tokenizer_file(checkpoint)),
      info_(describe_run(checkpoint, options)),
      most_tokens_(options.max_request_tokens),
      window_(window),
      lanes_(info_.gpu.empty() ? info_.threads : 1),
      pass_rows_(info_.gpu.empty() ? kPassRows : info_.slice),
      weights_(checkpoint, options) {
  const Index rows = std::max(window, pass_rows_);
  for (int lane = 0; lane < lanes_; ++lane) {
    std::unique_ptr<Backend> backend = weights_.make_backend(1, rows);
    std::unique_ptr<Model> model = load_model(checkpoint, *backend);
    free_lanes_.push_back({std::move(backend), std::move(model)});
  }
  weights_.save();
  weights_.upload_weights();
  shape_ = free_lanes_.front().model->shape();
  window_ = std::min(window, shape_.context);
  if (tokenizer_.size() > shape_.vocabulary || window_ <= kMarkers) {
    fail(ErrorCode::bad_model,
         "an encoder of {} tokens and {} positions cannot serve a tokenizer of {}",
         shape_.vocabulary, shape_.context, tokenizer_.size());
  }
}

std::vector<Token> Encoder::tokenize(std::string_view text) const {
  constexpr Index kMostBytesPerToken = 16;  // far more than any real text has
  const Index fewest = std::ssize(text) / kMostBytesPerToken;
  std::vector<Token> tokens;
  if (fewest <= most_tokens_) tokens = tokenizer_.encode(text);
  if (const Index count = std::max(fewest, std::ssize(tokens)); count > most_tokens_) {
    throw TooManyTokens("the state", count, most_tokens_, "`max_request_tokens`", count > fewest);
  }
  return tokens;
}

Index Encoder::windows_for(Index tokens) const {
  return std::max<Index>(1, ceil_div(tokens, window_ - kMarkers));
}

Index Encoder::count_tokens(std::string_view text) const {
  const Index tokens = std::ssize(tokenize(text));
  return tokens + kMarkers * windows_for(tokens);
}

std::vector<Encoder::Embedding> Encoder::embed(std::span<const std::string> texts,
                                               const std::stop_token& stop) {
  std::vector<Embedding> embeddings(texts.size());
  std::vector<std::vector<Token>> tokens(texts.size());
  for_each_item(info_.threads, std::ssize(texts), [&](Index text, int /*thread*/) {
    try {
      tokens[text] = tokenize(texts[text]);
    } catch (...) {
      embeddings[text].failure = std::current_exception();
    }
  });

  std::vector<Window> windows;
  std::vector<Index> pass_starts;  // by window
  Index rows = pass_rows_;
  for (const std::span<const Token> text : tokens) {
    const Index count = windows_for(std::ssize(text));
    for (Index i = 0; i < count; ++i) {
      const Index first = std::ssize(text) * i / count;
      const Index length = std::ssize(text) * (i + 1) / count - first;
      if ((rows += length + kMarkers) > pass_rows_) {
        pass_starts.push_back(std::ssize(windows));
        rows = length + kMarkers;
      }
      windows.push_back({text.subspan(first, length)});
    }
  }
  pass_starts.push_back(std::ssize(windows));
  for_each_item(lanes_, std::ssize(pass_starts) - 1, [&](Index pass, int /*thread*/) {
    if (stop.stop_requested()) return;
    run(std::span(windows).subspan(pass_starts[pass], pass_starts[pass + 1] - pass_starts[pass]));
  });
  if (stop.stop_requested()) throw cancellation();

  auto window = windows.begin();
  for (std::size_t text = 0; text < texts.size(); ++text) {
    Embedding& embedding = embeddings[text];
    embedding.sum.resize(width());
    for (const auto end = window + windows_for(std::ssize(tokens[text])); window != end; ++window) {
      std::ranges::transform(embedding.sum, window->sum, embedding.sum.begin(), std::plus());
      if (window->failure) embedding.failure = window->failure;
      embedding.tokens += std::ssize(window->tokens) + kMarkers;
    }
  }
  return embeddings;
}

void Encoder::run(std::span<Window> windows) {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return !free_lanes_.empty(); });
  Lane lane = std::move(free_lanes_.back());
  free_lanes_.pop_back();
  lock.unlock();
  try {
    run_on(lane, windows);
  } catch (...) {  // a GPU can fail, and work on the thread pool must not throw
    for (Window& window : windows) window.failure = std::current_exception();
  }
  lock.lock();
  free_lanes_.push_back(std::move(lane));
  freed_.notify_one();
}

void Encoder::run_on(Lane& lane, std::span<Window> windows) const {
  Pass& pass = lane.pass;
  pass.rows.clear();
  pass.taps.clear();
  for (Window& window : windows) {
    window.sum.resize(width());
    const auto last = static_cast<std::int32_t>(window.tokens.size() + 1);
    for (std::int32_t position = 0; position <= last; ++position) {
      const Index row = std::ssize(pass.rows);
      const Token token = position == 0      ? tokenizer_.opening()
                          : position == last ? tokenizer_.closing()
                                             : window.tokens[position - 1];
      pass.rows.push_back({token, position, kNoSlot, true, kAllLayers, position, last - position});
      pass.taps.push_back({row, shape_.layers, window.sum});
    }
  }
  lane.model->run(pass);
}

}  // namespace sayso
