#include "runtime/traceback/survivor.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <span>

#include "runtime/traceback/imports.h"

namespace opscope::traceback {
namespace {

const link_map* g_first_object = nullptr;

int ForEachObject(int (*visit)(dl_phdr_info*, size_t, void*), void* data) {
  for (const link_map* map = g_first_object; map != nullptr; map = map->l_next) {
    dl_phdr_info object = {.dlpi_addr = map->l_addr, .dlpi_name = map->l_name};
    if (map == g_first_object) {
      object.dlpi_phdr = reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR));
      object.dlpi_phnum = getauxval(AT_PHNUM);
    } else {
      // A library's header lies at its load address, unless it was linked for a fixed one.
      auto* header = reinterpret_cast<Elf64_Ehdr*>(map->l_addr);
      unsigned char resident = 0;
      if (mincore(header, 1, &resident) != 0 || std::memcmp(header, ELFMAG, SELFMAG) != 0) continue;
      object.dlpi_phdr = reinterpret_cast<const Elf64_Phdr*>(map->l_addr + header->e_phoff);
      object.dlpi_phnum = header->e_phnum;
    }
    if (const int result = visit(&object, sizeof object, data); result != 0) return result;
  }
  return 0;
}

// The new heap only grows, so all its memory starts as zeros. A block follows its header.
struct alignas(16) BlockHeader {
  const BlockHeader* self;  // Tells our blocks from those of the old heap.
  size_t size;
};

void* AllocateAligned(size_t alignment, size_t size) {
  constexpr size_t kChunkBytes = size_t{32} << 20;
  static uintptr_t next = 0;
  static uintptr_t end = 0;
  alignment = std::max(alignment, sizeof(BlockHeader));
  if (size > SIZE_MAX / 2) return nullptr;
  if (const size_t needed = size + 2 * alignment; needed > end - next) {
    const size_t bytes = std::max(needed, kChunkBytes);
    void* chunk = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (chunk == MAP_FAILED) return nullptr;
    next = reinterpret_cast<uintptr_t>(chunk);
    end = next + bytes;
  }
  const uintptr_t block = (next + sizeof(BlockHeader) + alignment - 1) & ~(alignment - 1);
  next = block + size;
  BlockHeader* header = reinterpret_cast<BlockHeader*>(block) - 1;
  *header = {header, size};
  return header + 1;
}

void* Allocate(size_t size) { return AllocateAligned(0, size); }
void* AllocateArray(size_t count, size_t size) { return Allocate(count * size); }
void* NewAligned(size_t size, size_t alignment) { return AllocateAligned(alignment, size); }
void Free(void* /*block*/) {}

__attribute__((no_sanitize("address"))) void* Reallocate(void* old, size_t size) {
  void* block = Allocate(size);
  if (old == nullptr || block == nullptr) return block;
  const BlockHeader* header = static_cast<BlockHeader*>(old) - 1;
  const size_t old_size = header->self == header ? header->size : malloc_usable_size(old);
  return std::memcpy(block, old, std::min(size, old_size));
}

struct LoaderPointer {
  Redirect redirect;
  void* original;
};

// The loader allocates thread-local storage on first use, through pointers of its own.
void RedirectLoader(const dl_phdr_info& loader, std::span<const LoaderPointer> pointers) {
  for (const Elf64_Phdr& segment : std::span(loader.dlpi_phdr, loader.dlpi_phnum)) {
    if (segment.p_type != PT_GNU_RELRO) continue;
    auto** words = reinterpret_cast<void**>(loader.dlpi_addr + segment.p_vaddr);
    for (void*& word : std::span(words, segment.p_memsz / sizeof(void*))) {
      const auto match = std::ranges::find(pointers, word, &LoaderPointer::original);
      if (match != pointers.end()) Overwrite(loader, &word, match->redirect.replacement);
    }
  }
}

const link_map* LinkMapAt(uintptr_t address) {
#ifdef DLFO_STRUCT_HAS_EH_DBASE  // glibc 2.35 has a lookup that is safe here.
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) == 0) return found.dlfo_link_map;
#else
  // Linkers put an object's code ahead of its dynamic section.
  for (const link_map* object = g_first_object; object != nullptr; object = object->l_next) {
    if (object->l_addr <= address && address < reinterpret_cast<uintptr_t>(object->l_ld)) {
      return object;
    }
  }
#endif
  return nullptr;
}

}  // namespace

void FindLoadedObjects() {
  if (void* program = dlopen(nullptr, RTLD_LAZY)) {
    dlinfo(program, RTLD_DI_LINKMAP, static_cast<void*>(&g_first_object));
  }
}

const char* ObjectAt(uintptr_t address, uintptr_t& bias) {
  const link_map* object = LinkMapAt(address);
  if (object == nullptr) return nullptr;
  bias = object->l_addr;
  return *object->l_name != '\0' ? object->l_name : program_invocation_name;
}

void LeaveWreckBehind() {
  static const std::array<LoaderPointer, 4> kLoaderPointers = {{
      {{"malloc", Allocate}, reinterpret_cast<void*>(&malloc)},
      {{"calloc", AllocateArray}, reinterpret_cast<void*>(&calloc)},
      {{"realloc", Reallocate}, reinterpret_cast<void*>(&realloc)},
      {{"free", Free}, reinterpret_cast<void*>(&free)},
  }};
  // Allocators that replace malloc define the C++ operators too.
  static const auto kRedirects = std::to_array<Redirect>({
      kLoaderPointers[0].redirect,
      kLoaderPointers[1].redirect,
      kLoaderPointers[2].redirect,
      kLoaderPointers[3].redirect,
      {"aligned_alloc", AllocateAligned},
      {"_Znwm", Allocate},
      {"_Znam", Allocate},
      {"_ZnwmRKSt9nothrow_t", Allocate},
      {"_ZnwmSt11align_val_t", NewAligned},
      {"_ZdlPv", Free},
      {"_ZdaPv", Free},
      {"_ZdlPvm", Free},
      {"_ZdaPvm", Free},
      {"_ZdlPvSt11align_val_t", Free},
      {"_ZdlPvmSt11align_val_t", Free},
      {"dl_iterate_phdr", ForEachObject},
  });
  ForEachObject(
      [](dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
        RedirectImports(*object, kRedirects, true);
        if (object->dlpi_addr == getauxval(AT_BASE)) RedirectLoader(*object, kLoaderPointers);
        return 0;
      },
      nullptr);
}

}  // namespace opscope::traceback
