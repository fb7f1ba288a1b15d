#include "runtime/condition/condition.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "runtime/condition/node.h"
#include "runtime/format/text.h"

namespace opscope::condition {
namespace {

constexpr size_t kExcerptBytes = 60;  // On each side of the caret.

bool Continues(char byte) { return (byte & 0xC0) == 0x80; }

size_t CountCharacters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, Continues);
}

bool Compare(double value, Relation relation, double number) {
  switch (relation) {
    case Relation::kUnequal:
      return value != number;
    case Relation::kLess:
      return value < number;
    case Relation::kAtMost:
      return value <= number;
    case Relation::kGreater:
      return value > number;
    case Relation::kAtLeast:
      return value >= number;
    default:
      return value == number;
  }
}

// "a.cc" and "src/a.cc" both name "/home/src/a.cc".
bool NamesFile(std::string_view name, std::string_view path) {
  while (name.starts_with("./")) name.remove_prefix(2);
  return path == name || (path.ends_with(name) && path[path.size() - name.size() - 1] == '/');
}

bool Compare(std::string_view value, const Node& node) {
  if (node.pattern) return RE2::PartialMatch({value.data(), value.size()}, *node.pattern);
  const bool equal = node.field == Field::kFile ? NamesFile(node.text, value) : value == node.text;
  return equal == (node.relation == Relation::kEqual);
}

bool Evaluate(const Node& node, Subject& subject) {
  const auto holds = [&](const Node& operand) { return Evaluate(operand, subject); };
  switch (node.kind) {
    case Node::Kind::kAll:
      return std::ranges::all_of(node.operands, holds);
    case Node::Kind::kAny:
      return std::ranges::any_of(node.operands, holds);
    case Node::Kind::kNot:
      return !holds(node.operands.front());
    case Node::Kind::kNumber: {
      const std::optional<double> value = subject.Number(node.field);
      return value && Compare(*value, node.relation, node.number);
    }
    case Node::Kind::kText:
      for (size_t index = 0; index == 0 || node.field == Field::kDType; ++index) {
        const std::optional<std::string_view> value = subject.Text(node.field, index);
        if (!value) break;
        if (Compare(*value, node)) return true;
      }
  }
  return false;
}

uint32_t FieldsOf(const Node& node) {
  uint32_t fields = node.operands.empty() ? 1U << static_cast<int>(node.field) : 0;
  for (const Node& operand : node.operands) fields |= FieldsOf(operand);
  return fields;
}

}  // namespace

size_t SyntaxError::character() const {
  return CountCharacters(std::string_view(text).substr(0, offset)) + 1;
}

std::string SyntaxError::OneLine() const {
  return absl::StrCat("at character ", character(), ": ", message);
}

std::string SyntaxError::Excerpt() const {
  size_t begin = offset - std::min(offset, kExcerptBytes);
  size_t end = std::min(text.size(), offset + kExcerptBytes);
  while (begin < offset && Continues(text[begin])) ++begin;
  while (end < text.size() && end < offset + 2 * kExcerptBytes && Continues(text[end])) ++end;
  const auto shown = [&](size_t from, size_t to) {
    std::string piece = text.substr(from, to - from);
    std::ranges::replace(piece, '\t', ' ');
    return format::Printable(piece);
  };
  const std::string before = (begin > 0 ? "..." : "") + shown(begin, offset);
  return absl::StrCat("  ", before, shown(offset, end), end < text.size() ? "..." : "", "\n  ",
                      std::string(CountCharacters(before), ' '), "^");
}

std::optional<Condition> Condition::Parse(std::string_view text, SyntaxError& error) {
  Condition condition;
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return condition;
  std::optional<Node> root = ParseTree(text, error);
  if (!root) {
    error.text = text;
    return std::nullopt;
  }
  condition.root_ = std::make_shared<const Node>(*std::move(root));
  condition.fields_ = FieldsOf(*condition.root_);
  return condition;
}

bool Condition::Holds(Subject& subject) const { return !root_ || Evaluate(*root_, subject); }

}  // namespace opscope::condition
