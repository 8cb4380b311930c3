//===- Compact.cpp - Listing the keys of a range, by vectors --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Lanes.h"
#include "Lists.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/Schedule/Kernels.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

constexpr int32_t kTableLanes = 8;

/// For each mask of `kTableLanes` bits, as many i32: first the lanes that are
/// set, in order.
static Operation *createLaneTable(Emitter &e) {
  SmallVector<int32_t> lanes;
  for (int32_t mask : llvm::seq(1 << kTableLanes)) {
    for (int32_t lane : llvm::seq(kTableLanes))
      if ((mask >> lane) & 1)
        lanes.push_back(lane);
    lanes.resize(static_cast<size_t>(mask + 1) * kTableLanes);
  }
  OpBuilder detached(e.getContext());
  return memref::GlobalOp::create(
      detached, e.getLoc(), "scatter_lanes_of_mask", e.getStringAttr("private"),
      MemRefType::get(kTableLanes << kTableLanes, e.getI32Type()),
      e.getI32TensorAttr(lanes), /*constant=*/true,
      e.getI64IntegerAttr(kCacheLineBytes));
}

void ListLowering::lower(CompactOp op) {
  // Narrower vectors compress no faster than scalar code.
  int64_t lanes = vectorBits / 32;
  if (lanes < kTableLanes)
    return expandCompact(op);

  Emitter e(op);
  Type i32 = e.getI32Type();
  // AVX2 cannot compress. Where the CPU can, that is done in a register, since
  // `vector.compressstore` is microcoded on some.
  std::optional<FlatBuffer> table;
  if (lanes == kTableLanes) {
    if (!laneTable)
      symbols.insert(laneTable = createLaneTable(e));
    auto global = cast<memref::GlobalOp>(laneTable);
    table.emplace(e, memref::GetGlobalOp::create(e, global.getType(),
                                                 global.getSymName()));
  }
  auto getSetLanes = [&](Value mask, Val bits) {
    if (table)
      return e(table->load(e, bits * lanes, {lanes}));
    Value all =
        e(vector::StepOp::create(e, VectorType::get(lanes, e.getIndexType())))
            .to(i32);
    return e(LLVM::CallIntrinsicOp::create(
                 e, all.getType(),
                 e.getStringAttr("llvm.experimental.vector.compress"),
                 ValueRange{all, mask, all})
                 .getResult(0));
  };

  FlatBuffer keys(e, op.getKeys()), positions(e, op.getPositions());
  Val begin = e(op.getBegin()).to(i32);
  Val size = (e(op.getEnd()) - op.getBegin()).max(0).to(i32);
  // A whole vector is stored each time, which fits: the list trails the keys.
  auto append = [&](Val at, ValueRange listed) {
    Val key = e(keys.load(e, keys.getIndex(e, at), {lanes}));
    Val isInside = (key - begin).below(size);
    Val bits = e(LLVM::BitcastOp::create(e, e.getIntegerType(lanes), isInside))
                   .to(e.getI64Type(), /*isUnsigned=*/true);
    positions.store(e, getSetLanes(isInside, bits.toIndex()) + at.to(i32),
                    positions.getIndex(e, listed), {lanes});
    return SmallVector<Value>{e(math::CtPopOp::create(e, bits)).toIndex() +
                              listed[0]};
  };
  Val wholeEnd = e.dim(op.getKeys(), 0) & -lanes;
  expandCompact(op, wholeEnd,
                e.fold(0, wholeEnd, lanes, e.index(0), append)[0]);
}
