// sayso-decode-* FORMAT CHARACTERS PICTURES FRAMES SECONDS HEARS FLAGS < FILE
//
// Writes the records of media/decoding.h. These are programs of their own so that a bad file can
// crash nothing else, and so that Sayso need not load their libraries.
#include <sys/resource.h>

#include "base/fail.h"
#include "base/files.h"
#include "decode/extract.h"

namespace sayso::decode {
namespace {

void confine() {
  const auto limit = [](auto resource, rlim_t most) {
    const rlimit both{most, most};
    setrlimit(resource, &both);
  };
#if !defined(SAYSO_SANITIZED)  // a sanitizer's shadow memory alone is past any limit
  limit(RLIMIT_DATA, rlim_t{1} << 30);
#endif
  limit(RLIMIT_CPU, 600);  // in case its parent is killed
  limit(RLIMIT_CORE, 0);
  setpriority(PRIO_PROCESS, 0, 10);  // inference gets the CPU first
}

void run(std::string_view format, const DecodeOrder& order) {
  try {
    Extract extract(order);
    decode(format, read_standard_input(), extract);
    extract.finish();
  } catch (const Error& error) {
    write_record(
        error.code() == ErrorCode::unavailable ? Record::Type::needs_sight : Record::Type::refusal,
        error.what());
  } catch (const std::exception& error) {
    write_record(Record::Type::refusal,
                 std::format("it is damaged, or takes too much memory ({})", error.what()));
  }
}

}  // namespace
}  // namespace sayso::decode

int main(int argc, char** argv) {
  if (argc != 8) return 2;
  const auto number = [&](int place) { return std::stol(argv[place]); };
  if (number(7) != 0) sayso::spell_options_as_flags();
  sayso::decode::confine();
  sayso::decode::run(argv[1], {number(2), number(3), number(4), number(5), number(6)});
}
