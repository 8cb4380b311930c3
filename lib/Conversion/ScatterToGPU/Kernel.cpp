//===- Kernel.cpp - Emitting gpu.launch -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Kernel.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

/// Many times what the largest GPU runs at once. Threads loop over the rest.
constexpr int64_t kMaxBlocks = 8192;

static gpu::LaunchOp createLaunch(Emitter &e, Value blocks, int64_t threads) {
  Value one = e.index(1), gridSize = e(blocks).max(1).min(kMaxBlocks);
  return gpu::LaunchOp::create(e, gridSize, one, one, e.index(threads), one,
                               one);
}

Kernel::Kernel(Emitter &e, StringRef name, Value blocks, int64_t threads)
    : e(e), launch(createLaunch(e, blocks, threads)), guard(e) {
  launch->setAttr(kKernelNameAttr,
                  FlatSymbolRefAttr::get(e.getContext(), name));
  e.setInsertionPointToEnd(&launch.getBody().front());
  e.setInsertionPoint(gpu::TerminatorOp::create(e));
}

Value Kernel::addShared(ArrayRef<int64_t> shape, Type elementType) {
  auto space =
      gpu::AddressSpaceAttr::get(e.getContext(), gpu::AddressSpace::Workgroup);
  return launch.addWorkgroupAttribution(
      MemRefType::get(shape, elementType, MemRefLayoutAttrInterface(), space),
      e.getLoc());
}

void Kernel::forEachInGrid(Value count, function_ref<void(Val)> body) {
  // The launch's operands, since `gpu.grid_dim` would need ROCm's library.
  Val threads = e(launch.getBlockSizeX());
  Val first = threads * getBlock() + getThread();
  e.loop(first, count, threads * launch.getGridSizeX(), body);
}

void to_gpu::launchOverPoints(Emitter &e, StringRef name, ValueRange sizes,
                              function_ref<void(ValueRange)> body) {
  Val count = e.product(sizes);
  Kernel kernel(e, name, count.ceilDiv(kBlockSize),
                sizes.empty() ? 1 : kBlockSize);
  kernel.forEachInGrid(count,
                       [&](Val flat) { body(e.delinearize(flat, sizes)); });
}

Value Scratch::allocate(ValueRange sizes, Type elementType) {
  SmallVector<int64_t> shape(sizes.size(), ShapedType::kDynamic);
  return buffers.emplace_back(
      memref::AllocOp::create(e, MemRefType::get(shape, elementType), sizes));
}

Scratch::~Scratch() {
  for (Value buffer : buffers)
    memref::DeallocOp::create(e, buffer);
}

void to_gpu::requirePositionsFit(Emitter &e, Value count) {
  e.require(e(count) <= INT32_MAX, ErrorKind::Value,
            "the GPU keeps fewer than 2^31 indices in order, but got {}",
            count);
}
