#include "reader/profile/tree.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "reader/profile/figures.h"
#include "reader/profile/ledger.h"
#include "reader/profile/modules.h"

namespace opscope::profile {
namespace {

// A path in one process. A region, an op and a graph of one name are one path.
struct Tally {
  uint64_t calls = 0;
  bool region_entered = false;
  bool region_ended = false;
  double region_seconds = 0;
  double op_seconds = 0;
  double op_own_seconds = 0;
  double children_seconds = 0;
};

class TreeBuilder {
 public:
  TreeBuilder(size_t ranks, bool by_module) : ranks_(ranks), by_module_(by_module) {}

  void Add(const Account& account) {
    metadata_ = &account.metadata;
    region_paths_.clear();
    tallies_.clear();
    for (const pb::Total& total : account.totals.totals())
      by_module_ ? AddToModule(total) : Add(total);
    if (by_module_) return Settle(account.rank_index);
    // A region that is still open has its path, and nothing else.
    std::vector<uint32_t> regions;
    for (const auto& [id, region] : metadata_->regions) regions.push_back(id);
    std::ranges::sort(regions);
    for (const uint32_t id : regions) PathOfRegion(id);
    Settle(account.rank_index);
  }

  bool has_open_regions() const { return has_open_regions_; }

  std::vector<TreeNode> Nodes() {
    std::vector<TreeNode> nodes;
    std::vector<std::pair<size_t, int32_t>> pending;  // A path, and its parent's place in `nodes`.
    const auto push_children = [&](size_t path, int32_t place) {
      std::vector<size_t>& children = paths_[path].children;
      const auto time = [&](size_t child) {
        return FiguresOf(paths_[child].shares, &Share::inclusive).sum;
      };
      if (by_module_) std::ranges::stable_sort(children, std::greater(), time);
      std::for_each(children.rbegin(), children.rend(),
                    [&](size_t child) { pending.emplace_back(child, place); });
    };
    push_children(kRoot, kNoParent);
    while (!pending.empty()) {
      const auto [path, parent] = pending.back();
      pending.pop_back();
      push_children(path, static_cast<int32_t>(nodes.size()));
      nodes.push_back(NodeOf(paths_[path], parent));
    }
    return nodes;
  }

 private:
  static constexpr size_t kRoot = 0;

  struct Path {
    std::string name;
    size_t parent = kRoot;
    bool is_op = true;
    std::vector<size_t> children;
    std::vector<Share> shares;
  };

  static TreeNode NodeOf(const Path& path, int32_t parent) {
    TreeNode node = {.name = path.name,
                     .parent = parent,
                     .is_op = path.is_op,
                     .calls = FiguresOf(path.shares, &Share::calls),
                     .inclusive = FiguresOf(path.shares, &Share::inclusive),
                     .exclusive = FiguresOf(path.shares, &Share::exclusive)};
    for (const Share& share : path.shares) {
      node.ranks += share.entered ? 1 : 0;
      node.inclusive_by_rank.push_back(share.entered ? share.inclusive : -1);
    }
    return node;
  }

  size_t Child(size_t parent, const std::string& name) {
    const auto [entry, is_new] = by_name_.try_emplace({parent, name}, paths_.size());
    if (is_new) {
      paths_[parent].children.push_back(entry->second);
      paths_.push_back({.name = name, .parent = parent, .shares = std::vector<Share>(ranks_)});
    }
    tallies_.try_emplace(entry->second);
    return entry->second;
  }

  size_t PathOfRegion(uint32_t id) {
    // Each is marked on the way up, which also ends a cycle in a damaged recording.
    std::vector<uint32_t> unknown;
    while (id != 0 && region_paths_.try_emplace(id, kRoot).second) {
      unknown.push_back(id);
      const auto region = metadata_->regions.find(id);
      id = region != metadata_->regions.end() ? region->second.parent() : 0;
    }
    size_t path = id != 0 ? region_paths_[id] : kRoot;
    for (; !unknown.empty(); unknown.pop_back()) {
      const auto region = metadata_->regions.find(unknown.back());
      const bool named = region != metadata_->regions.end();
      path = Child(path, named ? region->second.name() : "(region missing from the recording)");
      region_paths_[unknown.back()] = path;
      paths_[path].is_op = false;
      tallies_[path].region_entered = true;
    }
    return path;
  }

  void Add(const pb::Total& total) {
    size_t path = PathOfRegion(total.region());
    if (total.kind() == pb::Total::KIND_NODE) {
      path = Child(Child(path, total.graph()), total.node());
    } else if (total.kind() != pb::Total::KIND_REGION) {
      path = Child(path, total.type());
    }
    Tally& tally = tallies_[path];
    tally.calls += total.calls();
    if (total.kind() == pb::Total::KIND_REGION) {
      tally.region_ended = true;
      tally.region_seconds += Seconds(total.duration_ns());
    } else {
      tally.op_seconds += Seconds(total.duration_ns());
      tally.op_own_seconds += OwnSeconds(total);
    }
  }

  // An op outside all modules is listed by its type.
  void AddToModule(const pb::Total& total) {
    if (total.kind() == pb::Total::KIND_REGION) return;
    size_t path = kRoot;
    for (const std::string& name : ModulePath(total.phase(), total.module())) {
      path = Child(path, name);
      paths_[path].is_op = false;
      tallies_[path].calls += total.calls();
    }
    if (total.module().empty()) tallies_[path = Child(path, total.type())].calls += total.calls();
    tallies_[path].op_own_seconds += OwnSeconds(total);
  }

  // Children first. A region takes at least as long as they, so one that never ended keeps them.
  void Settle(size_t rank) {
    for (auto& [path, tally] : tallies_) {
      if (path == kRoot) continue;
      const bool open = tally.region_entered && !tally.region_ended;
      has_open_regions_ |= open;
      const double taken =
          tally.op_own_seconds + std::max(tally.region_seconds, tally.children_seconds);
      tallies_[paths_[path].parent].children_seconds += taken;
      Share& share = paths_[path].shares[rank];
      share.entered = true;
      share.calls += static_cast<double>(tally.calls + (open ? 1 : 0));
      share.inclusive += std::max(taken, tally.region_seconds + tally.op_seconds);
      share.exclusive += taken - tally.children_seconds;
    }
  }

  size_t ranks_;
  bool by_module_;
  std::vector<Path> paths_{1};  // A parent comes before its children.
  absl::flat_hash_map<std::pair<size_t, std::string>, size_t> by_name_;
  bool has_open_regions_ = false;

  // Of the process that is being added.
  const reader::Metadata* metadata_ = nullptr;
  absl::flat_hash_map<uint32_t, size_t> region_paths_;
  std::map<size_t, Tally, std::greater<>> tallies_;
};

Metadatum MetadatumOf(const pb::MetadataEntry& entry) {
  switch (entry.value_case()) {
    case pb::MetadataEntry::kInteger:
      return {entry.key(), entry.integer(), entry.key() == "launchdate" ? "date" : "int"};
    case pb::MetadataEntry::kReal:
      return {entry.key(), entry.real(), "double"};
    case pb::MetadataEntry::kBoolean:
      return {entry.key(), entry.boolean(), "bool"};
    default:
      return {entry.key(), entry.text(), "string"};
  }
}

// Where processes disagree, the first one counts.
std::vector<Metadatum> MetadataOf(const Ledger& ledger) {
  std::vector<Metadatum> all;
  absl::flat_hash_map<std::string, bool> seen;
  const auto add = [&](Metadatum item) {
    if (!std::exchange(seen[item.key], true)) all.push_back(std::move(item));
  };
  auto job_size = static_cast<int64_t>(ledger.ranks);
  for (const Account& account : ledger.accounts) {
    for (const auto& [key, entry] : account.metadata.entries) add(MetadatumOf(entry));
    job_size = std::max<int64_t>(job_size, account.metadata.process().job_size());
  }
  const reader::Metadata& first = ledger.accounts.front().metadata;
  const pb::Process& about = first.process();
  const std::string& run = first.header.tfdbg_run_id();
  const auto start_us = static_cast<int64_t>(std::clamp(first.start_time * 1e6, 0.0, 1e18));
  add({"launchdate", start_us / 1'000'000, "date"});
  add({"jobsize", job_size, "int"});
  add({"host", about.host(), "string"});
  add({"command", absl::StrJoin(about.command(), " "), "string"});
  add({"run", run, "string"});
  add({"run_id", absl::StrCat(first.ours() ? about.host() : run, "-", about.pid(), "-", start_us),
       "string"});
  return all;
}

}  // namespace

Tree TreeOf(const Ledger& ledger, By by) {
  TreeBuilder builder(ledger.ranks, by == By::kModule);
  for (const Account& account : ledger.accounts) builder.Add(account);
  Tree tree = {MetadataOf(ledger), builder.Nodes(), static_cast<uint32_t>(ledger.ranks),
               ledger.notes};
  if (builder.has_open_regions()) {
    tree.notes.emplace_back("a region that never ended has only the time of what ended inside it");
  }
  return tree;
}

absl::StatusOr<Tree> ReadTree(const std::string& folder, By by) {
  const absl::StatusOr<Ledger> ledger = ReadLedger(folder, NeedsOf(by));
  if (!ledger.ok()) return ledger.status();
  return TreeOf(*ledger, by);
}

}  // namespace opscope::profile
