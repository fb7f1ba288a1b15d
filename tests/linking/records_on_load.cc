#include <opscope/opscope.h>

[[gnu::constructor]] static void RecordOne() { opscope::Record("Loaded", {}, {1.0}); }
