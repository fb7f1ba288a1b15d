static void Plugin() {
  throw 42;  // plugin throws
}

extern "C" __attribute__((visibility("default"))) void Throw() { Plugin(); }

extern "C" __attribute__((visibility("default"))) void Crash(int* nowhere) {
  *nowhere = 1;  // plugin crashes
}
