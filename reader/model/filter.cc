#include "reader/model/filter.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <compare>
#include <ctime>
#include <set>

#include "reader/cali/stream.h"
#include "reader/model/values.h"
#include "runtime/core/condition/parser.h"

namespace opscope::model {
namespace {

using profile::Metadatum;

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

struct KeyTest {
  std::string key;
  Literal literal;
};

std::optional<condition::Mistake> ReadKeyTest(const condition::Test& test,
                                              std::span<const Run> runs,
                                              std::vector<KeyTest>& tests) {
  using condition::Mistake;
  const auto is_text = [](const condition::Token& token) {
    return token.kind == condition::Token::Kind::kWord ||
           token.kind == condition::Token::Kind::kString;
  };
  if (!is_text(test.name)) return Mistake{test.name, "expected a metadata key"};
  const std::string& key = test.name.text;
  if (const absl::Status known = CheckKey(key, runs); !known.ok())
    return Mistake{test.name, std::string(known.message())};
  if (!test.relation) return Mistake{test.sign, "expected one of == != < <= > >= ~"};
  if (!is_text(test.value)) return Mistake{test.value, "expected a value"};
  const Literal& literal = tests.emplace_back(KeyTest{key, Literal(test.value.text)}).literal;
  const auto suits = [&](const Run& run) {
    const std::optional<Metadatum> value = ValueOf(run, key);
    return value && literal.Suits(*value);
  };
  if (test.relation == condition::Relation::kMatches || std::ranges::any_of(runs, suits))
    return std::nullopt;
  return Mistake{test.value, key + " cannot be compared with " + cali::Quoted(literal.text) +
                                 ": give a number, true or false, or for a date YYYY-MM-DD"};
}

}  // namespace

std::optional<Metadatum> ValueOf(const Run& run, std::string_view key) {
  if (const Metadatum* datum = run.Find(key)) return *datum;
  if (key == kVerdictKey && !run.tree.verdict.empty()) {
    return Metadatum{std::string(key), run.tree.verdict, "string"};
  }
  const std::optional<double> seconds = key == kTimeKey ? run.Seconds() : std::nullopt;
  if (!seconds) return std::nullopt;
  return Metadatum{std::string(key), *seconds, "double"};
}

absl::Status CheckKey(std::string_view key, std::span<const Run> runs) {
  std::set<std::string_view> keys = {kTimeKey, kVerdictKey};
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
  std::vector<KeyTest> tests;
  const auto read = [&](const condition::Test& test, condition::Node& node) {
    node.subject = tests.size();
    return ReadKeyTest(test, runs, tests);
  };
  condition::SyntaxError error;
  std::optional<condition::Node> root = condition::ParseTree(text, read, error);
  if (!root) return absl::InvalidArgumentError(error.OneLine());
  return Filter([root = *std::move(root), tests = std::move(tests)](const Run& run) {
    return Evaluate(root, [&](const condition::Node& node) {
      const KeyTest& test = tests[node.subject];
      const std::optional<Metadatum> value = ValueOf(run, test.key);
      if (!value) return false;
      return node.pattern ? RE2::PartialMatch(TextOf(&*value), *node.pattern)
                          : Satisfies(test.literal.OrderOf(*value), node.relation);
    });
  });
}

}  // namespace opscope::model
