#include "runtime/perception.h"

#include <algorithm>

#include "base/fail.h"

namespace sayso {
namespace {

constexpr Index kCacheBytes = Index{256} << 20;

// In their order, without repeats.
Media distinct(const Media& media) {
  Media once;
  std::map<std::string_view, const Medium*> by_mark;
  for (const std::shared_ptr<const Medium>& medium : media) {
    const auto [known, fresh] = by_mark.emplace(medium->mark, medium.get());
    if (fresh) {
      once.push_back(medium);
    } else if (known->second != medium.get() && *known->second != *medium) {
      fail(ErrorCode::invalid, "two different media have the mark {}", medium->mark);
    }
  }
  return once;
}

MediumRow row_of(const MediumPiece& piece, Index index, bool together) {
  const auto narrow = [](Index value) { return static_cast<std::int32_t>(value); };
  MediumRow row{.ahead = together ? narrow(piece.rows - 1 - index) : 0};
  if (piece.columns == 0) return row;
  row.shifts = {narrow(-index), narrow(index / piece.columns - index),
                narrow(index % piece.columns - index)};
  if (index == piece.rows - 1)
    row.saved = narrow(piece.rows - std::max(piece.columns, piece.rows / piece.columns));
  return row;
}

}  // namespace

Perception::Perception(const Checkpoint& language_model, const EngineOptions& options) {
  if (!options.towers) return;
  const Checkpoint towers =
      towers_in(options.mmproj.empty() ? language_model : Checkpoint::open(options.mmproj));
  if (towers.tensors.empty() && options.mmproj.empty()) return;
  weights_ = std::make_unique<Weights>(towers, options);
  const int threads = describe_run(towers, options).threads;
  towers_ = load_towers(language_model, towers, {options.picture_tokens, [&](Index rows) {
                                                   return weights_->make_backend(threads, rows);
                                                 }});
  weights_->save();
  weights_->upload_weights();
  fingerprint_ = std::format("{} {}", towers.fingerprint, options.picture_tokens);
}

Tower& Perception::tower_for(const Medium& medium) const {
  const bool sound = medium.kind == Medium::Kind::sound;
  Tower* tower = (sound ? towers_.audio : towers_.vision).get();
  if (tower == nullptr)
    fail(ErrorCode::unavailable, "this model has no tower to {} with", sound ? "hear" : "see");
  return *tower;
}

Index Perception::page_tokens() const {
  constexpr Index kSide = 1600;
  Index rows = 0;
  for (const MediumPiece& piece : towers_.vision->lay_out({Medium::Kind::picture, kSide, kSide}))
    rows += piece.rows;
  return rows;
}

std::shared_ptr<PromptMedia> Perception::lay_out(const Media& media, const Tokenizer& tokenizer,
                                                 const ModelShape& model) const {
  if (media.empty()) return nullptr;
  auto laid_out = std::make_shared<PromptMedia>();
  for (const std::shared_ptr<const Medium>& medium : distinct(media)) {
    const bool together = model.pictures_are_runs && medium->kind != Medium::Kind::sound;
    Prompt meaning;
    for (const MediumPiece& piece : tower_for(*medium).lay_out(*medium)) {
      const Prompt markup = tokenizer.markup(piece.markup);
      if (markup.bytes() > std::ranges::count(piece.markup, '\n'))
        fail(ErrorCode::bad_model, "the tokenizer lacks the tower's markers {}", piece.markup);
      meaning.append(markup);
      for (Index row = 0; row < piece.rows; ++row)
        meaning.control(laid_out->add_row(row_of(piece, row, together)));
    }
    laid_out->add_mark(medium->mark, meaning);
  }
  return laid_out;
}

void Perception::encode(const Media& media, PromptMedia* laid_out, const std::stop_token& stop) {
  if (laid_out == nullptr || !laid_out->values.empty()) return;
  auto row = laid_out->rows.begin();
  for (const std::shared_ptr<const Medium>& medium : distinct(media)) {
    const std::shared_ptr<const Encoded> found = encoded(medium, stop);
    const Index width = tower_for(*medium).width();
    for (Index i = 0; i < std::ssize(found->values) / width; ++i, ++row) {
      row->content = found->first_content + i;
      row->values = std::span(found->values).subspan(i * width, width);
    }
    laid_out->values.push_back(found);
  }
}

Index Perception::Encoded::bytes() const {
  return medium->bytes() + Index{sizeof(float)} * std::ssize(values);
}

// The contents are compared too: a forged hash collision could plant one picture as another.
std::shared_ptr<const Perception::Encoded> Perception::find(const Medium& medium) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find_if(cache_, [&](const std::shared_ptr<const Encoded>& entry) {
    return entry->medium.get() == &medium ||
           (entry->medium->mark == medium.mark && *entry->medium == medium);
  });
  if (known == cache_.end()) return nullptr;
  cache_.splice(cache_.begin(), cache_, known);
  return *known;
}

std::shared_ptr<const Perception::Encoded> Perception::encoded(
    const std::shared_ptr<const Medium>& medium, const std::stop_token& stop) {
  std::unique_lock running(running_, std::defer_lock);
  while (true) {  // the thread that holds the towers may be encoding this very medium
    if (std::shared_ptr<const Encoded> known = find(*medium)) return known;
    if (running) break;
    if (stop.stop_requested()) throw cancellation();
    (void)running.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20));
  }
  auto fresh = std::make_shared<const Encoded>(
      Encoded{medium, contents_ + 1, tower_for(*medium).encode(*medium, stop)});
  contents_ += fresh->values.size();

  const std::scoped_lock lock(mutex_);
  cache_.push_front(fresh);
  for (cached_bytes_ += fresh->bytes(); cached_bytes_ > kCacheBytes; cache_.pop_back())
    cached_bytes_ -= cache_.back()->bytes();
  return fresh;
}

}  // namespace sayso
