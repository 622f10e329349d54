#pragma once

#include <string>
#include <string_view>

namespace sayso::decode {

// What a spreadsheet's number format says that a number means.
class NumberFormat {
 public:
  // `code` is the workbook's own for this id, or empty for a built-in one.
  NumberFormat(int id, std::string_view code);

  // Dates are ISO 8601, and other numbers keep their digits. Days count from 1900 or from 1904.
  [[nodiscard]] std::string show(double value, bool from_1904) const;

 private:
  bool date_ = false;
  bool time_ = false;
  bool elapsed_ = false;  // its hours go past 24
  bool percent_ = false;
  int digits_ = 0;      // to which it is padded with zeros
  std::string before_;  // a unit, like the next
  std::string after_;
  bool positive_only_ = false;  // other numbers have words of their own
};

}  // namespace sayso::decode
