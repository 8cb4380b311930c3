//===- Slices.cpp - Ops whose indices are all affine ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Restructuring.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::scatter;

/// The `arith` op that combines an element with one update, or an empty name.
static StringRef getCombiner(Reduction reduction, Type type) {
  if (!type.isSignlessIntOrIndexOrFloat())
    return {};
  using namespace arith;
  auto choose = [&](StringRef real, StringRef integer, StringRef boolean) {
    if (isa<FloatType>(type))
      return real;
    return type.isInteger(1) ? boolean : integer;
  };
  StringRef either = OrIOp::getOperationName(),
            both = AndIOp::getOperationName();
  switch (reduction) {
  case Reduction::Add:
    return choose(AddFOp::getOperationName(), AddIOp::getOperationName(),
                  either);
  case Reduction::Sub:
    return choose(SubFOp::getOperationName(), SubIOp::getOperationName(), {});
  case Reduction::Mul:
    return choose(MulFOp::getOperationName(), MulIOp::getOperationName(), both);
  case Reduction::Div:
    return choose(DivFOp::getOperationName(), {}, {});
  case Reduction::Min:
    return choose(MinimumFOp::getOperationName(), MinSIOp::getOperationName(),
                  both);
  case Reduction::Max:
    return choose(MaximumFOp::getOperationName(), MaxSIOp::getOperationName(),
                  either);
  default:
    return {};
  }
}

static Value buildCombination(OpBuilder &builder, Location loc,
                              StringRef combiner, Value updates, Value old) {
  ImplicitLocOpBuilder b(loc, builder);
  return buildElementwise(b, MapInput(updates), old, [&](ValueRange elements) {
    OperationState state(loc, combiner, {elements[1], elements[0]},
                         elements[0].getType());
    return b.OpBuilder::create(state)->getResult(0);
  });
}

static bool overwrites(ScatterOpInterface op) {
  return op.getReduction() == Reduction::None || !op.getIncludeSelf();
}

/// Whether a stripe that is not proved in range can be checked by its ends.
/// One that is sure to fail is left alone: as a slice it would not verify.
static bool isCheckable(const DimAccess &key, const IndexStructure &structure) {
  const Stripe &stripe = *key.stripe;
  Expr last =
      stripe.offset +
      (stripe.loop ? (structure.loopSizes[*stripe.loop] - 1) * stripe.stride
                   : 0);
  return stripe.stride > 0 && Interval().contains(stripe.offset.getRange()) &&
         Interval().contains(last.getRange()) && !proveLess(stripe.offset, 0) &&
         !proveAtMost(key.size, last) && !proveAtMost(key.size, stripe.offset);
}

static StringRef whyNotStripe(const DimAccess &key) {
  if (!key.index.isAffine() || !key.index.isShapeArithmetic())
    return "the positions may not be evenly spaced";
  return key.neverWraps ? "an index follows several dimensions"
                        : "an index may be negative";
}

std::optional<std::string> Restructuring::whyNotSlice() {
  LoopSet used = 0;
  for (const DimAccess &access : structure.dims) {
    if (!access.stripe)
      return whyNotStripe(access).str();
    if ((used & access.index.getLoops()) != 0)
      return "the positions lie on a diagonal";
    used |= access.index.getLoops();
  }
  if (used != structure.getLoops())
    return "a position repeats";
  for (const DimAccess &key : structure.getKeys())
    if (!key.inRange && (getCheckedBounds(op) != Bounds::Assume ||
                         !isCheckable(key, structure)))
      return "an index may be out of range";
  if (hasArg(op))
    return "it also yields positions";
  Type type = op.getData().getType().getElementType();
  if (scatter && !overwrites(scatter) &&
      getCombiner(scatter.getReduction(), type).empty())
    return ("'" + stringifyReduction(scatter.getReduction()) +
            "' on this type is not one arith op")
        .str();
  return std::nullopt;
}

/// Requires the index at `step` of the stripe of a component to be in range.
void Restructuring::checkStripe(int64_t component, const Expr &step,
                                Value isExcused) {
  const DimAccess &key = structure.getKeys()[component];
  const Stripe &stripe = *key.stripe;
  SmallVector<Expr> counters(structure.counters.size());
  Expr first = key.index;
  if (stripe.loop) {
    counters[*stripe.loop] = step;
    first = first - structure.counters[*stripe.loop] * stripe.stride;
  }

  IndexReport report;
  report.value = sweep.emitValue(first + step * stripe.stride);
  for (const Expr &index :
       structure.getIndexPosition(counters, sweep.evaluator))
    report.position.push_back(sweep.emitValue(index));
  if (structure.addressing.tuples)
    report.position.push_back(sweep.emitValue(component));
  report.axis = sweep.emitValue(structure.addressing.firstKeyDim + component);
  report.size = sweep.emitValue(key.size);
  report.wrap = op.getWrapNegative();
  report.isUnsigned =
      op.getIndices().getType().getElementType().isUnsignedInteger();
  Value inRange = builder.createOrFold<arith::CmpIOp>(
      loc, arith::CmpIPredicate::ult,
      sweep.emitValue(stripe.offset + step * stripe.stride), report.size);
  buildIndexRequire(builder, loc,
                    builder.createOrFold<arith::OrIOp>(loc, inRange, isExcused),
                    report);
}

/// Raises what a check of the whole index tensor would. Its first bad element
/// is at position 0, or else the first to pass the end along the latest loop.
void Restructuring::checkStripes() {
  if (op.getBounds() != Bounds::Error || structure.isInRange())
    return;
  Value isEmpty = buildIsEmpty(structure.getIndexLoops());
  std::map<int64_t, int64_t, std::greater<>> componentOfLoop;
  for (auto [component, key] : llvm::enumerate(structure.getKeys())) {
    if (key.inRange)
      continue;
    checkStripe(static_cast<int64_t>(component), 0, isEmpty);
    if (key.stripe->loop)
      componentOfLoop[*key.stripe->loop] = static_cast<int64_t>(component);
  }
  for (auto [loop, component] : componentOfLoop) {
    const DimAccess &key = structure.getKeys()[component];
    Expr firstBad = sweep.evaluator.ceilDiv(key.size - key.stripe->offset,
                                            key.stripe->stride);
    checkStripe(component,
                sweep.evaluator.min(firstBad, structure.loopSizes[loop] - 1),
                isEmpty);
  }
}

/// A slice runs upwards, so the values of a descending stripe are reversed.
Value Restructuring::reverseDescending(Value tensor, const Layout &layout) {
  if (llvm::all_of(structure.dims, [](const DimAccess &access) {
        return access.stripe->stride > 0;
      }))
    return tensor;
  SmallVector<Expr> position;
  for (const DimAccess &access : structure.dims) {
    std::optional<int64_t> loop = access.stripe->loop;
    position.push_back(loop ? structure.counters[*loop] : 0);
    if (access.stripe->stride < 0)
      position.back() = structure.loopSizes[*loop] - 1 - position.back();
  }
  Expr element = sweep.evaluator.intern(Atom(Atom::Element, position, tensor));
  SmallVector<int64_t> loops = flatten(layout);
  return rearrange(sweep.emitTensor(element, getCounters(loops),
                                    getElementTypeOrSelf(tensor)),
                   getFlatLayout(loops), layout);
}

void Restructuring::rewriteAsSlice() {
  sweep.emitShapeChecks(op);
  checkStripes();
  Layout layout =
      llvm::map_to_vector(structure.dims, [](const DimAccess &access) {
        return listLoops(access.index.getLoops());
      });
  Slice slice = buildSlice(llvm::seq<int64_t>(0));
  if (!scatter) {
    sweep.replace(op, rearrange(reverseDescending(extract(slice), layout),
                                layout, getValuesLayout()));
    return;
  }
  Value part = reverseDescending(buildUpdates(layout), layout);
  if (!overwrites(scatter))
    part = buildCombination(
        builder, loc,
        getCombiner(scatter.getReduction(), getElementTypeOrSelf(part)), part,
        extract(slice));
  sweep.replace(op, insert(part, slice));
}
