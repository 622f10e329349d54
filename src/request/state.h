#pragma once

#include "request/field.h"
#include "sayso/decision.h"

namespace sayso {

inline constexpr std::string_view kBlankShape = "blank";
inline constexpr std::string_view kAttachmentHeading = "Attached file";

// From text, an object or an array.
State read_state(const Field& field);

// "text", "json" for text that is JSON, "array", "blank", or for an object a digest of its members'
// names, which tells nothing of them. Wire formats may add their own.
std::string shape_of(const State& state);

// The state and what is attached, as one text in which only an attachment starts with its heading.
std::string with_attached(std::string_view state, std::string_view attached);

inline void set_state(Request& request, State state) {
  request.state = std::move(state.text);
  request.shape = std::move(state.shape);
  request.state_json = std::move(state.json);
}

inline State state_of(const Request& request) {
  return {request.state, request.shape, request.state_json};
}

}  // namespace sayso
