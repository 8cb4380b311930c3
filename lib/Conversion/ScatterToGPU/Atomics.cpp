//===- Atomics.cpp - Atomic updates of memref elements --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Atomics.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/Builders/Combine.h"
#include "scatter/Conversion/ScatterToGPU/Memory.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;
using LLVM::AtomicBinOp;

constexpr auto kMonotonic = LLVM::AtomicOrdering::monotonic;

static IntegerType getBitsType(Type type) {
  return IntegerType::get(type.getContext(), 8 * getElementBytes(type));
}

Val to_gpu::emitBits(Emitter &e, Value value) {
  Type bits = getBitsType(value.getType());
  return isa<FloatType>(value.getType())
             ? e(e.createOrFold<arith::BitcastOp>(bits, value))
             : e(value).to(bits, /*isUnsigned=*/true);
}

static Value fromBits(Emitter &e, Value bits, Type type) {
  if (type.isInteger(1))
    return e(bits).ne(0);
  return isa<FloatType>(type) ? Value(arith::BitcastOp::create(e, type, bits))
                              : e(bits).to(type);
}

Value to_gpu::emitAddress(Emitter &e, Value buffer, ValueRange position) {
  auto type = cast<MemRefType>(buffer.getType());
  auto layout = memref::ExtractStridedMetadataOp::create(e, buffer);
  Val offset = e(layout.getOffset());
  for (auto [at, stride] : llvm::zip_equal(position, layout.getStrides()))
    offset = offset + e(at) * stride;

  auto pointerIn = [&](unsigned space) {
    return LLVM::LLVMPointerType::get(e.getContext(), space);
  };
  bool isShared = type.getMemorySpace() != nullptr;
  Value base = LLVM::IntToPtrOp::create(
      e, pointerIn(isShared ? kSharedAddressSpace : 0),
      e(memref::ExtractAlignedPointerAsIndexOp::create(e, buffer))
          .to(e.getI64Type()));
  if (!isShared)
    base =
        LLVM::AddrSpaceCastOp::create(e, pointerIn(kGlobalAddressSpace), base);
  return LLVM::GEPOp::create(e, base.getType(),
                             getBitsType(type.getElementType()), base,
                             ValueRange(offset.to(e.getI64Type())));
}

void to_gpu::emitAtomicStore(Emitter &e, Value address, Value value) {
  LLVM::StoreOp::create(e, value, address, getElementBytes(value.getType()),
                        /*isVolatile=*/false, /*isNonTemporal=*/false,
                        /*isInvariantGroup=*/false, kMonotonic);
}

Value to_gpu::emitAtomic(Emitter &e, AtomicBinOp kind, Value address,
                         Value value) {
  return LLVM::AtomicRMWOp::create(e, kind, address, value, kMonotonic);
}

/// Writes nothing if the update changes nothing, as most do under min and max.
static void emitSwapLoop(Emitter &e, Reduction reduction, bool isUnsigned,
                         Value address, Value update) {
  Type type = update.getType(), bits = getBitsType(type);
  Value first = LLVM::LoadOp::create(
      e, bits, address, getElementBytes(type), /*isVolatile=*/false,
      /*isNonTemporal=*/false, /*isInvariant=*/false,
      /*isInvariantGroup=*/false, kMonotonic);
  scf::WhileOp::create(
      e, TypeRange{bits, bits}, ValueRange{first, e.boolean(false)},
      [&](OpBuilder &, Location, ValueRange state) {
        Value old = state[0];
        Val next = emitBits(e, emitCombine(e, reduction, isUnsigned,
                                           fromBits(e, old, type), update));
        Val changes = next.ne(old);
        scf::ConditionOp::create(e, changes & ~e(state[1]),
                                 ValueRange{old, next});
      },
      [&](OpBuilder &, Location, ValueRange swap) {
        Value outcome = LLVM::AtomicCmpXchgOp::create(
            e, address, swap[0], swap[1], kMonotonic, kMonotonic);
        Value seen = LLVM::ExtractValueOp::create(e, outcome, 0);
        Value swapped = LLVM::ExtractValueOp::create(e, outcome, 1);
        scf::YieldOp::create(e, ValueRange{seen, swapped});
      });
}

static void emitFloatAdd(Emitter &e, Value address, Value update) {
  auto native = [&] { emitAtomic(e, AtomicBinOp::fadd, address, update); };
  if (!update.getType().isF32())
    return native();
  // The f32 instruction flushes subnormal numbers. From 2^-100 up, an update is
  // too large to notice a subnormal element or to leave one.
  constexpr int kExponentBits = 0x7f800000, kLeastSafe = (127 - 100) << 23;
  e.when((emitBits(e, update) & kExponentBits) >= kLeastSafe, native, [&] {
    emitSwapLoop(e, Reduction::Add, /*isUnsigned=*/false, address, update);
  });
}

static std::optional<AtomicBinOp> getIntegerAtomic(Reduction reduction,
                                                   bool isUnsigned) {
  switch (reduction) {
  case Reduction::Add:
    return AtomicBinOp::add;
  case Reduction::Sub:
    return AtomicBinOp::sub;
  case Reduction::Min:
    return isUnsigned ? AtomicBinOp::umin : AtomicBinOp::min;
  case Reduction::Max:
    return isUnsigned ? AtomicBinOp::umax : AtomicBinOp::max;
  default:
    return std::nullopt;
  }
}

void to_gpu::emitAtomicCombine(Emitter &e, Reduction reduction, bool isUnsigned,
                               Value address, Value update) {
  Type type = update.getType();
  if (isa<Float16Type, Float32Type, Float64Type>(type)) {
    if (reduction == Reduction::Add)
      return emitFloatAdd(e, address, update);
    if (reduction == Reduction::Sub)
      return emitFloatAdd(e, address, arith::NegFOp::create(e, update));
  }
  std::optional<AtomicBinOp> kind = getIntegerAtomic(reduction, isUnsigned);
  if (kind && type.isIntOrIndex() && getElementBytes(type) >= 4)
    return (void)emitAtomic(e, *kind, address, emitBits(e, update));
  emitSwapLoop(e, reduction, isUnsigned, address, update);
}
