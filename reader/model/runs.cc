#include "reader/model/runs.h"

#include <strings.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <set>
#include <thread>

#include "reader/model/ending.h"
#include "reader/model/values.h"
#include "reader/store/layout.h"
#include "reader/store/progress.h"

namespace opscope::model {
namespace {

namespace fs = std::filesystem;

absl::Status CannotRead(const fs::path& path, std::error_code error) {
  return {error == std::errc::no_such_file_or_directory ? absl::StatusCode::kNotFound
                                                        : absl::StatusCode::kUnknown,
          "cannot read " + path.string() + ": " + error.message()};
}

bool HasCaliSuffix(std::string_view name) {
  return name.size() > 5 && strncasecmp(name.data() + name.size() - 5, ".cali", 5) == 0;
}

class Search {
 public:
  explicit Search(Wanted wanted) : wanted_(wanted) {}

  absl::Status Add(const std::string& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) return CannotRead(path, error);
    if (!fs::is_directory(status)) {
      if (!wanted_.cali_files) {
        return absl::InvalidArgumentError(path + " is a file, and a recording is a folder");
      }
      if (const fs::path real = fs::canonical(path, error); error || files_.insert(real).second) {
        named_files_.push_back(path);
      }
      return absl::OkStatus();
    }
    const size_t before = sources_.size() + revisits_;
    if (absl::Status listed = AddFolder(path); !listed.ok()) return listed;
    if (sources_.size() + revisits_ != before) return absl::OkStatus();
    return absl::NotFoundError(path + " holds no " +
                               (!wanted_.recordings   ? ".cali file"
                                : !wanted_.cali_files ? "recording"
                                                      : "recording and no .cali file"));
  }

  std::vector<Source> Take() {
    for (std::string& path : named_files_) {
      std::error_code ignored;
      const fs::path file = fs::absolute(path, ignored);
      const std::string name = file.filename();
      const bool listed = !folders_.empty() && HasCaliSuffix(name) && !name.starts_with('.') &&
                          folders_.contains(fs::canonical(file.parent_path(), ignored));
      if (!listed) sources_.push_back({std::move(path), false});
    }
    std::ranges::sort(sources_, {}, &Source::path);
    return std::move(sources_);
  }

 private:
  absl::Status AddFolder(const fs::path& folder) {
    std::error_code error;
    const fs::path real = fs::canonical(folder, error);
    if (error) return CannotRead(folder, error);
    if (!folders_.insert(real).second) {
      ++revisits_;
      return absl::OkStatus();
    }
    const bool is_run = wanted_.recordings && !reader::FileSetsOf(folder).empty();
    if (is_run) sources_.push_back({folder, true});
    std::set<std::pair<bool, fs::path>> inner;  // Links last, so that `latest` names no run.
    for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
         it.increment(error)) {
      const std::string& path = it->path().native();
      const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
      std::error_code broken_link;
      if (name.starts_with('.')) continue;
      if (it->is_directory(broken_link)) {
        if (is_run && (name.starts_with("rank-") || name.starts_with("pid-"))) continue;
        inner.emplace(it->is_symlink(broken_link), it->path());
      } else if (wanted_.cali_files && HasCaliSuffix(name) &&
                 (broken_link || it->is_regular_file(broken_link))) {
        sources_.push_back({path, false});
      }
    }
    if (error) return CannotRead(folder, error);
    for (const auto& [is_link, path] : inner) {
      if (absl::Status status = AddFolder(path); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  Wanted wanted_;
  std::vector<Source> sources_;
  std::vector<std::string> named_files_;
  std::set<std::string> files_;
  std::set<std::string> folders_;
  size_t revisits_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Source>> FindRuns(std::span<const std::string> paths, Wanted wanted) {
  Search search(wanted);
  for (const std::string& path : paths) {
    if (absl::Status status = search.Add(path); !status.ok()) return status;
  }
  return search.Take();
}

std::vector<absl::StatusOr<profile::Tree>> ReadTrees(
    std::span<const Source> sources, unsigned max_threads,
    const std::optional<cali::MetricNames>& metrics) {
  std::vector<absl::StatusOr<profile::Tree>> trees(sources.size());
  std::atomic<size_t> next = 0;
  const auto read = [&](size_t i) {
    const auto& [path, is_recording] = sources[i];
    trees[i] = is_recording ? ReadTreeWithEnding(path) : cali::ReadTree(path, metrics);
  };
  const auto help = [&](const std::stop_token& stop) {
    for (size_t i = 0; !stop.stop_requested() && (i = next++) < sources.size();) {
      try {
        read(i);
      } catch (const std::exception& error) {
        trees[i] = absl::InternalError(sources[i].path + ": " + error.what());
      }
    }
  };
  const size_t threads =
      std::min<size_t>({max_threads, std::thread::hardware_concurrency(), sources.size() / 4});
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < threads) helpers.emplace_back(help);
  } catch (const std::system_error&) {
    // Fewer threads do the same work.
  }
  reader::Progress progress("Reading runs", sources.size());
  for (size_t i = 0; (i = next++) < sources.size();) {
    read(i);
    progress.Reach(i);
  }
  helpers.clear();
  return trees;
}

const profile::Metadatum* Run::Find(std::string_view key) const {
  const auto it = std::ranges::find(tree.metadata, key, &profile::Metadatum::key);
  return it == tree.metadata.end() ? nullptr : &*it;
}

std::optional<double> Run::Seconds() const {
  std::optional<double> seconds;
  std::vector<bool> covered(tree.nodes.size());
  for (size_t i = 0; i < tree.nodes.size(); ++i) {
    const profile::TreeNode& node = tree.nodes[i];
    const bool inside = node.parent != profile::kNoParent && covered[node.parent];
    covered[i] = inside || (node.ranks != 0 && !node.is_op);
    if (inside || node.ranks == 0) continue;
    // An op inside another is its sibling, and must not count twice.
    const double sum = node.is_op ? node.exclusive.sum : node.inclusive.sum;
    seconds = seconds.value_or(0) + sum / std::max(tree.ranks, node.ranks);
  }
  return seconds;
}

absl::StatusOr<Runs> LoadRuns(std::span<const std::string> paths) {
  const absl::StatusOr<std::vector<Source>> sources = FindRuns(paths, {});
  if (!sources.ok()) return sources.status();
  std::vector<absl::StatusOr<profile::Tree>> trees = ReadTrees(*sources, 16);
  Runs loaded;
  for (size_t i = 0; i < trees.size(); ++i) {
    if (trees[i].ok()) {
      loaded.runs.push_back({(*sources)[i].path, *std::move(trees[i])});
    } else {
      loaded.errors.emplace_back(trees[i].status().message());
    }
  }
  std::ranges::stable_sort(loaded.runs, [](const Run& a, const Run& b) {
    return Compare(a.Find("launchdate"), b.Find("launchdate")) < 0;
  });
  return loaded;
}

}  // namespace opscope::model
