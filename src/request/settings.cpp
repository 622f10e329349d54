#include "request/settings.h"

#include <utility>

namespace sayso {

Settings merged(const Settings& settings, const Settings& defaults) {
  const auto either = [&](auto member) {
    return settings.*member ? settings.*member : defaults.*member;
  };
  return {either(&Settings::scoring),     either(&Settings::style),     either(&Settings::layout),
          either(&Settings::examples),    either(&Settings::orders),    either(&Settings::prior),
          either(&Settings::temperature), either(&Settings::shortlist), either(&Settings::focus)};
}

Settings read_settings(const Field& object) {
  Settings s;
  if (const Field f = object["scoring"]) s.scoring = static_cast<Scoring>(f.word(kScoringNames));
  if (const Field f = object["style"]) s.style = static_cast<Style>(f.word(kStyleNames));
  if (const Field f = object["layout"]) s.layout = static_cast<Layout>(f.word(kLayoutNames));
  if (const Field f = object["examples"]) s.examples = f.integer(0, Settings::kMostExamples);
  if (const Field f = object["orders"]) s.orders = f.integer(1, Settings::kMostOrders);
  if (const Field f = object["prior"]) s.prior = f.number(0, 1);
  if (const Field f = object["temperature"]) s.temperature = f.number(0.01, 100);
  if (const Field f = object["shortlist"]) s.shortlist = f.integer(0, Request::kMostOptions);
  if (const Field f = object["focus"]) s.focus = f.flag();
  return s;
}

Json settings_json(const Settings& s) {
  Json out = Json::object();
  if (s.scoring) out["scoring"] = kScoringNames[std::to_underlying(*s.scoring)];
  if (s.style) out["style"] = kStyleNames[std::to_underlying(*s.style)];
  if (s.layout) out["layout"] = kLayoutNames[std::to_underlying(*s.layout)];
  if (s.examples) out["examples"] = *s.examples;
  if (s.orders) out["orders"] = *s.orders;
  if (s.prior) out["prior"] = *s.prior;
  if (s.temperature) out["temperature"] = *s.temperature;
  if (s.shortlist) out["shortlist"] = *s.shortlist;
  if (s.focus) out["focus"] = *s.focus;
  return out;
}

}  // namespace sayso
