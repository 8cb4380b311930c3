//===- Parameters.cpp - Kernels with many operands ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Parameters.h"

#include "Kernel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scatter/Conversion/ScatterToGPU/Memory.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

/// 4 KiB, which every driver takes.
constexpr int64_t kMaxWords = 512;
constexpr size_t kWordsPerLaunch = 480;

static bool canPack(Value value) {
  if (auto memref = dyn_cast<MemRefType>(value.getType()))
    return memref.isStrided() && !memref.getMemorySpace();
  return value.getType().isIntOrIndexOrFloat() &&
         getElementBytes(value.getType()) <= 8;
}

/// A memref is its address, its offset, its sizes and its strides.
static void pack(Emitter &e, Value value, SmallVectorImpl<Value> &words) {
  if (isa<MemRefType>(value.getType())) {
    words.push_back(memref::ExtractAlignedPointerAsIndexOp::create(e, value));
    llvm::append_range(words, memref::ExtractStridedMetadataOp::create(e, value)
                                  .getResults()
                                  .drop_front());
    return;
  }
  if (auto real = dyn_cast<FloatType>(value.getType()))
    value =
        arith::BitcastOp::create(e, e.getIntegerType(real.getWidth()), value);
  words.push_back(e(value).toIndex());
}

static Value unpack(Emitter &e, Type type, function_ref<Val()> next) {
  if (auto real = dyn_cast<FloatType>(type))
    return arith::BitcastOp::create(
        e, type, next().to(e.getIntegerType(real.getWidth())));
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return next().to(type);

  // No upstream op makes a memref from an address, so this builds what it
  // lowers to.
  Type i64 = e.getI64Type(), pointer = e.getType<LLVM::LLVMPointerType>();
  Value address = LLVM::IntToPtrOp::create(e, pointer, next().to(i64));
  Value fields[] = {address, address, e.constant(i64, 0)};
  Value descriptor =
      LLVM::PoisonOp::create(e, LLVM::LLVMStructType::getLiteral(
                                    e.getContext(), {pointer, pointer, i64}));
  for (int64_t field : {0, 1, 2})
    descriptor =
        LLVM::InsertValueOp::create(e, descriptor, fields[field], field);
  Value base = UnrealizedConversionCastOp::create(
                   e, MemRefType::get({}, memref.getElementType()), descriptor)
                   .getResult(0);
  auto take = [&](int64_t known) -> OpFoldResult {
    Value word = next();
    if (ShapedType::isDynamic(known))
      return word;
    return e.getIndexAttr(known);
  };
  auto [knownStrides, knownOffset] = memref.getStridesAndOffset();
  OpFoldResult offset = take(knownOffset);
  SmallVector<OpFoldResult> sizes, strides;
  for (int64_t known : memref.getShape())
    sizes.push_back(take(known));
  for (int64_t known : knownStrides)
    strides.push_back(take(known));
  return memref::ReinterpretCastOp::create(e, memref, base, offset, sizes,
                                           strides);
}

void to_gpu::fitParameters(gpu::LaunchOp launch) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(launch.getBody(), captures);
  int64_t numWords = 0;
  for (Value value : captures) {
    auto memref = dyn_cast<MemRefType>(value.getType());
    numWords += memref ? 3 + 2 * memref.getRank() : 1;
  }
  if (numWords <= kMaxWords)
    return;

  Emitter e(launch);
  captures.remove_if(std::not_fn(canPack));
  SmallVector<Value> words;
  for (Value value : captures)
    pack(e, value, words);
  auto type =
      MemRefType::get(static_cast<int64_t>(words.size()), e.getIndexType());
  Value table = gpu::AllocOp::create(e, type, Type(), ValueRange(),
                                     ValueRange(), ValueRange())
                    .getMemref();
  int64_t place = 0;
  for (size_t first = 0; first < words.size(); first += kWordsPerLaunch)
    launchOverPoints(e, "pack", {}, [&](ValueRange) {
      for (Value word :
           ArrayRef(words).drop_front(first).take_front(kWordsPerLaunch))
        e.store(word, table, Value(e.index(place++)));
    });

  place = 0;
  e.setInsertionPointToStart(&launch.getBody().front());
  auto next = [&] { return e.read(table, Value(e.index(place++))); };
  for (Value value : captures)
    replaceAllUsesInRegionWith(value, unpack(e, value.getType(), next),
                               launch.getBody());
  launch->setAttr(kPackedAttr, e.getUnitAttr());
  e.setInsertionPointAfter(launch);
  gpu::DeallocOp::create(e, Type(), ValueRange(), table);
}
