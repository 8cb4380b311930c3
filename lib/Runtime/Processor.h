//===- Processor.h - Locks and instructions that C++ lacks ------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_RUNTIME_PROCESSOR_H
#define SCATTER_LIB_RUNTIME_PROCESSOR_H

#include <atomic>
#include <cstdint>
#include <pthread.h>

namespace mlir::scatter::runtime {

/// Like `std::lock_guard`, which would need the C++ library.
class Lock {
public:
  explicit Lock(pthread_mutex_t &mutex) : mutex(mutex) {
    pthread_mutex_lock(&mutex);
  }
  Lock(const Lock &) = delete;
  Lock &operator=(const Lock &) = delete;
  ~Lock() { pthread_mutex_unlock(&mutex); }

private:
  pthread_mutex_t &mutex;
};

#if defined(__x86_64__)
inline void relax() { __builtin_ia32_pause(); }
/// Orders non-temporal stores too, which a release does not.
inline void fenceStores() { __builtin_ia32_sfence(); }
inline uint64_t getFloatControl() { return __builtin_ia32_stmxcsr(); }
inline void setFloatControl(uint64_t bits) {
  __builtin_ia32_ldmxcsr(static_cast<unsigned>(bits));
}
/// Flush to zero, subnormals as zero, and the rounding direction.
constexpr uint64_t kFloatModeBits = 0xE040;
#elif defined(__aarch64__)
inline void relax() { asm volatile("yield"); }
inline void fenceStores() { asm volatile("dmb ishst" ::: "memory"); }
inline uint64_t getFloatControl() {
  uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
inline void setFloatControl(uint64_t bits) {
  asm volatile("msr fpcr, %0" : : "r"(bits));
}
constexpr uint64_t kFloatModeBits = 0x1C80000;
#else
inline void relax() {}
inline void fenceStores() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}
inline uint64_t getFloatControl() { return 0; }
inline void setFloatControl(uint64_t) {}
constexpr uint64_t kFloatModeBits = 0;
#endif

/// Keeps subnormals and rounds to nearest, whatever the host program has set.
class StandardFloatMode {
public:
  StandardFloatMode() {
    if (saved & kFloatModeBits)
      setFloatControl(saved & ~kFloatModeBits);
  }
  StandardFloatMode(const StandardFloatMode &) = delete;
  StandardFloatMode &operator=(const StandardFloatMode &) = delete;
  ~StandardFloatMode() {
    if (saved & kFloatModeBits)
      setFloatControl(saved);
  }

private:
  uint64_t saved = getFloatControl();
};

} // namespace mlir::scatter::runtime

#endif // SCATTER_LIB_RUNTIME_PROCESSOR_H
