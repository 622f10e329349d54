#pragma once

#include <string_view>

#include "base/fail.h"
#include "base/types.h"

// What passes between Sayso and its decoders (apps/decode).
namespace sayso {

// A decoder's arguments, after the word for the file's format.
struct DecodeOrder {
  Index most_characters = 0;
  Index most_pictures = 0;  // 0 for a model without image input
  Index most_frames = 0;
  Index most_seconds = 0;
  Index hears = 0;                            // whether a soundtrack is wanted
  Index flags = options_are_flags() ? 1 : 0;  // in its messages; see spell_options
};

// A decoder's output is a series of these, each followed by its bytes.
struct Record {
  enum class Type : Index {
    text,
    picture,  // RGB
    figure,   // a page whose text is there too, so that a request can do without it
    frame,
    sound,        // floats
    unread,       // names something in the file that is left out
    refusal,      // says what is wrong with the file
    needs_sight,  // likewise, if a model that sees could take it
    end,
  };

  Type type = Type::end;
  Index size = 0;
  Index width = 1;
  Index second = 0;  // of a frame
};

inline constexpr std::string_view kToSee =
    "load one that sees, such as `model` HuggingFaceTB/SmolVLM-256M-Instruct";

// A decoder's format that asks for one sheet of a workbook as CSV. The sheet's name may follow.
inline constexpr std::string_view kSheetFormat = "sheet:";

// What is unread when a figure is left out.
inline constexpr std::string_view kFigures = "pictures and drawings";

}  // namespace sayso
