#include "reader/cali/stream.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <unordered_map>

#include "reader/cali/encoding.h"

namespace opscope::cali {
namespace {

constexpr std::array<Node, 12> kBuiltIn = {{
    {0, "usr", kTypeAttribute},
    {1, "int", kTypeAttribute},
    {2, "uint", kTypeAttribute},
    {3, "string", kTypeAttribute},
    {4, "addr", kTypeAttribute},
    {5, "double", kTypeAttribute},
    {6, "bool", kTypeAttribute},
    {7, "type", kTypeAttribute},
    {8, "cali.attribute.name", kNameAttribute, 3},
    {9, "cali.attribute.type", kNameAttribute, 7},
    {10, "cali.attribute.prop", kNameAttribute, 1},
    {11, "ptr", kTypeAttribute},
}};

constexpr std::array<bool, 256> kSpecial = [] {
  std::array<bool, 256> special{};
  special[','] = special['='] = special['\\'] = special['\n'] = true;
  return special;
}();

std::string_view Trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

template <typename T>
bool FromChars(std::string_view text, T& number) {
  text = Trimmed(text);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

bool ParseNumber(std::string_view text, int64_t& number) { return FromChars(text, number); }
bool ParseNumber(std::string_view text, uint64_t& number) { return FromChars(text, number); }
bool ParseNumber(std::string_view text, double& number) { return FromChars(text, number); }

std::string Quoted(std::string_view text) {
  constexpr size_t kShown = 60;
  return "\"" + std::string(text.substr(0, kShown)) + (text.size() > kShown ? "...\"" : "\"");
}

class Stream::Parser {
 public:
  explicit Parser(Stream& stream)
      : stream_(stream), nodes_(stream.nodes_), next_(stream.text_.data()) {
    const size_t likely_nodes = std::min<size_t>(stream.text_.size() / 48, 1 << 16);
    nodes_.reserve(likely_nodes + kBuiltIn.size());
    nodes_.assign(kBuiltIn.begin(), kBuiltIn.end());
    small_ids_.resize(4 * likely_nodes + 256, kNoNode);
    for (NodeIndex i = 0; i < kBuiltIn.size(); ++i) small_ids_[i] = i;
  }

  // The text ends with '\n'.
  absl::Status Run(bool has_last_line_end) {
    const char* const end = next_ + stream_.text_.size();
    uint32_t last_node_line = 0;
    while (next_ != end) {
      ++line_;
      while (*next_ == ' ' || *next_ == '\t') ++next_;
      if (*next_ == '\n') {
        ++next_;
        continue;
      }
      const bool read = ReadLine();
      if (!has_last_line_end && LineReaches(end)) {
        stream_.terminated_ = false;
        if (!read && !is_record_ && line_ == 1) return stream_.Error(line_, error_);
        if (!read || kind_ != "globals" || !data_.empty() || refs_.empty()) {
          return stream_.Truncated(line_);
        }
      }
      if (!read) return stream_.Error(line_, error_);
      if (kind_ == "node") last_node_line = line_;
    }
    // A node is written only just before the first record that needs it.
    if (last_node_line > (stream_.records_.empty() ? 0 : stream_.records_.back().line)) {
      return stream_.Error(last_node_line,
                           "the file is truncated: it ends before the record that uses this node");
    }
    if (stream_.records_.empty()) {
      return stream_.Error(std::max(line_, 1U), "the file is empty or truncated: it has no record");
    }
    return CheckNodes();
  }

 private:
  bool LineReaches(const char* end) const {
    return separator_ == '\n' ? next_ == end : std::memchr(next_, '\n', end - next_) == end - 1;
  }

  // Up to the next separator. Escapes are undone in place.
  std::string_view Token() {
    char* const begin = next_;
    char* in = begin;
    while (!kSpecial[static_cast<unsigned char>(*in)]) ++in;
    char* out = in;
    while (*in == '\\' || !kSpecial[static_cast<unsigned char>(*in)]) {
      if (*in == '\\' && in[1] != '\n') {
        *out++ = in[1] == 'n' ? '\n' : in[1];
        in += 2;
      } else {
        *out++ = *in++;
      }
    }
    separator_ = *in;
    next_ = in + 1;
    return {begin, out};
  }

  bool Fail(std::string message) {
    error_ = std::move(message);
    return false;
  }

  bool ReadNode(NodeIndex& index) {
    const std::string_view text = Token();
    uint64_t id = 0;
    if (!ParseNumber(text, id)) return Fail(Quoted(text) + " is not a node's id");
    NodeIndex& slot =
        id < small_ids_.size() ? small_ids_[id] : large_ids_.try_emplace(id, kNoNode).first->second;
    if (slot == kNoNode) {
      slot = nodes_.size();
      nodes_.push_back({.id = id, .line = line_});
    }
    index = slot;
    return true;
  }

  bool ReadLine() {
    is_record_ = Token() == "__rec" && separator_ == '=';
    if (!is_record_) return Fail("not a record of Caliper's text format, which starts with __rec=");
    kind_ = Trimmed(Token());
    refs_.clear();
    attributes_.clear();
    data_.clear();
    NodeIndex self = kNoNode;
    NodeIndex parent = kNoNode;
    while (separator_ != '\n') {
      if (separator_ != ',') return Fail("a field has more values than it should");
      const std::string_view key = Token();
      if (key == "__rec") return Fail("a record starts inside another, which is truncated");
      while (separator_ == '=') {
        bool read = true;
        if (key == "id") {
          read = ReadNode(self);
        } else if (key == "attr") {
          read = ReadNode(attributes_.emplace_back());
        } else if (key == "data") {
          data_.push_back(Token());
        } else if (key == "parent") {
          read = ReadNode(parent);
        } else if (key == "ref") {
          read = ReadNode(refs_.emplace_back());
        } else {
          Token();
        }
        if (!read) return false;
      }
    }
    if (kind_ == "node") return Define(self, parent);
    if (kind_ == "ctx" || kind_ == "globals") return AddRecord();
    return Fail("there is no record of the kind " + Quoted(kind_));
  }

  bool Define(NodeIndex self, NodeIndex parent) {
    if (self == kNoNode || attributes_.size() != 1 || data_.size() > 1) {
      return Fail("a node needs one id, one attr and at most one data");
    }
    Node& node = nodes_[self];
    const Node defined = {node.id, data_.empty() ? "" : data_[0], attributes_[0], parent, line_};
    // Old files spell out the built-in nodes, and use 11 for something else.
    if (node.attribute != kNoNode && node.line != 0 &&
        (node.data != defined.data || node.attribute != defined.attribute ||
         node.parent != parent)) {
      return Fail("node " + std::to_string(node.id) + " was defined differently on line " +
                  std::to_string(node.line) + "; a file holds one run");
    }
    node = defined;
    return true;
  }

  bool AddRecord() {
    if (attributes_.size() != data_.size()) {
      return Fail("the record has " + std::to_string(attributes_.size()) + " attributes but " +
                  std::to_string(data_.size()) + " values");
    }
    std::vector<Entry>& entries = stream_.entries_;
    stream_.records_.push_back({kind_ == "globals", line_, static_cast<uint32_t>(entries.size()),
                                static_cast<uint32_t>(refs_.size() + data_.size())});
    for (const NodeIndex node : refs_) entries.push_back({node, false, {}});
    for (size_t i = 0; i < data_.size(); ++i) entries.push_back({attributes_[i], true, data_[i]});
    return true;
  }

  absl::Status CheckNodes() const {
    for (const Node& node : nodes_) {
      if (node.attribute != kNoNode) continue;
      if (!stream_.terminated_ && node.line == line_) return stream_.Truncated(line_);
      return stream_.Error(node.line, "node " + std::to_string(node.id) + " is never defined");
    }
    std::vector<uint32_t> depths(nodes_.size());
    for (NodeIndex i = 0; i < nodes_.size(); ++i) {
      uint32_t depth = 0;
      NodeIndex known = i;
      for (; known != kNoNode && depths[known] == 0 && depth <= kMaxDepth; ++depth) {
        known = nodes_[known].parent;
      }
      if (known != kNoNode) depth += depths[known];
      if (depth > kMaxDepth) {
        return stream_.Error(nodes_[i].line, "the node's parents form a cycle, or are more than " +
                                                 std::to_string(kMaxDepth));
      }
      for (NodeIndex n = i; n != known; n = nodes_[n].parent) depths[n] = depth--;
    }
    return absl::OkStatus();
  }

  Stream& stream_;
  std::vector<Node>& nodes_;
  std::vector<NodeIndex> small_ids_;
  std::unordered_map<uint64_t, NodeIndex> large_ids_;
  char* next_;
  char separator_ = '\n';
  uint32_t line_ = 0;
  std::string error_;

  // Of the current line.
  bool is_record_ = false;
  std::string_view kind_;
  std::vector<NodeIndex> refs_;
  std::vector<NodeIndex> attributes_;
  std::vector<std::string_view> data_;
};

absl::Status Stream::Parse(std::string text, std::string_view file_name) {
  file_name_ = file_name;
  text_ = Normalised(std::move(text));
  if (text_.size() > kMaxBytes) return Error(1, "the file is larger than 2 GiB");
  const bool has_last_line_end = text_.ends_with('\n');
  if (!has_last_line_end) text_ += '\n';
  return Parser(*this).Run(has_last_line_end);
}

absl::Status Stream::Error(uint32_t line, std::string_view message) const {
  return absl::InvalidArgumentError(file_name_ + ":" + std::to_string(line) + ": " +
                                    std::string(message));
}

absl::Status Stream::Truncated(uint32_t line) const {
  return Error(line, "the file is truncated: it ends in the middle of this line");
}

}  // namespace opscope::cali
