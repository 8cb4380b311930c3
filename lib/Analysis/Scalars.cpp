//===- Scalars.cpp - Evaluates scalar arithmetic --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "scatter/Analysis/SymbolicEvaluator.h"

using namespace mlir;
using namespace mlir::scatter;
using Predicate = arith::CmpIPredicate;

/// Deeper expressions are cheaper to name by their value than to rebuild.
static constexpr unsigned kMaxAtomDepth = 8;

/// Whether an `Expr` can do arithmetic on values of `type`.
static bool isInteger(Type type) {
  return type.isIndex() ||
         (type.isInteger() && type.getIntOrFloatBitWidth() <= 64 &&
          type.getIntOrFloatBitWidth() > 0);
}

static unsigned getWidth(Type type) {
  return type.isIndex() ? IndexType::kInternalStorageBitWidth
                        : type.getIntOrFloatBitWidth();
}

static bool isNonNegative(const Expr &expr) { return proveAtMost(0, expr); }

/// The result of `lhs predicate rhs`, if it is always the same.
static std::optional<bool> compare(Predicate predicate, const Expr &lhs,
                                   const Expr &rhs) {
  auto decide = [](bool yes, bool no) {
    return yes || no ? std::optional(yes) : std::nullopt;
  };
  switch (predicate) {
  case Predicate::eq:
    return decide(proveEqual(lhs, rhs),
                  proveLess(lhs, rhs) || proveLess(rhs, lhs));
  case Predicate::slt:
    return decide(proveLess(lhs, rhs), proveAtMost(rhs, lhs));
  case Predicate::ult:
    return isNonNegative(lhs) && isNonNegative(rhs)
               ? compare(Predicate::slt, lhs, rhs)
               : std::nullopt;
  case Predicate::sgt:
    return compare(Predicate::slt, rhs, lhs);
  case Predicate::ugt:
    return compare(Predicate::ult, rhs, lhs);
  default:
    std::optional<bool> inverse =
        compare(arith::invertPredicate(predicate), lhs, rhs);
    return inverse ? std::optional(!*inverse) : std::nullopt;
  }
}

/// The range that upstream's inference gives the result of `op`.
static Interval inferRange(Operation *op, ArrayRef<Expr> operands) {
  Type type = op->getResult(0).getType();
  Interval range = Interval::of(type);
  auto isPlain = [](Type type) {
    return isInteger(type) && type.isSignlessIntOrIndex() && !type.isInteger(1);
  };
  auto inference = dyn_cast<InferIntRangeInterface>(op);
  if (!inference || !isPlain(type) ||
      !llvm::all_of(op->getOperandTypes(), isPlain))
    return range;

  SmallVector<ConstantIntRanges> known;
  for (auto [operand, operandType] :
       llvm::zip_equal(operands, op->getOperandTypes())) {
    Interval limits = Interval::of(operandType);
    auto toBits = [&, width = getWidth(operandType)](WideInt bound) {
      return APInt(
          width, static_cast<int64_t>(std::clamp(bound, limits.lo, limits.hi)),
          /*isSigned=*/true);
    };
    known.push_back(ConstantIntRanges::fromSigned(
        toBits(operand.getRange().lo), toBits(operand.getRange().hi)));
  }
  inference.inferResultRanges(
      known, [&](Value, const ConstantIntRanges &result) {
        range = {result.smin().getSExtValue(), result.smax().getSExtValue()};
      });
  return range;
}

Expr SymbolicEvaluator::evaluateConstant(Attribute constant) {
  if (auto integer = dyn_cast<IntegerAttr>(constant);
      integer && isInteger(integer.getType())) {
    bool hasSign = Interval::of(integer.getType()).lo < 0;
    return hasSign ? WideInt(integer.getValue().getSExtValue())
                   : WideInt(integer.getValue().getZExtValue());
  }
  if (!isa<FloatAttr>(constant))
    return Expr::unknown();
  Atom atom(Atom::Literal, {});
  atom.literal = constant;
  return intern(atom);
}

Expr SymbolicEvaluator::evaluateAffine(AffineExpr expr, ArrayRef<Expr> dims,
                                       ArrayRef<Expr> symbols) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Expr lhs = evaluateAffine(binary.getLHS(), dims, symbols),
       rhs = evaluateAffine(binary.getRHS(), dims, symbols);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return product({lhs, rhs});
  case AffineExprKind::Mod:
    return divMod(lhs, rhs).second;
  case AffineExprKind::FloorDiv:
    return divMod(lhs, rhs).first;
  default:
    return ceilDiv(lhs, rhs);
  }
}

/// The result of `op` over the mathematical integers, before any overflow.
std::optional<Expr>
SymbolicEvaluator::evaluateIntegerOp(Operation *op, ArrayRef<Expr> operands) {
  using namespace arith;
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op)) {
    unsigned numDims = apply.getAffineMap().getNumDims();
    return evaluateAffine(apply.getAffineMap().getResult(0),
                          operands.take_front(numDims),
                          operands.drop_front(numDims));
  }
  const Expr &lhs = operands.front(), &rhs = operands.back();
  auto hasNoSigns = [&] { return llvm::all_of(operands, isNonNegative); };
  if (isa<ExtUIOp, IndexCastUIOp>(op) && hasNoSigns())
    return lhs;

  // A signed op reads true as -1, so a bool takes no part in the rest.
  if (op->getOperand(0).getType().isInteger(1)) {
    if (!isa<AndIOp, OrIOp>(op) || !(lhs.getConstant() || rhs.getConstant()))
      return std::nullopt;
    return isa<AndIOp>(op) ? min(lhs, rhs) : max(lhs, rhs);
  }
  if (auto comparison = dyn_cast<CmpIOp>(op)) {
    std::optional<bool> result = compare(comparison.getPredicate(), lhs, rhs);
    return result ? std::optional<Expr>(*result ? 1 : 0) : std::nullopt;
  }
  if (isa<ExtSIOp, TruncIOp, IndexCastOp>(op) ||
      (isa<UnrealizedConversionCastOp>(op) && operands.size() == 1 &&
       hasNoSigns()))
    return lhs;
  if (isa<AddIOp>(op))
    return lhs + rhs;
  if (isa<SubIOp>(op))
    return lhs - rhs;
  if (isa<MulIOp>(op))
    return product(operands);
  if (isa<MinSIOp>(op) || (isa<MinUIOp>(op) && hasNoSigns()))
    return min(lhs, rhs);
  if (isa<MaxSIOp>(op) || (isa<MaxUIOp>(op) && hasNoSigns()))
    return max(lhs, rhs);

  // Division by zero is undefined, so a divisor without a sign is positive.
  if ((isa<FloorDivSIOp>(op) && isNonNegative(rhs)) ||
      (isa<DivSIOp, DivUIOp>(op) && hasNoSigns()))
    return divMod(lhs, rhs).first;
  if ((isa<CeilDivSIOp>(op) && isNonNegative(rhs)) ||
      (isa<CeilDivUIOp>(op) && hasNoSigns()))
    return ceilDiv(lhs, rhs);
  if (isa<RemSIOp, RemUIOp>(op) && hasNoSigns())
    return divMod(lhs, rhs).second;
  return std::nullopt;
}

Expr SymbolicEvaluator::evaluateSelect(const Atom &select) {
  const Expr &yes = select.operands[1], &no = select.operands[2];
  if (select.operands[0] == 1 || yes == no)
    return yes;
  if (select.operands[0] == 0)
    return no;

  const Atom *condition = select.operands[0].lookThrough().getAtom();
  auto comparison =
      condition ? condition->getComputedBy<arith::CmpIOp>() : nullptr;
  if (!comparison || !isInteger(comparison.getLhs().getType()) ||
      comparison.getLhs().getType().isInteger(1))
    return intern(select);
  const Expr &lhs = condition->operands[0], &rhs = condition->operands[1];
  bool inOrder = yes == lhs && no == rhs, swapped = yes == rhs && no == lhs;
  switch (comparison.getPredicate()) {
  case Predicate::eq:
    // Broadcasting reads position 0 of a size of 1, as a loop of that size
    // does.
    if (const Atom *loop = no.getAtom(); loop && loop->kind == Atom::Loop &&
                                         yes == 0 && rhs == 1 &&
                                         lhs == loop->operands[0])
      return no;
    return inOrder || swapped ? no : intern(select);
  case Predicate::sgt:
  case Predicate::sge:
    std::swap(inOrder, swapped);
    [[fallthrough]];
  case Predicate::slt:
  case Predicate::sle:
    if (inOrder || swapped)
      return inOrder ? min(lhs, rhs) : max(lhs, rhs);
    [[fallthrough]];
  default:
    return intern(select);
  }
}

/// Whether `result`, worked out without overflow, is what `type` holds.
static bool fits(const Expr &result, Type type) {
  // The range of a product stops at the limits of 64 bits.
  bool saturated = llvm::any_of(result.getTerms(), [](Summand term) {
    Interval range = term.atom->range;
    return term.atom->kind == Atom::Product &&
           (range.lo == Interval().lo || range.hi == Interval().hi);
  });
  return !saturated && Interval::of(type).contains(result.getRange());
}

Expr SymbolicEvaluator::evaluateScalarOp(Operation *op, OperandFn getOperand) {
  if (Attribute constant; matchPattern(op, m_Constant(&constant)))
    return evaluateConstant(constant);
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return getElement(extract.getTensor(),
                      llvm::map_to_vector(extract.getIndices(), getOperand));
  if (auto dimOp = dyn_cast<ShapedDimOpInterface>(op)) {
    auto type = cast<ShapedType>(dimOp.getShapedValue().getType());
    std::optional<int64_t> dim = getConstantIntValue(dimOp.getDimension());
    bool isValid = type.hasRank() && dim && *dim >= 0 && *dim < type.getRank();
    return isValid ? getSize(dimOp.getShapedValue(), *dim) : Expr::unknown();
  }
  if (op->getNumResults() != 1 || op->getNumRegions() != 0 ||
      op->getNumOperands() == 0 || !isMemoryEffectFree(op) ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>))
    return Expr::unknown();

  Type type = op->getResult(0).getType();
  Atom atom(Atom::Computed, llvm::map_to_vector(op->getOperands(), getOperand),
            op->getResult(0));
  if (isa<arith::SelectOp>(op)) {
    Interval yes = atom.operands[1].getRange(),
             no = atom.operands[2].getRange();
    atom.range = {std::min(yes.lo, no.lo), std::max(yes.hi, no.hi)};
    return evaluateSelect(atom);
  }
  if (isInteger(type) && llvm::all_of(op->getOperandTypes(), isInteger))
    if (std::optional<Expr> result = evaluateIntegerOp(op, atom.operands);
        result && fits(*result, type))
      return *result;
  atom.range = inferRange(op, atom.operands);
  return intern(atom);
}

Expr SymbolicEvaluator::getScalar(OpFoldResult value) {
  if (auto constant = dyn_cast<Attribute>(value))
    return evaluateConstant(constant);
  return getScalar(cast<Value>(value));
}

Expr SymbolicEvaluator::getScalar(Value value) {
  if (auto cached = scalars.find(value); cached != scalars.end())
    return cached->second;
  Descent descent(depth);
  Expr result = Expr::unknown();
  if (value.getDefiningOp() && !descent.isTooDeep())
    result = evaluateScalarOp(value.getDefiningOp(), [&](Value operand) {
      return getScalar(operand);
    });

  if (!result.isShapeArithmetic() ||
      llvm::any_of(result.getTerms(), [](Summand term) {
        return term.atom->depth > kMaxAtomDepth;
      })) {
    Atom atom(Atom::Scalar, {}, value);
    atom.range = Interval::of(value.getType());
    if (!result.isUnknown()) {
      atom.definition = result;
      atom.range = {std::max(atom.range.lo, result.getRange().lo),
                    std::min(atom.range.hi, result.getRange().hi)};
    }
    result = intern(atom);
  }
  return scalars[value] = result;
}
