// read_blobs DIR [KEY...]: prints those blobs, or every key and its blob, a line each.
#include <opscope/reader.h>

#include <cstdio>
#include <stdexcept>

int main(int argc, char** argv) {
  opscope::reader::DataProvider provider(argv[1]);
  for (int i = 2; i < argc; ++i) {
    try {
      std::puts(provider.ReadBlob(argv[i]).c_str());
    } catch (const std::invalid_argument& error) {
      std::printf("invalid: %s\n", error.what());
    } catch (const std::out_of_range& error) {
      std::printf("missing: %s\n", error.what());
    }
  }
  if (argc > 2) return 0;
  for (const auto& run : provider.ListRuns()) {
    for (const std::string& tag : provider.ListTags(run.name)) {
      std::printf("%s\t%s\n", tag.c_str(), provider.ReadBlob(tag + "." + run.name).c_str());
    }
  }
}
