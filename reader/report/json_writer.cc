#include "reader/report/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "runtime/format/text.h"

namespace opscope::reader {

void JsonWriter::Raw(std::string_view json) {
  if (needs_comma_) text_ += ',';
  text_ += json;
  needs_comma_ = true;
}

std::string JsonWriter::Indented() const {
  return nlohmann::ordered_json::parse(text_).dump(2, ' ', /*ensure_ascii=*/true) + '\n';
}

void JsonWriter::Key(std::string_view key) {
  String(key);
  text_ += ':';
  needs_comma_ = false;
}

void JsonWriter::Real(double number) {
  if (!std::isfinite(number)) return Raw("null");
  std::array<char, 32> digits{};
  const std::string_view text(digits.data(),
                              std::to_chars(digits.begin(), digits.end(), number).ptr);
  Raw(text);
  if (text.find_first_of(".e") == std::string_view::npos) text_ += ".0";
}

void JsonWriter::String(std::string_view text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    Raw("\"");
    text_.append(text) += '"';
  } else {
    Raw(nlohmann::ordered_json(format::ToUtf8(text)).dump(-1, ' ', /*ensure_ascii=*/true));
  }
}

}  // namespace opscope::reader
