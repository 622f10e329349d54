#pragma once

#include "media/contents.h"
#include "media/decoding.h"

namespace sayso {

// Has one of the programs in `folder` (see apps/decode) decode the file in a process of its own. A
// crash, a hang and a file that it refuses are all the file's errors.
Contents decode_in_helper(const std::filesystem::path& folder, const Attachment& file,
                          const DecodeOrder& order, double seconds, const std::stop_token& stop);

// Likewise one sheet of an XLSX file, as one piece of CSV. Without a name, it must have only one.
Contents decode_sheet(const std::filesystem::path& folder, std::string_view workbook,
                      const std::string& name);

}  // namespace sayso
