// What the recording thread works out about a tensor, short of reading all of it.
#pragma once

#include <cstring>
#include <numeric>

#include "opscope/source/extent.h"
#include "opscope/source/recorder.h"
#include "runtime/core/format/dtypes.h"
#include "runtime/core/frames/frame.h"
#include "runtime/judge/judge.h"
#include "runtime/judge/tensor_ids.h"
#include "runtime/stack/capture.h"

namespace opscope::engine {

inline constinit judge::TensorIds g_tensor_ids;

inline void Reset(judge::Value& value, const internal::View& view) {
  value.view = &view;
  value.id = 0;
  value.extent = {};
  value.sink = internal::Sink::kNone;
  value.dense = value.summarised = value.overwritten = value.constant = value.computed = false;
  value.by_value = value.foreign = value.has_link = value.fault = value.has_values = false;
}

inline void Reset(judge::Value& value, const Tensor& tensor) { Reset(value, ViewOf(tensor)); }

inline void Reset(judge::Value& value, const internal::Operand& operand) {
  Reset(value, *operand.view);
  value.sink = operand.sink;
  value.by_value = operand.by_value;
  value.constant = operand.constant;
  value.foreign = operand.unread;
  if (operand.summary == nullptr) return;
  value.summary = *operand.summary;
  value.summarised = true;
  value.foreign = !operand.readable;
}

inline void CopyView(const internal::View& from, internal::View& to) {
  to.data = from.data;
  to.dtype = from.dtype;
  to.rank = from.rank;
  std::copy_n(from.shape, from.rank, to.shape);
  std::copy_n(from.byte_strides, from.rank, to.byte_strides);
}

inline uint64_t Mix(uint64_t a, uint64_t b) {
  const auto product =
      static_cast<unsigned __int128>(a ^ 0x9E3779B97F4A7C15) * (b ^ 0xD1B54A32D192ED03);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint64_t LeadingBits(const char* element, int bytes) {
  const auto load = [&](auto bits) {
    std::memcpy(&bits, element, sizeof bits);
    return uint64_t{bits};
  };
  if (bytes == 4) return load(uint32_t{});
  return bytes > 4 ? load(uint64_t{}) : (bytes == 2 ? load(uint16_t{}) : load(uint8_t{}));
}

// The same for a tensor and its transposes and reshapes. Its ends tell it from a later tensor in
// the same memory, and are read only if `readable`.
inline judge::TensorKey KeyOf(const internal::View& view, bool readable) {
  uint64_t count = 1;
  int64_t last = 0;
  for (int axis = 0; axis < view.rank; ++axis) {
    count *= view.shape[axis];
    last += (view.shape[axis] - 1) * view.byte_strides[axis];
  }
  const auto* data = static_cast<const char*>(view.data);
  const uint64_t layout = (count << 8 | static_cast<uint8_t>(view.dtype)) + (uint64_t(last) << 32);
  judge::TensorKey key = {Mix(reinterpret_cast<uintptr_t>(data), layout), 0};
  if (readable && count != 0) {
    const int bytes = internal::ElementBytes(view.dtype);
    key.content = Mix(LeadingBits(data, bytes), LeadingBits(data + last, bytes)) >> 32 | 1;
  }
  return key;
}

// Fills in what only the judge needs.
inline void Locate(judge::Value& value) {
  const internal::View& view = *value.view;
  value.dtype = view.dtype;
  if (value.extent.end != 0 || value.by_value) return;
  value.extent = ExtentOf(view);
  if (value.extent.end == 0) return;
  value.dense = value.extent.end - value.extent.begin ==
                ElementCount(view) * internal::ElementBytes(view.dtype);
}

inline judge::Op OpOf(const internal::OpCall& call, uint64_t id, uint32_t thread,
                      uint64_t sequence) {
  const internal::Stack* stack = call.stack;
  return {.id = id,
          .site = {stack, call.type},
          .flags = call.flags | (stack != nullptr ? stack->traits : 0),
          .thread = thread,
          .sequence = sequence,
          .caller = stack != nullptr ? stack->caller : nullptr,
          .context =
              call.context + reinterpret_cast<uintptr_t>(call.module) + stack::PositionsIn(stack)};
}

// Whether the two may have an element in common. Columns of one matrix, or fields of one array of
// structures, overlap in extent alone.
inline bool ShareMemory(const judge::Value& a, const judge::Value& b) {
  if (!Overlap(a.extent, b.extent)) return false;
  int64_t period = 0;
  for (const internal::View* view : {a.view, b.view}) {
    for (int axis = 0; axis < view->rank; ++axis) {
      if (view->shape[axis] > 1) period = std::gcd(period, view->byte_strides[axis]);
    }
  }
  if (period == 0) return true;
  const int64_t distance =
      static_cast<const char*>(b.view->data) - static_cast<const char*>(a.view->data);
  const int64_t phase = (distance % period + period) % period;
  return phase < internal::ElementBytes(a.view->dtype) ||
         period - phase < internal::ElementBytes(b.view->dtype);
}

}  // namespace opscope::engine
