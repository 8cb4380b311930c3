//===- Point.cpp - A body, evaluated across lanes -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Point.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "scatter/Builders/Body.h"
#include "scatter/Builders/Combine.h"
#include "scatter/Schedule/Kernels.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

/// The longest stride that is loaded as a vector, as index tuples are.
constexpr int64_t kMaxLoadStep = 4;

/// The ops of the body that `values` need, each after those it reads. The
/// search does not go on through an op for which `stop` holds.
static SmallVector<Operation *>
getSlice(GenericOp op, ValueRange values,
         function_ref<bool(Operation *)> stop = nullptr) {
  DenseSet<Value> needed(values.begin(), values.end());
  SmallVector<Operation *> slice;
  for (Operation &inner : llvm::reverse(*op.getBody())) {
    if (llvm::none_of(inner.getResults(),
                      [&](Value result) { return needed.contains(result); }))
      continue;
    slice.push_back(&inner);
    if (!stop || !stop(&inner))
      needed.insert_range(getInputs(&inner));
  }
  std::reverse(slice.begin(), slice.end());
  return slice;
}

/// Whether `op` adds a uniform value to the one operand that is consecutive.
static bool staysConsecutive(Operation *op,
                             function_ref<bool(Value)> isConsecutive,
                             function_ref<bool(Value)> isUniform) {
  if (!isa<arith::AddIOp, arith::SubIOp>(op))
    return false;
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  return (isConsecutive(lhs) && isUniform(rhs)) ||
         (isa<arith::AddIOp>(op) && isUniform(lhs) && isConsecutive(rhs));
}

/// Whether `op` is worth running on vectors, and harmless in a masked lane.
static bool hasVectorForm(Operation *op) {
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  if (!llvm::all_of(op->getOperandTypes(), isScalar) ||
      !llvm::all_of(op->getResultTypes(), isScalar))
    return false;
  if (isa<math::ErfOp, math::ExpOp, math::LogOp, math::TanhOp>(op))
    return !op->getResult(0).getType().isF64();
  if (isa<KeyOp, math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
          math::FloorOp, math::FmaOp, math::RoundEvenOp, math::RsqrtOp,
          math::SqrtOp>(op))
    return true;
  return isa<arith::ArithDialect>(op->getDialect()) && isPure(op) &&
         !isa<arith::RemFOp, arith::RemSIOp, arith::RemUIOp,
              arith::FloorDivSIOp>(op) &&
         OpTrait::hasElementwiseMappableTraits(op);
}

/// The width that a lane of `type` takes in a register.
static int64_t getLaneBits(Type type, bool isComputed) {
  if (type.isIndex())
    return 64;
  int64_t least = isComputed && isa<FloatType>(type) ? 32 : 8;
  return std::max<int64_t>(type.getIntOrFloatBitWidth(), least);
}

namespace {
/// Follows how the values of a body vary along one loop.
class LaneAnalysis {
public:
  LaneAnalysis(Value loop, const BufferTable &buffers)
      : consecutive({loop}), buffers(buffers) {}

  /// Fails if `op` cannot run across lanes.
  LogicalResult visit(Operation *op);

  /// The widest lane so far.
  int64_t bits = 8;

private:
  bool isUniform(Value value) const {
    return !consecutive.contains(value) && !varying.contains(value);
  }
  FailureOr<int64_t> getStep(memref::LoadOp load) const;
  LogicalResult visitBranch(scf::IfOp branch);

  DenseSet<Value> consecutive, varying;
  const BufferTable &buffers;
};
} // namespace

/// How far apart the elements are that neighbouring lanes load.
FailureOr<int64_t> LaneAnalysis::getStep(memref::LoadOp load) const {
  auto buffer = buffers.find(load.getMemRef());
  if (buffer == buffers.end() || !load.getType().isIntOrIndexOrFloat())
    return failure();
  int64_t step = 0;
  for (auto [dim, index] : llvm::enumerate(load.getIndices())) {
    if (isUniform(index))
      continue;
    std::optional<int64_t> stride = buffer->second.getStaticStride(dim);
    if (!consecutive.contains(index) || !stride || *stride < 0)
      return failure();
    step += *stride;
  }
  return step;
}

LogicalResult LaneAnalysis::visitBranch(scf::IfOp branch) {
  if (!isUniform(branch.getCondition()) || branch.getNumResults() != 1 ||
      !branch.getType(0).isIntOrIndexOrFloat())
    return failure();
  for (Block *arm : {branch.thenBlock(), branch.elseBlock()})
    for (Operation &inner : arm->without_terminator())
      if (failed(visit(&inner)))
        return failure();
  return success();
}

LogicalResult LaneAnalysis::visit(Operation *op) {
  auto isUniform = [&](Value value) { return this->isUniform(value); };
  auto isConsecutive = [&](Value value) { return consecutive.contains(value); };
  if (llvm::all_of(getInputs(op), isUniform))
    return success();
  if (staysConsecutive(op, isConsecutive, isUniform)) {
    consecutive.insert(op->getResult(0));
    return success();
  }
  if (auto load = dyn_cast<memref::LoadOp>(op)) {
    FailureOr<int64_t> step = getStep(load);
    if (failed(step) || *step == 0 || *step > kMaxLoadStep)
      return success(step == 0);
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    if (failed(visitBranch(branch)))
      return failure();
  } else if (!hasVectorForm(op)) {
    return failure();
  }
  for (Value result : op->getResults()) {
    varying.insert(result);
    bits = std::max(bits, getLaneBits(result.getType(),
                                      !isa<memref::LoadOp, scf::IfOp>(op)));
  }
  return success();
}

int64_t cpu::getLaneCount(GenericOp op, ValueRange values, unsigned loop,
                          const BufferTable &buffers, int64_t vectorBits) {
  LaneAnalysis analysis(op.getBody()->getArgument(loop), buffers);
  for (Operation *inner : getSlice(op, values))
    if (failed(analysis.visit(inner)))
      return 1;
  int64_t bits = analysis.bits;
  if (Region *combiner = op.getCombiner())
    for (Operation &inner : combiner->front().without_terminator()) {
      if (!hasVectorForm(&inner) && !matchPattern(&inner, m_Constant()))
        return 1;
      Type type = inner.getResult(0).getType();
      if (type.isIntOrIndexOrFloat())
        bits = std::max(bits, getLaneBits(type, /*isComputed=*/true));
    }
  for (Type type : values.getTypes()) {
    if (!type.isIntOrIndexOrFloat())
      return 1;
    bits =
        std::max(bits, getLaneBits(type, op.getReduction() != Reduction::None));
  }
  return bits > 64 ? 1 : std::max<int64_t>(vectorBits / bits, 1);
}

Value cpu::skipOffsets(GenericOp op, Value value) {
  auto isOutside = [&](Value term) {
    return matchPattern(term, m_Constant()) ||
           !op.getRegion().isAncestor(term.getParentRegion());
  };
  while (auto sum = value.getDefiningOp<arith::AddIOp>()) {
    if (isOutside(sum.getLhs()) == isOutside(sum.getRhs()))
      break;
    value = isOutside(sum.getLhs()) ? sum.getRhs() : sum.getLhs();
  }
  return value;
}

Point Point::with(unsigned loop, Value at, Lanes newLanes) const {
  Point copy = *this;
  Value variable = copy.op.getBody()->getArgument(loop);
  copy.known[variable] = at;
  if (newLanes.count > 1) {
    copy.lanes = newLanes;
    copy.consecutive.insert(variable);
  }
  return copy;
}

void Point::replaceLoads(Value buffer, Value value) {
  for (auto load : op.getBody()->getOps<memref::LoadOp>())
    if (load.getMemRef() == buffer)
      known[load] = value;
}

Value Point::getFirst(Value value) {
  if (!isKnown(value))
    evaluate(value.getDefiningOp());
  return known.lookup_or(value, value);
}

Value Point::get(Value value) {
  Value first = getFirst(value);
  if (!consecutive.contains(value))
    return first;
  auto type = cast<VectorType>(lanes.getType(e->getIndexType()));
  return (*e)(vector::StepOp::create(*e, type)) + first;
}

Value Point::getLikely(Value value) {
  auto guard = value.getDefiningOp<arith::MinUIOp>();
  auto key = (guard ? guard.getLhs() : value).getDefiningOp<KeyOp>();
  if (!key || isKnown(value))
    return getFirst(value);
  return (*e)(getFirst(key.getIndex())).toIndex(key.getIsUnsigned());
}

Val Point::getIndex(memref::LoadOp load, const FlatBuffer &buffer) {
  return buffer.getIndex(
      *e, llvm::map_to_vector(load.getIndices(),
                              [&](Value index) { return getFirst(index); }));
}

void Point::evaluateLoad(memref::LoadOp load, const FlatBuffer &buffer) {
  Val index = getIndex(load, buffer);
  int64_t step = 0;
  for (auto [dim, at] : llvm::enumerate(load.getIndices()))
    if (consecutive.contains(at))
      step += buffer.getStaticStride(dim).value_or(0);
  Value value = buffer.loadStrided(*e, index, step, lanes);
  known[load] = value;
}

/// Follows a branch that all lanes take together.
void Point::evaluateBranch(scf::IfOp branch) {
  auto evaluateArm = [&](scf::YieldOp yield) {
    Point arm = *this;
    Value value = arm.get(yield.getOperand(0));
    return e->broadcastLike(value,
                            lanes.getType(yield.getOperand(0).getType()));
  };
  Value result = e->choose(
      get(branch.getCondition()),
      [&] { return evaluateArm(branch.thenYield()); },
      [&] { return evaluateArm(branch.elseYield()); });
  known[branch.getResult(0)] = result;
}

/// Nearly every index is its own key, which one branch shows in fewer steps
/// than wrapping it takes.
Value Point::evaluateKey(KeyOp key, Value index, Value size) {
  auto wrap = [&] {
    Val wrapped = emitKey(*e, key, index, size);
    if (badKeyFlag)
      e->when(isa<VectorType>(wrapped.getType()) ? e->boolean(true)
                                                 : ~wrapped.below(size),
              [&] { emitSetFlag(*e, badKeyFlag); });
    return wrapped;
  };
  if (isa<VectorType>(index.getType()) || !(key.getWrap() || badKeyFlag))
    return wrap();
  Val plain = (*e)(index).toIndex(key.getIsUnsigned());
  return e->choose(
      LLVM::ExpectOp::create(*e, plain.below(size), e->boolean(true)),
      [&] { return plain; }, wrap);
}

void Point::evaluate(Operation *inner) {
  if (auto load = dyn_cast<memref::LoadOp>(inner))
    if (auto buffer = buffers->find(load.getMemRef()); buffer != buffers->end())
      return evaluateLoad(load, buffer->second);

  SmallVector<Value> inputs = getInputs(inner);
  IRMapping mapping;
  for (Value input : inputs)
    mapping.map(input, getFirst(input));
  auto isConsecutive = [&](Value value) { return consecutive.contains(value); };
  auto isUniform = [&](Value value) {
    return !isConsecutive(value) &&
           mapping.lookup(value).getType() == value.getType();
  };
  bool isVector = !llvm::all_of(inputs, isUniform);
  if (staysConsecutive(inner, isConsecutive, isUniform)) {
    consecutive.insert(inner->getResult(0));
    isVector = false;
  }
  if (auto branch = dyn_cast<scf::IfOp>(inner); branch && isVector)
    return evaluateBranch(branch);
  if (isVector)
    for (Value input : inputs)
      mapping.map(input,
                  e->broadcastLike(get(input), lanes.getType(input.getType())));

  if (auto key = dyn_cast<KeyOp>(inner)) {
    Value value = evaluateKey(key, mapping.lookup(key.getIndex()),
                              mapping.lookup(key.getSize()));
    known[key] = value;
    return;
  }
  Operation *copy = e->clone(*inner, mapping);
  for (auto [old, result] :
       llvm::zip(inner->getResults(), copy->getResults())) {
    if (isVector)
      result.setType(lanes.getType(old.getType()));
    known[old] = result;
  }
}

Value Point::getUpdateWith(Point other) {
  auto isShared = [](Operation *inner) {
    return hasVectorForm(inner) &&
           isa<FloatType>(inner->getResult(0).getType());
  };
  Point both(*e, op, *buffers);
  both.lanes = {2 * lanes.count};
  Value update = op.getYield().getValue();
  for (Operation *inner : getSlice(op, update, std::not_fn(isShared))) {
    if (isShared(inner))
      continue;
    for (Value result : inner->getResults()) {
      Type type = lanes.getType(result.getType());
      Value low = e->broadcastLike(get(result), type);
      both.known[result] = vector::ShuffleOp::create(
          *e, low, e->broadcastLike(other.get(result), type),
          llvm::to_vector(llvm::seq(both.lanes.count)));
    }
  }
  return e->broadcastLike(both.get(update),
                          both.lanes.getType(update.getType()));
}

void Point::hoist(ValueRange values) {
  for (Operation *inner : getSlice(op, values))
    if (!isKnown(inner->getResult(0)) &&
        llvm::all_of(getInputs(inner),
                     [&](Value input) { return isKnown(input); }))
      evaluate(inner);
}

void Point::prefetch(Value value, std::optional<unsigned> loop, Width count,
                     Loads which) {
  auto isWanted = [&](ValueRange indices, bool isRow) {
    if (which == Loads::All || (which == Loads::Far && isRow))
      return true;
    return llvm::all_of(getSlice(op, indices), isPure) ==
           (which == Loads::Direct);
  };
  for (Operation *inner : getSlice(op, value, llvm::IsaPred<memref::LoadOp>)) {
    auto load = dyn_cast<memref::LoadOp>(inner);
    auto buffer = load ? buffers->find(load.getMemRef()) : buffers->end();
    if (buffer == buffers->end() || isKnown(load))
      continue;
    bool isRow =
        loop && llvm::any_of(llvm::enumerate(load.getIndices()), [&](auto at) {
          return skipOffsets(op, at.value()) ==
                     op.getBody()->getArgument(*loop) &&
                 buffer->second.getStaticStride(at.index()) == 1;
        });
    if (!isWanted(load.getIndices(), isRow))
      continue;
    Val index = buffer->second.getIndex(
        *e, llvm::map_to_vector(load.getIndices(),
                                [&](Value at) { return getLikely(at); }));
    buffer->second.prefetch(*e, index, isRow ? count : Width{e->index(1)});
  }
}

void Point::prefetchAddresses(Value value) {
  for (Operation *inner : getSlice(op, value, llvm::IsaPred<memref::LoadOp>))
    if (auto load = dyn_cast<memref::LoadOp>(inner))
      for (Value index : load.getIndices())
        prefetch(index, std::nullopt, {}, Loads::Indirect);
}
