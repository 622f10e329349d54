// DOCX and PPTX, whose paragraphs and tables have the same names.

#include <algorithm>
#include <format>
#include <map>

#include "decode/documents/package.h"
#include "text/unicode.h"

namespace sayso::decode {
namespace {

// A row's cells may be wrapped in content controls.
void add_cells(pugi::xml_node node, Extract& out, std::string& row) {
  for (const pugi::xml_node child : node.children()) {
    if (child.name() != std::string_view("tc")) {
      add_cells(child, out, row);
      continue;
    }
    row += " " + replace_all(trimmed(text_under(child, out)), "\n", " ");
    const int columns = child.child("tcPr").child("gridSpan").attribute("val").as_int(1);
    for (int i = 0; i < std::clamp(columns, 1, 64); ++i) row += " |";
  }
}

// Formatting that changes what a run says: without it, a struck 30 and a 14 would read as 3014.
std::string marked(const std::string& text, pugi::xml_node format) {
  const auto is_on = [&](const char* name) {
    return format.child(name) && format.child(name).attribute("val").as_bool(true) &&
           format.child(name).attribute("val").value() != std::string_view("off");
  };
  if (is_blank(text)) return text;
  if (is_on("strike") || is_on("dstrike") ||
      format.attribute("strike").as_string("noStrike") != std::string_view("noStrike"))
    return "~~" + text + "~~";
  if (is_on("vanish")) return "(hidden: " + text + ")";
  const bool raised =
      format.child("vertAlign").attribute("val").value() == std::string_view("superscript") ||
      format.attribute("baseline").as_int() > 0;
  return raised ? "^" + text : text;
}

std::string chosen_entry(pugi::xml_node list) {
  int place =
      list.child("result").attribute("val").as_int(list.child("default").attribute("val").as_int());
  for (const pugi::xml_node entry : list.children("listEntry")) {
    if (place-- == 0) return entry.attribute("val").value();
  }
  return "";
}

std::string text_of(pugi::xml_node element, Extract& out) {
  // A Fallback repeats its sibling for older programs, and rPh is a reading aid.
  static const std::map<std::string_view, std::string> kFixed = {
      {"br", "\n"}, {"cr", "\n"},     {"tab", "\t"},    {"ptab", "\t"}, {"noBreakHyphen", "-"},
      {"del", ""},  {"moveFrom", ""}, {"Fallback", ""}, {"pPr", ""},    {"lstStyle", ""},
      {"rPh", ""}};
  static const std::map<std::string_view, std::string> kUnread = {{"pic", "pictures"},
                                                                  {"imagedata", "pictures"},
                                                                  {"blip", "pictures"},
                                                                  {"chart", "charts"},
                                                                  {"relIds", "diagrams"},
                                                                  {"object", "embedded objects"},
                                                                  {"oleObj", "embedded objects"},
                                                                  {"altChunk", "embedded objects"},
                                                                  {"sym", "symbols"},
                                                                  {"checkBox", "check boxes"}};
  const std::string_view name = element.name();
  if (const auto fixed = kFixed.find(name); fixed != kFixed.end()) return fixed->second;
  if (const auto unread = kUnread.find(name); unread != kUnread.end())
    out.pass_over(unread->second);
  if (name == "t" || (name == "text" && element.text())) return element.text().get();
  if (name == "p")
    return (element.child("pPr").child("numPr") ? "- " : "") +
           std::string(trimmed(text_under(element, out))) + "\n";
  if (name == "r") return marked(text_under(element, out), element.child("rPr"));
  if (name == "ddList") return chosen_entry(element);
  if (name == "oMath") {
    out.pass_over("equations");
    return "(equation)";
  }
  if (name == "txbxContent") return "\n" + text_under(element, out);
  if (name != "tr") return text_under(element, out);
  std::string row = "|";
  const int skipped = element.child("trPr").child("gridBefore").attribute("val").as_int();
  for (int i = 0; i < std::min(skipped, 64); ++i) row += " |";
  add_cells(element, out, row);
  return row.find_first_not_of("| ") == std::string::npos ? "" : row + "\n";
}

// The parts around the main text, by the type of their link.
void read_asides(Package& package, const std::string& part, Extract& out) {
  static const std::pair<std::string_view, std::string> kAsides[] = {
      {"header", "Header:"},     {"footer", "Footer:"},    {"footnotes", "Footnotes:"},
      {"endnotes", "Endnotes:"}, {"notesSlide", "Notes:"}, {"comments", "Comments:"}};
  const std::vector<Package::Link> links = package.links(part);
  for (const auto& [type, heading] : kAsides) {
    out.add_heading(heading);
    std::set<std::string> seen;  // first, odd and even pages often have the same header
    for (const Package::Link& link : links) {
      if (link.type != type) continue;
      if (const auto [text, added] = seen.insert(text_under(package.open(link.part), out)); added)
        out.add_lines(*text);
    }
  }
}

}  // namespace

std::string text_under(pugi::xml_node node, Extract& out) {
  std::string text;
  for (const pugi::xml_node child : node.children()) text += text_of(child, out);
  return text;
}

void read_docx(std::string_view bytes, Extract& out) {
  Package package(bytes);
  const auto [part, document] = package.main("document");
  out.add_lines(text_under(document, out));
  read_asides(package, part, out);
}

void read_pptx(std::string_view bytes, Extract& out) {
  Package package(bytes);
  const auto [part, presentation] = package.main("presentation");
  const std::vector<Package::Link> links = package.links(part);
  int number = 0;
  for (const pugi::xml_node entry : presentation.child("sldIdLst").children("sldId")) {
    const std::string& name = linked_part(entry, links);
    const pugi::xml_node slide = package.open(name);
    out.add_heading(std::format("Slide {}{}:", ++number,
                                slide.attribute("show").as_bool(true) ? "" : " (hidden)"));
    out.add_lines(text_under(slide, out));
    read_asides(package, name, out);
  }
}

}  // namespace sayso::decode
