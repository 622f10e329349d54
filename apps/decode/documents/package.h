#pragma once

#include <memory>
#include <pugixml.hpp>
#include <vector>

#include "decode/documents/document.h"

struct zip;

namespace sayso::decode {

// An Office file: a zip of XML parts that refer to each other. Names of elements and attributes
// come without their prefixes, which differ from program to program.
class Package {
 public:
  struct Link {
    std::string id;
    std::string type;  // the last word of its URL
    std::string part;
  };

  static constexpr Index kMostExpanded = 8 << 20;  // bytes of the parts that are read

  explicit Package(std::string_view bytes, Index most_expanded = kMostExpanded);

  // The main part, whose root must have this name.
  std::pair<std::string, pugi::xml_node> main(const char* root);
  pugi::xml_node open(const std::string& part);  // its root, which lives as long as this does
  // What a part refers to within the package.
  std::vector<Link> links(const std::string& part);

 private:
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  Index most_expanded_;
  Index expanded_ = 0;  // bytes
  std::vector<std::unique_ptr<pugi::xml_document>> opened_;
};

// The part that an element's relationship id stands for.
const std::string& linked_part(pugi::xml_node element, const std::vector<Package::Link>& links);

// The text under a node of any of the three formats, with a line for each paragraph or table row.
std::string text_under(pugi::xml_node node, Extract& out);

}  // namespace sayso::decode
