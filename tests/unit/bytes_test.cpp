// What stands in for mmap and utf8proc in a browser, against those.
#include <gtest/gtest.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <random>

#include "base/files.h"
#include "base/stored.h"
#include "text/unicode.h"

namespace sayso::test {
namespace {

TEST(StoredFile, PiecesGiveTheBytesThatAMappingDoes) {
  std::mt19937 random(1);
  std::string contents((3 << 20) + 17, 0);
  std::ranges::generate(contents, [&] { return static_cast<char>(random()); });
  const std::string path = testing::TempDir() + "sayso-pieces-" + std::to_string(getpid());
  save_text(path, contents);
  const StoredFile mapped(path, true);
  for (int attempt = 0; attempt < 20; ++attempt) {
    const StoredFile pieces(path, false);
    ASSERT_EQ(pieces.size(), mapped.size());
    for (int read = 0; read < 10; ++read) {
      const StoredBytes rest = pieces.bytes().from(random() % pieces.size());
      const Index count = std::min(rest.size(), Index{1} << random() % 22);
      const std::byte* expected = mapped.bytes().from(mapped.size() - rest.size()).read();
      ASSERT_TRUE(std::equal(expected, expected + count, rest.part(0, count).read()));
    }
  }
  std::filesystem::remove(path);
}

TEST(Utf8, EveryCodePointIsWrittenAndReadBack) {
  for (std::int32_t code = 0; code <= 0x10FFFF; ++code) {
    std::string text;
    append_code_point(text, code);
    utf8proc_uint8_t expected[4];
    ASSERT_EQ(text, std::string(expected, expected + utf8proc_encode_char(code, expected)));
    std::string_view rest = text;
    ASSERT_EQ(pop_code_point(rest), utf8proc_codepoint_valid(code) ? code : -1);
  }
}

TEST(Utf8, BadSequencesAreThoseOfUtf8proc) {
  for (int start = 0; start <= 0xFFFF; ++start) {
    for (const std::string_view end : {"", "\x80", "\xBF\xBF", "\x80z", "z\x80"}) {
      const std::string text =
          std::string{static_cast<char>(start >> 8), static_cast<char>(start)}.append(end);
      std::int32_t expected = -1;
      const Index size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                          std::ssize(text), &expected);
      std::string_view rest = text;
      ASSERT_EQ(pop_code_point(rest), expected) << start;
      ASSERT_EQ(std::ssize(text) - std::ssize(rest), std::max<Index>(1, size)) << start;
    }
  }
}

}  // namespace
}  // namespace sayso::test
