//===- RaceDetector.cpp - Find accesses that nothing orders ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "RaceDetector.h"

using namespace mlir::scatter;

std::optional<AccessKind> RaceDetector::record(uintptr_t address,
                                               uint32_t bytes, AccessKind kind,
                                               Accessor accessor) {
  auto isUnordered = [&](const Accessor &earlier) {
    if (earlier.block != accessor.block)
      return earlier.block != kNobody;
    return earlier.epoch == accessor.epoch && earlier.thread != accessor.thread;
  };

  Page *page = nullptr;
  for (uintptr_t byte = address; byte != address + bytes; ++byte) {
    if (!page || byte % kPageBytes == 0) {
      std::unique_ptr<Page> &slot = pages[byte / kPageBytes];
      if (!slot)
        slot = std::make_unique<Page>();
      page = slot.get();
    }
    Accessor *history = (*page)[byte % kPageBytes].byKind;
    for (AccessKind other :
         {AccessKind::Read, AccessKind::Write, AccessKind::Atomic})
      if ((other != kind || kind == AccessKind::Write) &&
          isUnordered(history[static_cast<int>(other)]))
        return other;

    Accessor &known = history[static_cast<int>(kind)];
    if (!isUnordered(known))
      known = accessor;
    else
      (known.block == accessor.block ? known.thread : known.block) = kSeveral;
  }
  return std::nullopt;
}
