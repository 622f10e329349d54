#include "decode/documents/package.h"

#include <zip.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/fail.h"

namespace sayso::decode {
namespace {
namespace fs = std::filesystem;

constexpr Index kMostEntries = 2048;

// A relationship's id keeps a prefix, since a slide has an id of its own too.
struct PrefixRemover : pugi::xml_tree_walker {
  template <class Named>
  static void remove_prefix(Named named) {
    const char* colon = std::strchr(named.name(), ':');
    if (colon != nullptr)
      named.set_name(std::strcmp(colon, ":id") == 0 ? "r:id" : std::string(colon + 1).c_str());
  }
  bool for_each(pugi::xml_node& node) override {
    remove_prefix(node);
    for (const pugi::xml_attribute attribute : node.attributes()) remove_prefix(attribute);
    return true;
  }
};

}  // namespace

Package::Package(std::string_view bytes, Index most_expanded)
    : archive_(nullptr, zip_discard), most_expanded_(most_expanded) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  archive_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
  if (!archive_) {
    zip_source_free(source);
    fail(ErrorCode::invalid, "{}",
         bytes.starts_with("\xD0\xCF\x11\xE0") ? "it has a password, or is in Office's older format"
                                               : "it is cut off, or is no Office file");
  }
  if (zip_get_num_entries(archive_.get(), 0) > kMostEntries)
    fail(ErrorCode::invalid, "it has more than {} parts", kMostEntries);
}

pugi::xml_node Package::open(const std::string& part) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen(archive_.get(), part.c_str(), ZIP_FL_NOCASE), zip_fclose);
  if (!file) fail(ErrorCode::invalid, "its part {:.100} is missing or damaged", part);
  std::string xml;
  char block[1 << 16];
  while (const Index count = zip_fread(file.get(), block, sizeof block)) {
    if (count < 0) fail(ErrorCode::invalid, "its part {:.100} is damaged", part);
    if ((expanded_ += count) > most_expanded_)
      fail(ErrorCode::invalid, "its XML expands to more than {} MiB", most_expanded_ >> 20);
    xml.append(block, count);
  }
  pugi::xml_document& document = *opened_.emplace_back(std::make_unique<pugi::xml_document>());
  const pugi::xml_parse_result parsed = document.load_buffer(
      xml.data(), xml.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  if (!parsed)
    fail(ErrorCode::invalid, "its part {:.100} is damaged: {}", part, parsed.description());
  PrefixRemover remover;
  document.traverse(remover);
  return document.document_element();
}

std::vector<Package::Link> Package::links(const std::string& part) {
  const fs::path folder = fs::path(part).parent_path();
  const std::string list = folder / "_rels" / (fs::path(part).filename().string() + ".rels");
  std::vector<Link> found;
  if (zip_name_locate(archive_.get(), list.c_str(), ZIP_FL_NOCASE) < 0) return found;
  for (const pugi::xml_node link : open(list).children("Relationship")) {
    if (link.attribute("TargetMode").value() == std::string_view("External")) continue;
    found.push_back(
        {link.attribute("Id").value(), fs::path(link.attribute("Type").value()).filename(),
         (folder / link.attribute("Target").value()).lexically_normal().relative_path()});
  }
  return found;
}

std::pair<std::string, pugi::xml_node> Package::main(const char* root) {
  for (const Link& link : links("")) {
    if (link.type != "officeDocument") continue;
    if (const pugi::xml_node node = open(link.part); std::strcmp(node.name(), root) == 0)
      return {link.part, node};
  }
  fail(ErrorCode::invalid, "it holds no {}, as its extension says it would", root);
}

const std::string& linked_part(pugi::xml_node element, const std::vector<Package::Link>& links) {
  const auto link = std::ranges::find(links, element.attribute("r:id").value(), &Package::Link::id);
  if (link == links.end()) fail(ErrorCode::invalid, "one of its sheets or slides is missing");
  return link->part;
}

}  // namespace sayso::decode
