#include "server/http/decompress.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <format>
#include <memory>

#include "wire/http.h"

namespace sayso::server {
namespace {
using Sink = std::function<void(std::string_view)>;
using Block = std::array<char, 1 << 16>;

[[noreturn]] void fail_corrupt(std::string_view coding, std::string_view cause) {
  throw HttpError(400, std::format("the body is not valid {}: {}", coding, cause));
}

void gunzip(std::string_view body, const Sink& sink) {
  z_stream stream{};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(body.data());
  stream.avail_in = body.size();
  Block block;
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    if (status == Z_STREAM_END) inflateReset(&stream);  // another member follows
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      fail_corrupt("gzip", stream.msg != nullptr ? stream.msg : "it is cut off");
    }
    sink({block.data(), block.size() - stream.avail_out});
  }
}

void unzstd(std::string_view body, const Sink& sink) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, 23);  // 8 MiB, as HTTP allows
  ZSTD_inBuffer in{body.data(), body.size(), 0};
  Block block;
  for (std::size_t pending = 1; pending != 0 || in.pos < in.size;) {
    ZSTD_outBuffer out{block.data(), block.size(), 0};
    pending = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(pending) != 0) fail_corrupt("zstd", ZSTD_getErrorName(pending));
    if (pending != 0 && in.pos == in.size && out.pos == 0) fail_corrupt("zstd", "it is cut off");
    sink({block.data(), out.pos});
  }
}

}  // namespace

void decompress(std::string_view coding, std::string_view body, const Sink& sink) {
  if (coding == "gzip" || coding == "x-gzip") return gunzip(body, sink);
  if (coding == "zstd") return unzstd(body, sink);
  throw HttpError(415, std::format("the Content-Encoding \"{:.50}\" is not gzip or zstd", coding));
}

}  // namespace sayso::server
