#pragma once

#include "media/attachment_fields.h"

namespace sayso {

// Takes TypeSafe's `assets` out of a request's body, and puts their placeholders in place of their
// references. Every asset and every part must be used.
std::vector<Attachment> take_assets(Json& body, Parts parts);

}  // namespace sayso
