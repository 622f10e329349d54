#include <poppler-document.h>
#include <poppler-page-renderer.h>
#include <poppler-page.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>

#include "base/fail.h"
#include "decode/documents/document.h"
#include "decode/documents/pdf_notes.h"
#include "text/unicode.h"

namespace sayso::decode {
namespace {

constexpr int kMostPages = 32;

// Pixels for each point, to give the page's longer side this many.
double scale_of(const poppler::page& page, double longer_side) {
  return longer_side / std::max({page.page_rect().width(), page.page_rect().height(), 1.0});
}

poppler::image render(const poppler::page& page, double scale, poppler::image::format_enum format) {
  poppler::page_renderer renderer;
  renderer.set_image_format(format);
  renderer.set_render_hints(poppler::page_renderer::antialiasing |
                            poppler::page_renderer::text_antialiasing);
  poppler::image image = renderer.render_page(&page, 72 * scale, 72 * scale);
  if (!image.is_valid()) fail(ErrorCode::invalid, "one of its pages is damaged");
  return image;
}

// Unless it is blank.
void show(const poppler::page& page, Record::Type type, Extract& out) {
  constexpr double kLongerSide = 1600;  // about 140 to the inch, at which small print can be read
  const poppler::image image =
      render(page, scale_of(page, kLongerSide), poppler::image::format_rgb24);
  std::vector<std::uint8_t> rgb;
  for (Index y = 0; y < image.height(); ++y) {
    const char* row = image.const_data() + y * image.bytes_per_row();
    rgb.insert(rgb.end(), row, row + 3 * image.width());
  }
  if (!std::equal(rgb.begin() + 3, rgb.end(), rgb.begin()))
    out.add_pixels(type, image.width(), rgb);
}

// Shares of a page, from a small rendering.
struct Ink {
  double worded = 0;  // within the words of the text layer
  double other = 0;   // and outside them, such as pictures and drawings
  double fine = 0;    // of that, what is as finely broken as writing: no flat fill or straight rule
};

Ink measure_ink(const poppler::page& page, const std::vector<poppler::text_box>& words) {
  const double scale = scale_of(page, 400);
  const poppler::image image = render(page, scale, poppler::image::format_gray8);
  const Index width = image.width();
  const Index height = image.height();
  std::vector<bool> worded(width * height);
  const auto pixel = [&](double point, Index margin, Index end) {
    return std::clamp(static_cast<Index>(point * scale) + margin, Index{0}, end);
  };
  for (const poppler::text_box& word : words) {
    const poppler::rectf box = word.bbox();
    for (Index y = pixel(box.top(), -1, height); y < pixel(box.bottom(), 2, height); ++y) {
      std::fill(worded.begin() + y * width + pixel(box.left(), -1, width),
                worded.begin() + y * width + pixel(std::max(box.left(), box.right()), 2, width),
                true);
    }
  }
  const auto shade = [&](Index x, Index y) -> int {
    return static_cast<unsigned char>(image.const_data()[y * image.bytes_per_row() + x]);
  };
  const double share = 1 / static_cast<double>(width * height);
  Ink ink;
  std::array<double, 8> shades{};
  for (Index y = 1; y < height; ++y) {
    for (Index x = 1; x < width; ++x) {
      const bool corner =
          std::abs(shade(x, y) - shade(x - 1, y) - shade(x, y - 1) + shade(x - 1, y - 1)) > 24;
      (worded[y * width + x] ? ink.worded : ink.fine) += corner ? share : 0;
      if (!worded[y * width + x]) shades[shade(x, y) / 32] += share;
    }
  }
  ink.other = std::accumulate(shades.begin(), shades.end(), 0.0) -
              std::ranges::max(shades);  // less the paper
  return ink;
}

// The page's own layout keeps a table's columns apart, also where a cell is empty. Only the places
// that are blank in all of a block's lines are cut, to two spaces.
std::string text_of(const poppler::page& page) {
  const poppler::byte_array bytes = page.text({}, poppler::page::physical_layout).to_utf8();
  const std::string all = replace_all({bytes.data(), bytes.size()}, "\f", "");
  std::string text;
  for (std::string_view rest = all; !rest.empty();) {
    const std::string_view block = rest.substr(0, rest.find("\n\n\n"));
    rest.remove_prefix(std::min(rest.size(), block.size() + 1));
    const auto for_each_place = [&](const auto& visit) {
      Index place = -1;
      for (const char c : block)
        visit(c, place = c == '\n' ? -1 : place + ((c & 0xC0) != 0x80 ? 1 : 0));
    };
    std::vector<bool> kept(block.size() + 2);
    for_each_place([&](char c, Index place) {
      if (c != ' ' && c != '\n') kept[place] = kept[place + 1] = kept[place + 2] = true;
    });
    for_each_place([&](char c, Index place) { text.append(c == '\n' || kept[place] ? 1 : 0, c); });
    text += '\n';
  }
  return text;
}

enum class Look { text, text_and_figures, scan };

Look look_of(const poppler::page& page, bool sees) {
  constexpr double kFigure = 0.005;    // of a page
  constexpr double kWriting = 0.0005;  // likewise: less than one line
  const std::vector<poppler::text_box> words = page.text_list();
  if (sees && words.empty()) return Look::scan;  // which saves decoding its picture twice
  const Ink ink = measure_ink(page, words);
  // A scanner or an archive may have stamped a few words on it.
  if (words.size() <= 30 && ink.fine > std::max(kWriting, ink.worded)) return Look::scan;
  return ink.other > kFigure || ink.fine > kWriting ? Look::text_and_figures : Look::text;
}

}  // namespace

void read_pdf(std::string_view bytes, Extract& out) {
  poppler::set_debug_error_function([](const std::string& /*message*/, void* /*context*/) {},
                                    nullptr);
  // Poppler would make what it can of a file that is cut off.
  const bool whole =
      bytes.find("%%EOF", bytes.size() - std::min<std::size_t>(bytes.size(), 1024)) !=
      std::string_view::npos;
  const std::unique_ptr<poppler::document> document(
      whole ? poppler::document::load_from_raw_data(bytes.data(), static_cast<int>(bytes.size()))
            : nullptr);
  if (!document) fail(ErrorCode::invalid, "it is cut off, or is no PDF");
  if (document->is_locked()) fail(ErrorCode::invalid, "it has a password");
  if (document->pages() > kMostPages)
    fail(ErrorCode::invalid, "it has {} pages, and the limit is {}", document->pages(), kMostPages);
  if (document->has_embedded_files()) out.pass_over("embedded files");
  const std::vector<std::string> notes = read_pdf_notes(bytes, out);
  const bool sees = out.order.most_pictures > 0;
  Index figures = 0;

  for (int index = 0; index < document->pages(); ++index) {
    const std::unique_ptr<poppler::page> page(document->create_page(index));
    if (!page) fail(ErrorCode::invalid, "its page {} is damaged", index + 1);
    const Look look = look_of(*page, sees);
    if (look == Look::scan && !sees) {
      fail(ErrorCode::unavailable,
           "its page {} is a picture or a scan, and this model reads text only", index + 1);
    }
    if (document->pages() > 1) out.add_heading(std::format("Page {}:", index + 1));
    if (look == Look::scan) show(*page, Record::Type::picture, out);
    if (look == Look::text_and_figures && ++figures <= out.order.most_pictures) {
      show(*page, Record::Type::figure, out);
    } else if (look == Look::text_and_figures) {
      out.pass_over(std::string(kFigures));
    }
    out.add_lines(text_of(*page));
    out.add_lines(notes.at(index));
  }
}

}  // namespace sayso::decode
