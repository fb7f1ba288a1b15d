#include "runtime/core/format/text.h"

#include <uniconv.h>
#include <unistr.h>
#include <uniwidth.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace opscope::format {
namespace {

const uint8_t* Units(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

bool IsControl(char32_t code) {
  const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return (code < 0x20 && code != '\t') || (code >= 0x7F && code < 0xA0) || reorders;
}

bool IsPlain(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

std::string Convert(std::string_view text, bool escape_controls) {
  if (IsPlain(text)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    ucs4_t code = 0;
    const int bytes = u8_mbtoucr(&code, Units(text), text.size());
    if (bytes < 0) code = *Units(text);
    text.remove_prefix(std::max(bytes, 1));
    std::array<char, 12> piece{};
    const int size =
        escape_controls && IsControl(code)
            ? std::snprintf(piece.data(), piece.size(), code < 0x100 ? "\\x%02x" : "\\u%04x", code)
            : u8_uctomb(reinterpret_cast<uint8_t*>(piece.data()), code, piece.size());
    out.append(piece.data(), size);
  }
  return out;
}

}  // namespace

bool HasWord(std::string_view text, std::string_view word) {
  const auto small = [](char byte) { return static_cast<char>(byte | 0x20); };
  const auto is_letter = [&](char byte) { return small(byte) >= 'a' && small(byte) <= 'z'; };
  for (auto begin = text.begin(); begin != text.end();) {
    const auto end = std::find_if_not(begin, text.end(), is_letter);
    if (std::ranges::equal(std::string_view(begin, end), word, {}, small)) return true;
    begin = std::find_if(end, text.end(), is_letter);
  }
  return false;
}

size_t CountCharacters(std::string_view text) { return u8_mbsnlen(Units(text), text.size()); }

size_t WidthOf(std::string_view text) {
  if (IsPlain(text)) return text.size();
  const std::string shown = Printable(text);
  return u8_width(Units(shown), shown.size(), "UTF-8");
}

std::string Shortened(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && ContinuesCharacter(text[bytes])) --bytes;
  return std::string(text.substr(0, bytes)) + "...";
}

std::string ToUtf8(std::string_view bytes) {
  return u8_check(Units(bytes), bytes.size()) == nullptr ? std::string(bytes)
                                                         : Convert(bytes, false);
}

std::string FileToUtf8(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return ToUtf8(bytes.substr(3));
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return ToUtf8(bytes);
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&std::free)> text(
      u8_conv_from_encoding("UTF-16", iconveh_question_mark, bytes.data(), bytes.size(), nullptr,
                            nullptr, &size),
      &std::free);
  return text ? std::string(text.get(), text.get() + size) : std::string();
}

std::string Printable(std::string_view bytes) { return Convert(bytes, true); }

}  // namespace opscope::format
