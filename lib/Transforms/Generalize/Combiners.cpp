//===- Combiners.cpp - scatter.combine as generic ops ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// A generic has one destination. Several are packed side by side into integers
// that are wide enough, so that no back end knows of them.

#include "Generalize.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "scatter/IR/Checks.h"
#include "scatter/IR/Combiner.h"
#include "scatter/IR/ElementTypes.h"

using namespace mlir;
using namespace mlir::scatter;

/// No thread helps with this many updates, so packing does not pay.
constexpr int64_t kFewUpdates = 4096;

static unsigned getWidth(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getWidth(complex.getElementType());
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

/// The bits of `values` in an integer of `type`, the first lowest.
static Value pack(Emitter &e, ValueRange values, Type type) {
  Val packed = e.constant(type, 0);
  int64_t offset = 0;
  for (Value value : values) {
    Value bits = value;
    if (isa<ComplexType>(value.getType())) {
      Value re = complex::ReOp::create(e, value);
      bits = pack(e, {re, complex::ImOp::create(e, value)}, type);
    } else if (isa<FloatType>(value.getType())) {
      bits = arith::BitcastOp::create(
          e, e.getIntegerType(getWidth(value.getType())), value);
    }
    packed = packed | (e(bits).to(type, /*isUnsigned=*/true) << offset);
    offset += getWidth(value.getType());
  }
  return packed;
}

static SmallVector<Value> unpack(Emitter &e, Value packed, TypeRange types) {
  SmallVector<Value> values;
  int64_t offset = 0;
  for (Type type : types) {
    Val bits = e(packed) >> offset;
    offset += getWidth(type);
    if (auto complex = dyn_cast<ComplexType>(type)) {
      SmallVector<Value> parts =
          unpack(e, bits, {complex.getElementType(), complex.getElementType()});
      values.push_back(complex::CreateOp::create(e, type, parts[0], parts[1]));
    } else if (isa<FloatType>(type)) {
      values.push_back(arith::BitcastOp::create(
          e, type, bits.to(e.getIntegerType(getWidth(type)))));
    } else {
      values.push_back(bits.to(type));
    }
  }
  return values;
}

static SmallVector<Value> readAll(Emitter &e, ValueRange tensors,
                                  ValueRange position) {
  // Updates of rank 0 stand for every point.
  return llvm::map_to_vector(tensors, [&](Value tensor) -> Value {
    return e.read(tensor, position.take_front(
                              cast<ShapedType>(tensor.getType()).getRank()));
  });
}

static SmallVector<Value> emitPacked(Walk &walk, CombineOp op) {
  Emitter &e = walk.e;
  TypeRange types = op.getBody()->back().getOperandTypes();
  unsigned width = 0;
  for (Type type : types)
    width += getWidth(type);
  Type wide = e.getIntegerType(llvm::bit_ceil(std::max(width, 8U)));

  Region combiner;
  {
    OpBuilder::InsertionGuard guard(e);
    Block *block =
        e.createBlock(&combiner, {}, {wide, wide}, {e.getLoc(), e.getLoc()});
    SmallVector<Value> arguments = unpack(e, block->getArgument(0), types);
    arguments.append(unpack(e, block->getArgument(1), types));
    ReturnOp::create(
        e, pack(e, applyCombiner(e, op.getCombiner(), arguments), wide));
  }
  auto packing = [&](ValueRange tensors) {
    return [&, tensors](ValueRange at) {
      return pack(e, readAll(e, tensors, at), wide);
    };
  };
  Value empty =
      tensor::EmptyOp::create(e, getAsOpFoldResult(walk.dataSizes), wide);
  Value start = e.map(empty, packing(op.getData())).getResult(0);
  Value packed = walk.scatter(Reduction::Custom, start,
                              packing(op.getUpdates()), &combiner)
                     .getResult(0);

  SmallVector<Value> results;
  for (size_t number : llvm::seq(types.size()))
    results.push_back(e.map(op.getData()[number], [&](ValueRange at) {
                         return unpack(e, e.read(packed, at), types)[number];
                       }).getResult(0));
  return results;
}

/// Sequential, but without scratch or a pass over the destinations.
static SmallVector<Value> emitLoops(Walk &walk, CombineOp op) {
  Emitter &e = walk.e;
  auto step = [&](ValueRange point, ValueRange data) {
    // Tested under any bounds mode, since another thread may change an index.
    SmallVector<Value> position = walk.getPosition(point);
    Val isInRange = e.boolean(true);
    for (auto [at, size] : llvm::zip_equal(position, walk.dataSizes))
      isInRange = isInRange & e(at).below(size);
    return e.updateIf(isInRange, data, [&] {
      SmallVector<Value> values = readAll(e, data, position);
      values.append(readAll(e, op.getUpdates(), point));
      values = applyCombiner(e, op.getCombiner(), values);
      for (auto [value, tensor] : llvm::zip_equal(values, data))
        value = e.write(value, tensor, position);
      return values;
    });
  };
  return e.foldNest(walk.loopSizes, op.getData(), step);
}

static SmallVector<Value> emitResults(Walk &walk, CombineOp op,
                                      bool mayUseLoops) {
  Emitter &e = walk.e;
  if (op.getData().size() == 1) {
    auto update = [&](ValueRange point) {
      return readAll(e, op.getUpdates(), point).front();
    };
    return walk
        .scatter(Reduction::Custom, op.getData().front(), update,
                 &op.getCombiner())
        .getResults();
  }
  if (!mayUseLoops || op.getSchedule() != Schedule::Auto)
    return emitPacked(walk, op);
  Value isFew =
      e.product(walk.loopSizes) <= e.product(walk.dataSizes).max(kFewUpdates);
  if (matchPattern(isFew, m_Constant()))
    return isZeroInteger(isFew) ? emitPacked(walk, op) : emitLoops(walk, op);
  auto yielding = [&](auto emit) {
    return [&, emit](OpBuilder &, Location) {
      scf::YieldOp::create(e, emit(walk, op));
    };
  };
  return scf::IfOp::create(e, isFew, yielding(emitLoops), yielding(emitPacked))
      .getResults();
}

SmallVector<Value>
scatter::emitCombination(Emitter &e, CombineOp op,
                         const GeneralizePassOptions &options) {
  // Scatters of the same operands supply the checks and the loops.
  op.buildSameShapeChecks(e);
  for (unsigned number : llvm::seq<unsigned>(1, op.getData().size())) {
    OwningOpRef<ScatterOpInterface> other = op.buildPart(e, number);
    buildShapeChecks(e, *other);
  }
  OwningOpRef<ScatterOpInterface> first = op.buildPart(e, 0);
  Walk walk(e, *first, options.checkPromises);
  if (options.checkPromises)
    requirePromises(walk);
  return emitResults(walk, op, options.sequentialLoops);
}
