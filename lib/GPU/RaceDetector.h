//===- RaceDetector.h - Find accesses that nothing orders -------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_GPU_RACEDETECTOR_H
#define SCATTER_LIB_GPU_RACEDETECTOR_H

#include "SimulatedKernel.h"
#include "llvm/ADT/DenseMap.h"

namespace mlir::scatter {

/// Remembers who has touched each byte during one launch. Two accesses race if
/// different threads make them, they are not both reads or both atomic, and no
/// barrier of a block that holds both threads lies between them. The blocks
/// must run one after another.
class RaceDetector {
public:
  struct Accessor {
    uint32_t block, thread;
    /// How many barriers the block has passed.
    uint32_t epoch;
  };

  /// Records an access, and returns the kind of an earlier one that it races
  /// with, if any.
  std::optional<AccessKind> record(uintptr_t address, uint32_t bytes,
                                   AccessKind kind, Accessor accessor);

private:
  static constexpr uint32_t kNobody = -1, kSeveral = -2;
  static constexpr size_t kPageBytes = 64;

  /// The accessors of one byte, for each kind of access.
  struct History {
    Accessor byKind[3] = {{kNobody, 0, 0}, {kNobody, 0, 0}, {kNobody, 0, 0}};
  };
  using Page = std::array<History, kPageBytes>;

  DenseMap<uintptr_t, std::unique_ptr<Page>> pages;
};

} // namespace mlir::scatter

#endif // SCATTER_LIB_GPU_RACEDETECTOR_H
