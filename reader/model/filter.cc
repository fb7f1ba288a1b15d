#include "reader/model/filter.h"

#include <re2/re2.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <compare>
#include <ctime>
#include <memory>
#include <set>

#include "reader/cali/stream.h"
#include "reader/model/values.h"

namespace opscope::model {
namespace {

using profile::Metadatum;

constexpr int kMaxNesting = 100;
constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kWordEnds = " \t\r\n()=!<>~\"'";

// Seconds since 1970 from the first, up to but not including the second.
using Period = std::pair<int64_t, int64_t>;

// A whole day, minute or second of local time.
std::optional<Period> ParsePeriod(std::string text) {
  std::ranges::replace(text, 'T', ' ');
  using Unit = int std::tm::*;
  constexpr std::array<std::pair<const char*, Unit>, 3> kForms = {
      {{"%Y-%m-%d", &std::tm::tm_mday},
       {"%Y-%m-%d %H:%M", &std::tm::tm_min},
       {"%Y-%m-%d %H:%M:%S", &std::tm::tm_sec}}};
  for (const auto& [form, unit] : kForms) {
    std::tm begin{};
    const char* rest = strptime(text.c_str(), form, &begin);
    if (rest == nullptr || *rest != '\0') continue;
    begin.tm_isdst = -1;
    std::tm end = begin;
    ++(end.*unit);
    const int day = begin.tm_mday;
    const Period period = {std::mktime(&begin), std::mktime(&end)};
    if (begin.tm_mday == day) return period;
  }
  return std::nullopt;
}

// The right side of a comparison, in each type that it can be read as.
struct Literal {
  explicit Literal(const std::string& word) : text(word), period(ParsePeriod(word)) {
    if (int64_t integer = 0; cali::ParseNumber(text, integer)) {
      number = integer;
    } else if (double real = 0; cali::ParseNumber(text, real)) {
      number = real;
    } else if (strcasecmp(text.c_str(), "true") == 0 || strcasecmp(text.c_str(), "false") == 0) {
      number = text.size() == 4 ? 1 : 0;
    }
  }

  bool Suits(const Metadatum& value) const {
    return !NumberOf(value) || number || (value.type == "date" && period);
  }

  std::partial_ordering OrderOf(const Metadatum& value) const {
    const std::optional<long double> left = NumberOf(value);
    if (!left) return std::get<std::string>(value.value) <=> text;
    if (number) return *left <=> *number;
    if (!Suits(value)) return std::partial_ordering::unordered;
    return (*left >= period->second ? 1 : *left < period->first ? -1 : 0) <=> 0;
  }

  std::string text;
  std::optional<Period> period;
  std::optional<long double> number;
};

class Parser {
 public:
  Parser(std::string_view text, std::span<const Run> runs) : text_(text), runs_(runs) {}

  absl::StatusOr<Filter> Parse() {
    if (AtEnd()) return Filter([](const Run&) { return true; });
    Filter filter = Joined(true, 0);
    if (!AtEnd()) Fail("expected `and`, `or` or the end");
    if (!status_.ok()) return status_;
    return filter;
  }

 private:
  bool AtEnd() {
    offset_ = std::min(text_.find_first_not_of(kBlanks, offset_), text_.size());
    return offset_ == text_.size();
  }

  Filter Fail(const std::string& message) {
    status_.Update(
        absl::InvalidArgumentError("at character " + std::to_string(offset_ + 1) + ": " + message));
    offset_ = text_.size();
    return {};
  }

  bool TakeSign(std::string_view sign) {
    if (AtEnd() || !text_.substr(offset_).starts_with(sign)) return false;
    offset_ += sign.size();
    return true;
  }

  std::string_view PeekWord() {
    return AtEnd() ? "" : text_.substr(offset_, text_.find_first_of(kWordEnds, offset_) - offset_);
  }

  bool TakeKeyword(std::string_view keyword) {
    const std::string_view word = PeekWord();
    if (word.size() != keyword.size()) return false;
    if (strncasecmp(word.data(), keyword.data(), word.size()) != 0) return false;
    offset_ += word.size();
    return true;
  }

  // A word, or anything in quotes.
  std::string TakeText(const std::string& what) {
    if (!AtEnd() && (text_[offset_] == '"' || text_[offset_] == '\'')) {
      const size_t end = text_.find(text_[offset_], offset_ + 1);
      if (end != std::string_view::npos) {
        const size_t begin = std::exchange(offset_, end + 1) + 1;
        return std::string(text_.substr(begin, end - begin));
      }
      Fail("this quote is not closed");
    }
    const std::string_view word = PeekWord();
    offset_ += word.size();
    if (word.empty()) Fail("expected " + what);
    return std::string(word);
  }

  // Parts joined by `or` if `any`, else by `and`.
  Filter Joined(bool any, int depth) {
    std::vector<Filter> parts;
    do {
      parts.push_back(any ? Joined(false, depth) : Single(depth));
    } while (TakeKeyword(any ? "or" : "and"));
    return [any, parts = std::move(parts)](const Run& run) {
      return any ==
             std::ranges::any_of(parts, [&](const Filter& part) { return part(run) == any; });
    };
  }

  Filter Single(int depth) {
    if (depth > kMaxNesting) return Fail("the condition is nested too deeply");
    if (TakeKeyword("not")) return std::not_fn(Single(depth + 1));
    if (!TakeSign("(")) return Comparison();
    Filter inner = Joined(true, depth + 1);
    return TakeSign(")") ? inner : Fail("expected `)`");
  }

  Filter Comparison() {
    const std::string key = TakeText("a metadata key");
    status_.Update(CheckKey(key, runs_));
    static constexpr std::array<std::string_view, 8> kSigns = {
        "==", "!=", "<=", ">=", "=", "<", ">", "~"};
    const auto* found = std::ranges::find_if(kSigns, [&](auto sign) { return TakeSign(sign); });
    if (found == kSigns.end()) return Fail("expected one of == != < <= > >= ~");
    const std::string_view sign = *found;
    const Literal literal(TakeText("a value"));
    if (sign == "~") {
      const auto pattern = std::make_shared<const RE2>(literal.text, RE2::Quiet);
      if (!pattern->ok()) return Fail("bad regular expression: " + pattern->error());
      return [key, pattern](const Run& run) {
        const std::optional<Metadatum> value = ValueOf(run, key);
        return value && RE2::PartialMatch(TextOf(&*value), *pattern);
      };
    }
    const bool suits_any = std::ranges::any_of(runs_, [&](const Run& run) {
      const std::optional<Metadatum> value = ValueOf(run, key);
      return value && literal.Suits(*value);
    });
    if (!suits_any) {
      status_.Update(absl::InvalidArgumentError(
          key + " cannot be compared with " + cali::Quoted(literal.text) +
          ": give a number, true or false, or for a date YYYY-MM-DD"));
    }
    return [key, sign, literal](const Run& run) {
      const std::optional<Metadatum> value = ValueOf(run, key);
      if (!value) return false;
      const std::partial_ordering order = literal.OrderOf(*value);
      if (sign == "!=") return std::is_neq(order);
      return (std::is_lt(order) && sign[0] == '<') || (std::is_gt(order) && sign[0] == '>') ||
             (std::is_eq(order) && sign.back() == '=');
    };
  }

  std::string_view text_;
  std::span<const Run> runs_;
  size_t offset_ = 0;
  absl::Status status_;
};

}  // namespace

std::optional<Metadatum> ValueOf(const Run& run, std::string_view key) {
  if (const Metadatum* datum = run.Find(key)) return *datum;
  const std::optional<double> seconds = key == kTimeKey ? run.Seconds() : std::nullopt;
  if (!seconds) return std::nullopt;
  return Metadatum{std::string(key), *seconds, "double"};
}

absl::Status CheckKey(std::string_view key, std::span<const Run> runs) {
  std::set<std::string_view> keys = {kTimeKey};
  for (const Run& run : runs) {
    for (const Metadatum& datum : run.tree.metadata) keys.insert(datum.key);
    if (keys.contains(key)) return absl::OkStatus();
  }
  std::string message = "no run has the key " + cali::Quoted(key) + "; the keys are";
  const char* separator = " ";
  for (const std::string_view known : keys) {
    message.append(std::exchange(separator, ", ")).append(known);
  }
  return absl::InvalidArgumentError(message);
}

absl::StatusOr<Filter> ParseFilter(std::string_view text, std::span<const Run> runs) {
  return Parser(text, runs).Parse();
}

}  // namespace opscope::model
