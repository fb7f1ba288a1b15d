#include "reader/model/values.h"

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

namespace opscope::model {

std::optional<long double> NumberOf(const profile::Metadatum& datum) {
  if (const auto* integer = std::get_if<int64_t>(&datum.value)) return *integer;
  if (const auto* real = std::get_if<double>(&datum.value)) return *real;
  if (const auto* flag = std::get_if<bool>(&datum.value)) return *flag ? 1 : 0;
  return std::nullopt;
}

int Compare(const profile::Metadatum* a, const profile::Metadatum* b) {
  enum Kind : uint8_t { kNumber, kNan, kText, kMissing };
  const auto kind_of = [](const profile::Metadatum* datum) {
    if (datum == nullptr) return kMissing;
    const std::optional<long double> number = NumberOf(*datum);
    return !number ? kText : std::isnan(*number) ? kNan : kNumber;
  };
  const Kind kind = kind_of(a);
  if (kind != kind_of(b)) return kind - kind_of(b);
  if (kind == kText)
    return std::get<std::string>(a->value).compare(std::get<std::string>(b->value));
  if (kind != kNumber || *NumberOf(*a) == *NumberOf(*b)) return 0;
  return *NumberOf(*a) < *NumberOf(*b) ? -1 : 1;
}

std::string TextOf(const profile::Metadatum* datum) {
  if (datum == nullptr) return "-";
  if (const auto* text = std::get_if<std::string>(&datum->value)) return *text;
  if (const auto* flag = std::get_if<bool>(&datum->value)) return *flag ? "true" : "false";
  std::array<char, 40> text{};
  if (const auto* real = std::get_if<double>(&datum->value)) {
    return {text.data(), std::to_chars(text.begin(), text.end(), *real).ptr};
  }
  const time_t integer = std::get<int64_t>(datum->value);
  if (std::tm time{}; datum->type == "date" && localtime_r(&integer, &time) != nullptr) {
    return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S", &time)};
  }
  return std::to_string(integer);
}

}  // namespace opscope::model
