#include <algorithm>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <memory>
#include <vips/vips8>

#include "base/fail.h"
#include "decode/extract.h"
#include "text/unicode.h"

namespace sayso::decode {
namespace {
using vips::VImage;

constexpr Index kMostPixels = Index{1} << 27;  // phones reach 108 million
constexpr std::string_view kJpeg = "jpegload_buffer";
constexpr std::string_view kPng = "pngload_buffer";
constexpr std::string_view kTiff = "tiffload_buffer";

// libvips is never left to choose, since it also has loaders that follow references to other files.
std::string_view loader_for(std::string_view bytes) {
  for (const std::string_view loader : std::initializer_list<std::string_view>{
           kJpeg, kPng, "webpload_buffer", "gifload_buffer", kTiff, "heifload_buffer"}) {
    if (vips_foreign_is_a_buffer(loader.data(), bytes.data(), bytes.size())) return loader;
  }
  fail(ErrorCode::invalid, "it is cut off, or is no PNG, JPEG, GIF, BMP, WebP, TIFF or HEIC image");
}

// Reads the header. The pixels are decoded when they are used.
VImage open(std::string_view loader, std::string_view bytes, vips::VOption* options) {
  VipsBlob* blob = vips_blob_new(nullptr, bytes.data(), bytes.size());
  options->set("buffer", blob);
  vips_area_unref(VIPS_AREA(blob));
  VImage image;
  VImage::call(loader.data(), options->set("access", VIPS_ACCESS_SEQUENTIAL)
                                  ->set("memory", true)
                                  ->set("fail_on", VIPS_FAIL_ON_ERROR)
                                  ->set("out", &image));
  if (Index{image.width()} * image.height() > kMostPixels) {
    fail(ErrorCode::invalid, "it has {} by {} pixels, and the limit is {} in all", image.width(),
         image.height(), kMostPixels);
  }
  return image;
}

double scale_of(const VImage& image) {
  return std::sqrt(kKeptPixels / image.width() / image.height());
}

// When two threads race, libvips may only warn of a tile that it could not read, and leave it
// black.
std::atomic<bool> lost_a_tile = false;

// Colours are converted after shrinking, when there are fewer of them.
void add_picture(VImage image, Extract& out) {
  if (image.coding() == VIPS_CODING_LABQ)  // its fourth band is no alpha
    image = image.LabQ2Lab().colourspace(VIPS_INTERPRETATION_sRGB);
  const bool cmyk = image.interpretation() == VIPS_INTERPRETATION_CMYK;
  if (image.has_alpha()) {
    const double white = cmyk ? 0 : image.format() == VIPS_FORMAT_USHORT ? 65535 : 255;
    image = image.flatten(VImage::option()->set("background", white));
  }
  if (scale_of(image) < 1) image = image.resize(scale_of(image));
  if (image.bands() >= 3 && image.get_typeof(VIPS_META_ICC_NAME) != 0) {
    image = image.icc_transform("srgb", VImage::option()
                                            ->set("embedded", true)
                                            ->set("input_profile", cmyk ? "cmyk" : "srgb")
                                            ->set("depth", 8));
  }
  image = image.colourspace(VIPS_INTERPRETATION_sRGB)
              .extract_band(0, VImage::option()->set("n", 3))
              .cast(VIPS_FORMAT_UCHAR)
              .copy_memory()  // rotating reads the rows out of order
              .autorot()
              .copy_memory();
  // libjpeg only warns of a scan that stops early, and paints the rest grey.
  if (lost_a_tile || std::string_view(vips_error_buffer()).contains("premature end"))
    throw vips::VError();
  out.add_pixels(Record::Type::picture, image.width(),
                 {static_cast<const std::uint8_t*>(image.data()),
                  std::size_t{3} * image.width() * image.height()});
}

void read_picture(std::string_view bytes, Extract& out) {
  const std::string_view loader = loader_for(bytes);
  VImage image = open(loader, bytes, VImage::option());
  if (loader == kJpeg && scale_of(image) <= 0.5) {  // shrink-on-load beats a full decode
    image = open(loader, bytes, VImage::option()->set("shrink", scale_of(image) <= 0.25 ? 4 : 2));
  }
  const int pages = vips_image_get_n_pages(image.get_image());
  add_picture(image, out);
  const bool animated_png =  // of which libvips knows nothing
      loader == kPng && bytes.substr(0, bytes.find("IDAT")).contains("acTL");
  if (animated_png || (loader != kTiff && pages > 1)) out.pass_over("all but one of its frames");
  for (int page = 1; loader == kTiff && page < pages; ++page)  // as scanners and faxes write them
    add_picture(open(loader, bytes, VImage::option()->set("page", page)), out);
}

}  // namespace

void decode(std::string_view /*format*/, std::string_view bytes, Extract& out) {
  g_log_set_default_handler(
      [](const char* /*domain*/, GLogLevelFlags /*level*/, const char* message, void* /*context*/) {
        if (std::string_view(message).starts_with("error in tile")) lost_a_tile = true;
      },
      nullptr);
  // The Python package has libvips's HEIC module beside this program, so that a wheel carries it.
  const auto home = std::filesystem::read_symlink("/proc/self/exe").replace_filename("vips");
  if (exists(home)) g_setenv("VIPSHOME", home.c_str(), TRUE);
  if (VIPS_INIT("sayso") != 0) throw vips::VError();
  vips_concurrency_set(2);  // one decodes while the other shrinks
  try {
    read_picture(bytes, out);
  } catch (const vips::VError& error) {
    std::string_view causes = error.what();
    fail(ErrorCode::invalid, "it is cut off or damaged ({:.200})", take_until(causes, '\n'));
  }
}

}  // namespace sayso::decode
