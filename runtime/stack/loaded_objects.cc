#include "runtime/stack/loaded_objects.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <list>
#include <ratio>
#include <span>

namespace opscope::stack {
namespace {

std::span<const ElfW(Phdr)> Segments(const dl_phdr_info& info) {
  return {info.dlpi_phdr, info.dlpi_phnum};
}

std::string_view FindBuildId(const dl_phdr_info& info) {
  for (const ElfW(Phdr) & segment : Segments(info)) {
    if (segment.p_type != PT_NOTE) continue;
    const size_t alignment = segment.p_align == 8 ? 8 : 4;
    const auto align = [&](size_t size) { return (size + alignment - 1) & ~(alignment - 1); };
    const auto* notes = reinterpret_cast<const char*>(info.dlpi_addr + segment.p_vaddr);
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const size_t value = align(at + sizeof *note + note->n_namesz);
      if (value + note->n_descsz > segment.p_memsz) break;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
          std::memcmp(note + 1, "GNU", 4) == 0) {
        return {notes + value, note->n_descsz};
      }
      at = align(value + note->n_descsz);
    }
  }
  return {};
}

bool IsNeverUnloaded(const dl_phdr_info& info) {
  for (const ElfW(Phdr) & segment : Segments(info)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(info.dlpi_addr + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_FLAGS_1) return (entry->d_un.d_val & DF_1_NODELETE) != 0;
    }
  }
  return false;
}

struct Search {
  uintptr_t address;
  bool past_loader = false;
  const char* name = nullptr;
  std::string_view build_id;
  Placement found;
};

// Copies no strings: an exception must not pass through the loader. They stay valid afterwards,
// because the object holds running code.
int Visit(dl_phdr_info* info, size_t /*size*/, void* data) {
  Search& search = *static_cast<Search*>(data);
  uintptr_t begin = UINTPTR_MAX;
  uintptr_t end = 0;
  for (const ElfW(Phdr) & segment : Segments(*info)) {
    if (segment.p_type != PT_LOAD) continue;
    begin = std::min(begin, info->dlpi_addr + segment.p_vaddr);
    end = std::max(end, info->dlpi_addr + segment.p_vaddr + segment.p_memsz);
  }
  if (search.address < begin || search.address >= end) {
    // All that precedes the loader in its list was loaded with the program.
    search.past_loader |= info->dlpi_addr == getauxval(AT_BASE);
    return 0;
  }
  search.name = info->dlpi_name;
  search.build_id = FindBuildId(*info);
  search.found.bias = info->dlpi_addr;
  search.found.begin = begin;
  search.found.end = end;
  search.found.permanent =
      !search.past_loader || *info->dlpi_name == '\0' || IsNeverUnloaded(*info);
  return 1;
}

void DescribeFile(const std::string& loader_name, frames::LoadedObject& object) {
  const std::string name = loader_name.empty() ? "/proc/self/exe" : loader_name;
  std::error_code error;
  object.path = std::filesystem::canonical(name, error).string();
  if (error) object.path = loader_name.empty() ? program_invocation_name : name;
  struct stat status {};
  if (stat(name.c_str(), &status) != 0) return;
  object.file_bytes = status.st_size;
  object.modified_ns = status.st_mtim.tv_sec * std::nano::den + status.st_mtim.tv_nsec;
}

}  // namespace

uint64_t CountUnloads() {
  uint64_t unloads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        *static_cast<uint64_t*>(data) = info->dlpi_subs;
        return 1;
      },
      &unloads);
  return unloads;
}

const Placement* FindPlacement(uintptr_t address, uint64_t unloads) {
  static auto& placements = *new std::list<Placement>;
  for (const Placement& known : placements) {
    if (address >= known.begin && address < known.end &&
        (known.permanent || known.unloads_when_seen == unloads)) {
      return &known;
    }
  }
  Search search{.address = address};
  if (dl_iterate_phdr(Visit, &search) == 0) return nullptr;
  Placement& found = search.found;
  found.loader_name = search.name;
  found.build_id_in_memory = search.build_id.data();
  found.object.build_id = search.build_id;
  found.unloads_when_seen = unloads;
  // An object that outlived another's unloading keeps its identity, and so do its stacks.
  for (Placement& known : placements) {
    if (known.begin == found.begin && known.loader_name == found.loader_name &&
        !search.build_id.empty() && known.object.build_id == search.build_id) {
      known.unloads_when_seen = unloads;
      return &known;
    }
  }
  DescribeFile(found.loader_name, found.object);
  found.object.id = placements.size() + 1;
  return &placements.emplace_back(std::move(found));
}

bool StillPlaced([[maybe_unused]] const Placement& placement, [[maybe_unused]] uintptr_t address) {
#ifdef DLFO_STRUCT_HAS_EH_DBASE  // glibc 2.35 has a lookup without a lock.
  const std::string& build_id = placement.object.build_id;
  dl_find_object now;
  if (_dl_find_object(reinterpret_cast<void*>(address), &now) != 0) return false;
  if (now.dlfo_link_map->l_addr != placement.bias) return false;
  // Notes lie in the first page, which any object at this address has.
  constexpr uintptr_t kPage = 4096;
  const uintptr_t note_offset = reinterpret_cast<uintptr_t>(placement.build_id_in_memory) -
                                reinterpret_cast<uintptr_t>(now.dlfo_map_start);
  if (!build_id.empty() && note_offset < kPage - build_id.size()) {
    return std::memcmp(placement.build_id_in_memory, build_id.data(), build_id.size()) == 0;
  }
#endif
  return false;
}

}  // namespace opscope::stack
