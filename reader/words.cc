#include "reader/words.h"

#include "absl/strings/str_format.h"

namespace opscope::reader {

std::string Grouped(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string Count(uint64_t number, std::string_view noun) {
  const char* plural = noun.ends_with('s') ? "es" : "s";
  return Grouped(number).append(" ").append(noun).append(number == 1 ? "" : plural);
}

std::string Duration(double seconds) {
  if (seconds < 999.5e-6) return absl::StrFormat("%.3g us", seconds * 1e6);
  if (seconds < 999.5e-3) return absl::StrFormat("%.3g ms", seconds * 1e3);
  return absl::StrFormat("%.2f s", seconds);
}

std::string Ranks(const std::set<int>& ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (auto it = ranks.begin(); it != ranks.end();) {
    if (it != ranks.begin()) text += ", ";
    const int first = *it;
    int last = first;
    while (++it != ranks.end() && *it - 1 == last) last = *it;
    text += std::to_string(first);
    if (last != first) text.append("-").append(std::to_string(last));
  }
  return text;
}

}  // namespace opscope::reader
