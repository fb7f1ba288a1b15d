#include "state.h"

#include <c10/util/flat_hash_map.h>

#include <optional>

#include "../common/fork_safe_mutex.h"

namespace opscope::pytorch {
namespace {

class WatchedStorages {
 public:
  void Add(const at::Tensor& tensor, StateEntry entry) {
    const std::lock_guard lock(ForkSafeMutex<WatchedStorages>());
    if (all_.size() >= sweep_at_) DropFreed();
    Watched& watched = all_[StorageOf(tensor)];
    watched.storage = WeakStorageOf(tensor);
    // An optimizer does not know the names of its parameters.
    if (entry.label == nullptr) entry.label = watched.entry.label;
    watched.entry = entry;
  }

  StateEntry Find(const at::Tensor& tensor) const {
    const std::lock_guard lock(ForkSafeMutex<WatchedStorages>());
    const auto found = all_.find(StorageOf(tensor));
    return found != all_.end() ? found->second.entry : StateEntry{};
  }

 private:
  struct Watched {
    std::optional<WeakStorage> storage;
    StateEntry entry;
  };

  void DropFreed() {
    for (auto entry = all_.begin(); entry != all_.end();) {
      entry = entry->second.storage->expired() ? all_.erase(entry) : std::next(entry);
    }
    sweep_at_ = 2 * all_.size() + 64;
  }

  ska::flat_hash_map<const c10::StorageImpl*, Watched> all_;
  size_t sweep_at_ = 0;
};

WatchedStorages& TheWatchedStorages() {
  static auto& storages = *new WatchedStorages;
  return storages;
}

}  // namespace

void Watch(const at::Tensor& tensor, StateEntry entry) {
  if (KindOf(tensor) == TensorKind::kReal && StorageOf(tensor) != nullptr) {
    TheWatchedStorages().Add(tensor, entry);
  }
}

StateEntry StateOf(const at::Tensor& tensor) {
  StateEntry entry = TheWatchedStorages().Find(tensor);
  if (entry.sink == internal::Sink::kNone && tensor.requires_grad() && tensor.is_leaf() &&
      tensor.mutable_grad().defined()) {
    entry.sink = internal::Sink::kParameter;
  }
  return entry;
}

}  // namespace opscope::pytorch
