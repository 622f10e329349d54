#include "media/assets.h"

#include <cstring>

#include "base/fail.h"

namespace sayso {
namespace {

constexpr Index kMostAssets = 256;
constexpr Index kMostUses = 10000;
constexpr std::size_t kLongestReference = 1024;

Attachment read_asset(const Field& entry, const Parts& parts) {
  constexpr std::string_view kTypes[] = {"image"};
  if (entry.key().empty() || entry.key().size() > kLongestReference)
    throw FieldError({"assets"}, "a reference has 1 to 1024 bytes", "too_long");
  (void)entry["type"].word(kTypes);
  if (!entry["part"]) return read_image(entry.key(), entry["data_base64"]);
  const auto part = parts.find(entry["part"].text());
  if (part == parts.end()) entry["part"].refuse("is not the name of a part of a multipart body");
  return Attachment::bare_image(entry.key(), std::string(part->second));
}

class Placer {
 public:
  explicit Placer(std::span<const Attachment> assets) : uses(assets.size()), assets_(assets) {}

  // Replaces references by placeholders in string values at any depth, and never in keys.
  void place_in(Json& value) {
    if (value.is_string()) value = placed(value.get_ref<const std::string&>());
    if (!value.is_structured()) return;
    for (Json& inner : value) place_in(inner);
  }

  void place_in(Json& object, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (object.contains(key)) place_in(object[key]);
    }
  }

  std::vector<Index> uses;

 private:
  // From left to right. Of two references that start together, the longer is meant.
  std::string placed(std::string_view text) {
    const auto find = [&](const std::string& reference, std::size_t from) -> std::size_t {
      const void* found =
          memmem(text.data() + from, text.size() - from, reference.data(), reference.size());
      return found != nullptr ? static_cast<const char*>(found) - text.data() : text.size();
    };
    std::vector<std::pair<std::size_t, Index>> next;  // by asset: where, and minus its length
    for (const Attachment& asset : assets_)
      next.emplace_back(find(asset.reference, 0), -std::ssize(asset.reference));
    std::string out;
    for (std::size_t done = 0;;) {
      const Index first = std::ranges::min_element(next) - next.begin();
      out += text.substr(done, next[first].first - done);
      if (next[first].first == text.size()) return out;
      if (++total_ > kMostUses)
        fail(ErrorCode::invalid, "assets: they are used more than {} times", kMostUses);
      ++uses[first];
      out += assets_[first].placeholder;
      done = next[first].first + assets_[first].reference.size();
      for (std::size_t i = 0; i < next.size(); ++i) {
        if (next[i].first < done) next[i].first = find(assets_[i].reference, done);
      }
    }
  }

  std::span<const Attachment> assets_;
  Index total_ = 0;
};

}  // namespace

std::vector<Attachment> take_assets(Json& body, Parts parts) {
  std::vector<Attachment> assets;
  if (const Field all = Field(body)["assets"]) {
    const Parts given = parts;  // two assets may share one
    for (const Field& entry : all.members(0, kMostAssets, "assets")) {
      assets.push_back(read_asset(entry, given));
      assets.back().reference = entry.key();
      assets.back().place_in_text();
      if (entry["part"]) parts.erase(entry["part"].text());
    }
  }
  body.erase("assets");
  if (!parts.empty())
    fail(ErrorCode::malformed, "no asset names the part \"{:.100}\"", parts.begin()->first);
  if (assets.empty()) return assets;

  Placer placer(assets);
  placer.place_in(body, {"state", "instructions"});
  if (body.contains("questions")) {
    for (Json& question : body["questions"])
      placer.place_in(question, {"instructions", "criteria"});
  }
  if (const auto unused = std::ranges::find(placer.uses, 0); unused != placer.uses.end()) {
    fail(ErrorCode::malformed,
         "assets: \"{:.100}\" is in no string value of the state, the instructions or the criteria",
         assets[unused - placer.uses.begin()].reference);
  }
  return assets;
}

}  // namespace sayso
