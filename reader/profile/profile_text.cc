#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "reader/profile/flat.h"
#include "reader/report/page.h"
#include "reader/words.h"
#include "runtime/core/format/text.h"

namespace opscope::profile {
namespace {

using reader::Page;
using reader::Row;
using reader::Style;

constexpr size_t kLongName = 160;
constexpr size_t kMaxIndent = 32;
constexpr int32_t kContextLines = 1;

// Three digits. An op that was not timed has none.
std::string Duration(double seconds) {
  if (seconds <= 0) return "-";
  constexpr std::array<const char*, 4> kUnits = {"s ", "ms", "us", "ns"};
  size_t unit = 0;
  for (; seconds < 0.9995 && unit + 1 < kUnits.size(); ++unit) seconds *= 1000;
  const int decimals = (seconds < 99.95 ? 1 : 0) + (seconds < 9.995 ? 1 : 0);
  return absl::StrFormat("%.*f %s", decimals, seconds, kUnits[unit]);
}

std::string Percent(double part, double whole) {
  if (part <= 0 || whole <= 0) return "";
  return absl::StrFormat("%.1f%%", 100 * part / whole);
}

// Figures on the left, flush right, and then what they are of.
class CostTable {
 public:
  // Shares are of `whole`, by inclusive time in a tree and else by exclusive time.
  CostTable(const Profile& profile, double whole)
      : tree_(IsTree(profile.by)), ranks_(profile.tree.ranks > 1), whole_(whole) {
    Row heading = {"share", "inclusive", "exclusive", "calls"};
    if (ranks_) heading.insert(heading.end(), {"ranks", "min", "avg", "max"});
    figure_count_ = heading.size();
    for (reader::Span& span : heading) span.style = Style::kDim;
    rows_.push_back(std::move(heading));
  }

  template <typename Costs>
  void Add(const Costs& costs, const Row& subject) {
    Row row = {Percent(tree_ ? costs.inclusive.sum : costs.exclusive.sum, whole_),
               Duration(costs.inclusive.sum), Duration(costs.exclusive.sum),
               reader::Grouped(static_cast<uint64_t>(std::min(costs.calls.sum, 1e19)))};
    if (ranks_) {
      row.insert(row.end(), {reader::Grouped(costs.ranks), Duration(costs.inclusive.min),
                             Duration(costs.inclusive.avg), Duration(costs.inclusive.max)});
    }
    row.insert(row.end(), subject.begin(), subject.end());
    rows_.push_back(std::move(row));
  }

  void AddWithoutCosts(const Row& subject) {
    Row& row = rows_.emplace_back(figure_count_, "");
    row.insert(row.end(), subject.begin(), subject.end());
  }

  // With `numbered`, the first column of the subjects is flush right too.
  void WriteTo(Page& page, bool numbered = false) {
    for (size_t column = 0; column < figure_count_ + (numbered ? 1 : 0); ++column) {
      size_t width = 0;
      for (const Row& row : rows_) {
        if (column < row.size()) width = std::max(width, row[column].text.size());
      }
      for (Row& row : rows_) {
        if (column < row.size()) row[column].text.insert(0, width - row[column].text.size(), ' ');
      }
    }
    page.Table(rows_);
  }

 private:
  bool tree_;
  bool ranks_;
  double whole_;
  size_t figure_count_ = 0;
  std::vector<Row> rows_;
};

std::string Name(const std::string& name) { return format::Shortened(name, kLongName); }

// Among modules, siblings that each take under this share of their phase become one row.
constexpr double kFoldedShare = 0.01;

// The siblings from `first` on, which lose their children.
TreeNode Folded(const std::vector<TreeNode>& nodes, size_t first, size_t& end) {
  const int32_t parent = nodes[first].parent;
  TreeNode all = {.parent = parent, .is_op = true};
  size_t count = 0;
  for (end = first; end < nodes.size() && nodes[end].parent >= parent; ++end) {
    if (nodes[end].parent != parent) continue;
    ++count;
    all.ranks = std::max(all.ranks, nodes[end].ranks);
    all.calls.sum += nodes[end].calls.sum;
    all.exclusive.sum = all.inclusive.sum += nodes[end].inclusive.sum;
  }
  all.name = count == 1 ? nodes[first].name : "... " + reader::Grouped(count) + " more";
  return all;
}

void WriteTree(const Profile& profile, double whole, Page& page) {
  const std::vector<TreeNode>& nodes = profile.tree.nodes;
  CostTable table(profile, whole);
  std::vector<size_t> depths(nodes.size());
  double phase = 0;
  for (size_t i = 0, next = 1; i < nodes.size(); i = next++) {
    const int32_t parent = nodes[i].parent;
    depths[i] = parent == kNoParent ? 0 : depths[parent] + 1;
    if (parent == kNoParent) phase = nodes[i].inclusive.sum;
    const bool folds = profile.by == By::kModule && parent != kNoParent &&
                       nodes[i].inclusive.sum < kFoldedShare * phase;
    const TreeNode node = folds ? Folded(nodes, i, next) : nodes[i];
    if (folds && std::cmp_equal(parent + 1, i)) continue;  // The parent says it all.
    table.Add(node, {{std::string(2 * std::min(depths[i], kMaxIndent), ' ') + Name(node.name),
                      node.is_op ? Style::kPlain : Style::kBold}});
  }
  page.Line();
  table.WriteTo(page);
}

void WriteRows(const Profile& profile, double whole, Page& page) {
  CostTable table(profile, whole);
  for (const FlatRow& row : profile.rows) {
    const RowKey& key = row.key;
    table.Add(row, profile.by == By::kOp
                       ? Row{Name(key.op)}
                       : Row{Name(key.graph) + "/" + Name(key.node), {Name(key.op), Style::kDim}});
  }
  page.Line();
  table.WriteTo(page);
}

void WriteSource(const Profile& profile, const std::string& file,
                 const std::map<int32_t, const FlatRow*>& rows, double whole, Page& page) {
  static const std::vector<std::string> kNoText;
  const auto found = profile.sources.find(file);
  const std::vector<std::string>& text = found != profile.sources.end() ? found->second : kNoText;
  const auto has_text = [&](int64_t line) { return line >= 1 && line <= std::ssize(text); };
  CostTable table(profile, whole);
  int64_t shown = 0;
  for (const auto& [line, row] : rows) {
    if (!has_text(line)) {
      table.Add(*row,
                {{line > 0 ? std::to_string(line) : "", Style::kGutter}, Name(row->function)});
      continue;
    }
    for (int64_t at = std::max<int64_t>(line - kContextLines, shown + 1);
         at <= line + kContextLines && has_text(at); ++at) {
      if (shown != 0 && at > shown + 1) table.AddWithoutCosts({{"...", Style::kDim}});
      shown = at;
      const auto costly = rows.find(static_cast<int32_t>(at));
      const Row subject = {
          {std::to_string(at), Style::kGutter},
          {Name(text[at - 1]), costly != rows.end() ? Style::kPlain : Style::kDim}};
      costly != rows.end() ? table.Add(*costly->second, subject) : table.AddWithoutCosts(subject);
    }
  }
  page.Section(file.empty() ? "(no frame of your own code)" : file);
  table.WriteTo(page, /*numbered=*/true);
}

// The file with the dearest line comes first.
void WriteSources(const Profile& profile, double whole, Page& page) {
  std::vector<std::string> files;
  std::map<std::string, std::map<int32_t, const FlatRow*>> rows;
  for (const FlatRow& row : profile.rows) {
    if (!rows.contains(row.key.file)) files.push_back(row.key.file);
    rows[row.key.file][row.key.line] = &row;
  }
  for (const std::string& file : files) WriteSource(profile, file, rows[file], whole, page);
}

}  // namespace

std::string ToText(const Profile& profile, bool colour) {
  const Tree& tree = profile.tree;
  const bool is_tree = IsTree(profile.by);
  double whole = 0;
  for (const TreeNode& node : tree.nodes) whole += is_tree ? node.exclusive.sum : 0;
  for (const FlatRow& row : profile.rows) whole += row.exclusive.sum;

  Page page(colour);
  if (is_tree ? tree.nodes.empty() : profile.rows.empty()) {
    page.Line({{profile.folder, Style::kBold},
               profile.by == By::kNode ? " has no graph nodes" : " has no ops"});
  } else {
    std::string time = Duration(whole);
    time.erase(time.find_last_not_of(' ') + 1);
    page.Line({{profile.folder, Style::kBold},
               ": ",
               whole > 0
                   ? time + (profile.by == By::kRegion ? " in regions and ops" : " in these ops")
                   : "nothing was timed",
               tree.ranks > 1 ? ", summed over " + reader::Count(tree.ranks, "rank") : ""});
    if (is_tree) WriteTree(profile, whole, page);
    if (profile.by == By::kLine) WriteSources(profile, whole, page);
    if (profile.by == By::kOp || profile.by == By::kNode) WriteRows(profile, whole, page);
  }
  page.Notes(tree.notes);
  return page.text();
}

}  // namespace opscope::profile
