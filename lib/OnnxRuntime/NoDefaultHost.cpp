//===- NoDefaultHost.cpp - In place of our two pools ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The session lends its threads and its memory. A library that owns neither,
// and has no handler for `fork`, can be unloaded at any time.

#include "../Runtime/Call.h"
#include "../Runtime/Pages.h"
#include "../Runtime/Processor.h"

using namespace mlir::scatter;

int64_t runtime::countPoolThreads() { return 1; }

void runtime::runOnPool(int64_t, int64_t count, scatter_task task,
                        void *context) {
  for (int64_t index = 0; index < count; ++index)
    task(context, index);
  fenceStores();
}

runtime::Pages runtime::acquirePages(size_t) { return {}; }
void runtime::releasePages(Pages) {}
size_t runtime::getPooledBytes() { return 0; }
size_t runtime::getPoolLimit() { return 0; }
