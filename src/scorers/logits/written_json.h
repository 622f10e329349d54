#pragma once

#include "scorers/prompted_model.h"

namespace sayso {

// The baseline that reading logits is compared with: the model writes the answers as JSON.
WrittenAnswers write_answers(PromptedModel& model, const Request& request,
                             const std::stop_token& stop);

}  // namespace sayso
