// Of Poppler's stable interfaces, only GLib's has annotations and forms.
#include "decode/documents/pdf_notes.h"

#include <poppler.h>

#include <memory>

#include "base/fail.h"
#include "text/unicode.h"

namespace sayso::decode {
namespace {

template <class Object>
using Owned = std::unique_ptr<Object, decltype(&g_object_unref)>;

std::string line_of(char* text) {
  const std::unique_ptr<char, decltype(&g_free)> owned(text, g_free);
  return replace_all(replace_all(trimmed(owned ? text : ""), "\r", " "), "\n", " ");
}

std::string annotations_of(PopplerPage* page, Extract& out) {
  std::string lines;
  GList* all = poppler_page_get_annot_mapping(page);
  for (GList* link = all; link != nullptr; link = link->next) {
    const auto [area, note] = *static_cast<PopplerAnnotMapping*>(link->data);
    const PopplerAnnotType type = poppler_annot_get_annot_type(note);
    if (type == POPPLER_ANNOT_STRIKE_OUT) {
      double height = 0;
      poppler_page_get_size(page, nullptr, &height);
      PopplerRectangle from_top{area.x1, height - area.y2, area.x2, height - area.y1};
      lines += "Struck out: " + line_of(poppler_page_get_text_for_area(page, &from_top)) + "\n";
    }
    if (type == POPPLER_ANNOT_FILE_ATTACHMENT) out.pass_over("embedded files");
    // Free text is drawn, so the text layer has it.
    if (!POPPLER_IS_ANNOT_MARKUP(note) || type == POPPLER_ANNOT_FREE_TEXT) continue;
    if (const std::string text = line_of(poppler_annot_get_contents(note)); !text.empty())
      lines += "Comment: " + text + "\n";
  }
  poppler_page_free_annot_mapping(all);
  return lines;
}

std::string boxes_of(PopplerPage* page, Extract& out) {
  std::string lines;
  GList* all = g_list_reverse(poppler_page_get_form_field_mapping(page));  // it comes last first
  for (GList* link = all; link != nullptr; link = link->next) {
    PopplerFormField* field = static_cast<PopplerFormFieldMapping*>(link->data)->field;
    if (poppler_form_field_get_field_type(field) != POPPLER_FORM_FIELD_BUTTON) continue;
    const PopplerFormButtonType type = poppler_form_field_button_get_button_type(field);
    // A group's buttons all have one name.
    if (type == POPPLER_FORM_BUTTON_RADIO) out.pass_over("radio buttons");
    if (type != POPPLER_FORM_BUTTON_CHECK) continue;
    const std::string label = line_of(poppler_form_field_get_alternate_ui_name(field));
    lines += std::format("Check box {}: {}\n",
                         label.empty() ? line_of(poppler_form_field_get_name(field)) : label,
                         poppler_form_field_button_get_state(field) ? "ticked" : "not ticked");
  }
  poppler_page_free_form_field_mapping(all);
  return lines;
}

}  // namespace

std::vector<std::string> read_pdf_notes(std::string_view bytes, Extract& out) {
  const std::unique_ptr<GBytes, decltype(&g_bytes_unref)> data(
      g_bytes_new_static(bytes.data(), bytes.size()), g_bytes_unref);
  const Owned<PopplerDocument> document(
      poppler_document_new_from_bytes(data.get(), nullptr, nullptr), g_object_unref);
  if (!document) fail(ErrorCode::invalid, "it is damaged");
  std::vector<std::string> notes(poppler_document_get_n_pages(document.get()));
  for (int index = 0; index < std::ssize(notes); ++index) {
    const Owned<PopplerPage> page(poppler_document_get_page(document.get(), index), g_object_unref);
    if (page) notes[index] = boxes_of(page.get(), out) + annotations_of(page.get(), out);
  }
  return notes;
}

}  // namespace sayso::decode
