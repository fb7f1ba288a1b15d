#include "reader/provider/blobs.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "reader/provider/graph_blobs.h"
#include "reader/provider/op_blobs.h"

namespace opscope::reader {
namespace {

// The parts of a tag, which underscores separate.
class Tag {
 public:
  explicit Tag(std::string_view tag) : whole_(tag), rest_(tag) {}

  // Takes the kind that `form` starts with, if the tag does.
  bool Is(std::string_view kind, std::string_view form) {
    if (!whole_.starts_with(kind) || (whole_.size() > kind.size() && whole_[kind.size()] != '_'))
      return false;
    rest_.remove_prefix(kind.size());
    form_ = std::string(kind).append(form);
    return true;
  }

  bool done() const { return rest_.empty(); }
  std::string Rest() { return Take(rest_.size()); }
  std::string Word() { return Take(std::min(rest_.find('_', 1), rest_.size())); }

  int64_t Integer() {
    const std::string word = Word();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error != std::errc() || end != word.data() + word.size()) Refuse();
    return number;
  }

  BlobRange Range() { return {Integer(), Integer()}; }

  [[noreturn]] void Refuse() const {
    throw std::invalid_argument(
        "The tag \"" + std::string(whole_) +
        (form_.empty() ? "\" names no kind of blob" : "\" is not of the form " + form_));
  }

 private:
  std::string Take(size_t bytes) {
    if (bytes < 2) Refuse();
    std::string part(rest_.substr(1, bytes - 1));
    rest_.remove_prefix(bytes);
    return part;
  }

  std::string_view whole_;
  std::string_view rest_;
  std::string form_;
};

void WriteTraces(const BlobRun& run, Tag& tag, Detail detail, JsonWriter& json) {
  const BlobRange range = tag.Range();
  WriteTraces(run, range, detail, tag.done() ? std::nullopt : std::optional(tag.Integer()), json);
}

void WriteSource(const Process& process, int64_t index, JsonWriter& json) {
  const int64_t count = std::ssize(process.sources().files);
  if (index < -count || index >= count) {
    throw std::out_of_range(absl::StrCat("There is no source-code file at index ", index));
  }
  const size_t place = index < 0 ? index + count : index;
  json.Object([&] {
    json.Field("host_name", process.sources().files[place].host);
    json.Field("file_path", process.sources().files[place].path);
    json.Field("lines", process.SourceLines(place));
  });
}

const SourceTable::File* FileOf(const Process& process, const pb::StackFrameWithId& frame) {
  const auto index = static_cast<size_t>(frame.file_line_col().file_index());
  return index < process.sources().files.size() ? &process.sources().files[index] : nullptr;
}

void WriteFrame(const Process& process, const std::string& id, JsonWriter& json) {
  const auto found = process.frames().by_id.find(id);
  const SourceTable::File* file =
      found != process.frames().by_id.end() ? FileOf(process, found->second) : nullptr;
  if (file == nullptr) throw std::out_of_range("Cannot find stack frame with ID " + id);
  json.List([&] {
    json.Value(file->host);
    json.Value(file->path);
    json.Value(found->second.file_line_col().line());
    json.Value(found->second.file_line_col().func());
  });
}

void WriteBlob(const BlobRun& run, Tag& tag, JsonWriter& json) {
  const Process& main = run.main();
  if (tag.Is("alerts", "_BEGIN_END[_TYPE]")) {
    const BlobRange range = tag.Range();
    WriteAlerts(run, range, tag.done() ? std::nullopt : std::optional(tag.Rest()), json);
  } else if (tag.Is("execution_digests", "_BEGIN_END")) {
    WriteExecutions(run, tag.Range(), Detail::kDigest, json);
  } else if (tag.Is("execution_data", "_BEGIN_END")) {
    WriteExecutions(run, tag.Range(), Detail::kData, json);
  } else if (tag.Is("graphexec_digests", "_BEGIN_END[_TRACEID]")) {
    WriteTraces(run, tag, Detail::kDigest, json);
  } else if (tag.Is("graphexec_data", "_BEGIN_END[_TRACEID]")) {
    WriteTraces(run, tag, Detail::kData, json);
  } else if (tag.Is("graph_info", "_GRAPHID")) {
    WriteGraph(main.graphs(), tag.Rest(), json);
  } else if (tag.Is("graph_op_info", "_GRAPHID_OPNAME")) {
    const std::string graph = tag.Word();
    WriteGraphOp(main.graphs(), graph, tag.Rest(), json);
  } else if (tag.Is("source_file_list", "")) {
    json.List([&] {
      for (const auto& file : main.sources().files) json.Value(std::array{file.host, file.path});
    });
  } else if (tag.Is("source_file", "_INDEX")) {
    WriteSource(main, tag.Integer(), json);
  } else if (tag.Is("stack_frames", "_ID[_ID...]")) {
    json.Object([&] {
      json.List("stack_frames", [&] {
        do WriteFrame(main, tag.Word(), json);
        while (!tag.done());
      });
    });
  } else {
    tag.Refuse();
  }
}

void AddRanges(const char* kind, int64_t total, std::vector<std::string>& tags) {
  for (const char* detail : {"_digests_", "_data_"}) {
    for (int64_t begin = 0; begin == 0 || begin < total; begin += kMaxOpsInBlob) {
      const int64_t end = begin + kMaxOpsInBlob;
      tags.push_back(absl::StrCat(kind, detail, begin, "_", end < total ? end : -1));
    }
  }
}

}  // namespace

std::vector<BlobRun> BlobRunsOf(const Recording& recording) {
  std::vector<BlobRun> runs;
  for (const auto& process : recording.processes()) {
    const std::filesystem::path& folder = process->set().folder;
    const bool same_folder = !runs.empty() && runs.back().main().set().folder == folder;
    const std::string& id = process->metadata().header.tfdbg_run_id();
    if (same_folder && !id.empty() && runs.back().main().metadata().header.tfdbg_run_id() == id) {
      std::vector<const Process*>& sets = runs.back().sets;
      sets.push_back(process.get());
      std::ranges::stable_sort(sets, {},
                               [](const Process* set) { return set->metadata().start_time; });
    } else if (runs.empty()) {
      runs.push_back({std::string(kDefaultRun), {process.get()}});
    } else {
      runs.push_back({same_folder ? absl::StrCat("set-", runs.size()) : folder.filename().string(),
                      {process.get()}});
      std::ranges::replace(runs.back().name, '.', '-');  // A key's run follows its last dot.
    }
  }
  return runs;
}

BlobRun FindBlobRun(const Recording& recording, std::string_view name) {
  for (BlobRun& run : BlobRunsOf(recording)) {
    if (run.name == name) return std::move(run);
  }
  throw std::out_of_range("There is no run named \"" + std::string(name) + '"');
}

std::vector<std::string> TagsOf(const BlobRun& run) {
  const Process& main = run.main();
  std::vector<std::string> tags = {"alerts_0_-1", "source_file_list"};
  AddRanges("execution", std::ssize(main.ops(format::kExecution).entries()), tags);
  AddRanges("graphexec", TraceCount(run), tags);
  for (const auto& [id, graph] : main.graphs().by_id) {
    tags.push_back("graph_info_" + id);
    for (const auto& [name, node] : graph.nodes)
      tags.push_back(absl::StrCat("graph_op_info_", id, "_", name));
  }
  for (size_t i = 0; i < main.sources().files.size(); ++i)
    tags.push_back(absl::StrCat("source_file_", i));
  for (const auto& [id, frame] : main.frames().by_id) {
    if (FileOf(main, frame) != nullptr) tags.push_back("stack_frames_" + id);
  }
  std::ranges::sort(tags);
  return tags;
}

std::string BlobOf(const BlobRun& run, std::string_view tag) {
  Tag parts(tag);
  JsonWriter json;
  WriteBlob(run, parts, json);
  if (!parts.done()) parts.Refuse();
  return json.Take();
}

}  // namespace opscope::reader
