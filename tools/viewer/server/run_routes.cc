// A run as a whole: its state and its verdict.
#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "reader/report/phrases.h"
#include "reader/report/report.h"
#include "tools/viewer/server/page_json.h"

namespace opscope::server {
namespace {

using reader::JsonWriter;
using reader::Sighting;

std::string LabelOf(const reader::Process& process) {
  const pb::Process& header = process.metadata().process();
  if (header.has_rank()) return absl::StrCat("rank ", header.rank());
  return header.pid() != 0 ? absl::StrCat("pid ", header.pid()) : process.set().prefix;
}

// The page asks for this every second, which is what makes the server follow a live run.
std::string Status(Request& request) {
  const std::string name = request.run_name();
  OpenRun& run = request.library().Run(name);
  run.Update();
  const auto& processes = run.recording().processes();
  JsonWriter json;
  json.Object([&] {
    json.Field("run", name);
    json.Field("version", run.version());
    json.Field("epoch", run.epoch());
    json.Field("state", NameOf(run.recording().state()));
    json.List("processes", [&] {
      for (size_t i = 0; i < processes.size(); ++i) {
        json.Object([&] {
          json.Field("key", run.KeyOf(i));
          json.Field("label", LabelOf(*processes[i]));
        });
      }
    });
  });
  return json.Take();
}

std::string RunNames(Request& request) {
  JsonWriter json;
  json.Value(request.library().Names());
  return json.Take();
}

class VerdictWriter {
 public:
  explicit VerdictWriter(const OpenRun& run) : run_(run), verdict_(Why(run.recording())) {}

  std::string Write() {
    json_.Object([&] {
      json_.Field("outcome", NameOf(verdict_.outcome));
      json_.Field("headline", HeadlineOf(verdict_));
      json_.Field("notes", verdict_.notes);
      json_.Field("text", ToText(verdict_, {}));
      json_.Field("info", [&] { json_.Raw(ToJson(InfoOf(run_.recording()))); });
      if (const reader::Fault* worst = verdict_.fault()) {
        json_.Object("fault", [&] { AddFault(*worst); });
        json_.List("other_faults", [&] {
          for (const reader::Fault& fault : std::span(verdict_.faults).subspan(1)) {
            json_.Object([&] {
              Add(fault.way.front());
              json_.Field("symptom", SymptomOf(fault, verdict_.state));
            });
          }
        });
      }
      AddList("suspects", verdict_.suspects);
      json_.List("warnings", [&] {
        for (const reader::Warning& warning : verdict_.warnings) {
          json_.Object([&] {
            Add(warning.op);
            json_.Field("step", warning.op.op.step);
            json_.Field("words", WordsFor(warning.kind));
          });
        }
      });
      if (verdict_.failure) json_.Object("failure", [&] { AddFailure(*verdict_.failure); });
      if (verdict_.failed_check) json_.Object("failed_check", [&] { Add(*verdict_.failed_check); });
      json_.List("harmless", [&] {
        for (const reader::HarmlessBirth& birth : verdict_.harmless) {
          json_.Object([&] {
            Add(birth.first);
            json_.Field("times", birth.times);
          });
        }
      });
    });
    return json_.Take();
  }

 private:
  void Add(const Sighting& sighting) {
    AddOp(sighting.op, sighting.place, json_);
    json_.Field("process", run_.KeyOf(sighting.process));
    json_.Field("code", sighting.code);
    if (!sighting.has_value()) return;
    json_.Object("value", [&] { AddValue(sighting.value(), json_); });
    json_.Field("inferred", sighting.value().lineage.inferred());
  }

  void AddList(const char* key, const std::vector<Sighting>& sightings) {
    json_.List(key, [&] {
      for (const Sighting& sighting : sightings) json_.Object([&] { Add(sighting); });
    });
  }

  void AddFault(const reader::Fault& fault) {
    json_.Field("remarks", RemarksOn(fault, verdict_.state));
    json_.Field("gap", fault.way_has_gap);
    json_.Field("other_ranks", fault.other_ranks);
    AddList("way", fault.way);
    AddList("candidates", fault.candidates);
    if (!fault.origin) return;
    const reader::Origin& origin = *fault.origin;
    json_.Field("birth", reader::NameOf(origin.birth.value().lineage.birth()));
    if (origin.birth.inner) json_.Field("inner", reader::InnerPlaceOf(*origin.birth.inner));
    json_.Object("origin", [&] { Add(origin.birth); });
    if (origin.cause) json_.Object("cause", [&] { Add(*origin.cause); });
  }

  void AddFailure(const reader::Failure& failure) {
    const auto code = [&](const frames::Frame& frame) {
      const auto found = failure.source.find({frame.file, frame.line});
      return found == failure.source.end() ? "" : found->second;
    };
    if (failure.place) json_.Object("place", [&] { AddFrame(*failure.place, json_); });
    const auto& processes = run_.recording().processes();
    const auto failed = std::ranges::find_if(processes, [&](const auto& process) {
      return process->rank() == failure.rank && process->metadata().process().pid() == failure.pid;
    });
    if (failed != processes.end()) json_.Field("process", run_.KeyOf(failed - processes.begin()));
    AddList("last_ops", failure.last_ops);
    json_.List("chain", [&] {
      for (const frames::Error& error : failure.chain) {
        json_.Object([&] {
          json_.Field("type", error.type);
          json_.Field("message", error.message);
          AddStack(error.frames, failure.rules, code, json_);
        });
      }
    });
  }

  const OpenRun& run_;
  const reader::Verdict verdict_;
  JsonWriter json_;
};

std::string Verdict(Request& request) {
  OpenRun& run = request.run();
  return run.Remember("verdict", [&] { return VerdictWriter(run).Write(); });
}

constexpr auto kRunTable =
    std::to_array<Route>({{"status", Status}, {"run_names", RunNames}, {"verdict", Verdict}});

}  // namespace

const std::span<const Route> kRunRoutes = kRunTable;

}  // namespace opscope::server
