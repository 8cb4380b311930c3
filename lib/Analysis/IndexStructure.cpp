//===- IndexStructure.cpp - What the indices of an op are -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Analysis/IndexStructure.h"

using namespace mlir;
using namespace mlir::scatter;

SmallVector<int64_t> scatter::listLoops(LoopSet loops) {
  SmallVector<int64_t> list;
  for (; loops != 0; loops &= loops - 1)
    list.push_back(llvm::countr_zero(loops));
  return list;
}

std::optional<Stripe> scatter::matchStripe(const Expr &position) {
  if (!position.isAffine() || !position.isShapeArithmetic() ||
      llvm::popcount(position.getLoops()) > 1)
    return std::nullopt;
  for (auto [atom, factor] : position.getTerms())
    if (atom->kind == Atom::Loop)
      return Stripe{position - Expr(*atom) * factor, atom->number,
                    static_cast<int64_t>(factor)};
  return Stripe{position, std::nullopt};
}

static DimAccess analyzeKey(IndexedOpInterface op, const Expr &index,
                            const Expr &size) {
  DimAccess access;
  access.index = index;
  access.size = size;
  access.isKey = true;
  bool wraps = op.getWrapNegative() &&
               !op.getIndices().getType().getElementType().isUnsignedInteger();
  access.inRange =
      proveAtMost(wraps ? size * -1 : 0, index) && proveLess(index, size);
  access.neverWraps = !wraps || proveAtMost(0, index);
  if (access.neverWraps)
    access.stripe = matchStripe(index);
  else if (proveLess(index, 0))
    access.stripe = matchStripe(index + size);
  return access;
}

static void analyzeDims(IndexStructure &structure, IndexedOpInterface op,
                        SymbolicEvaluator &evaluator) {
  const Addressing &addressing = structure.addressing;
  structure.counters = evaluator.startLoops(structure.loopSizes);
  structure.dims.clear();
  for (auto [dim, loop] : llvm::enumerate(addressing.binding)) {
    Expr size = evaluator.getSize(op.getData(), static_cast<int64_t>(dim));
    DimAccess access;
    if (loop == kKeyDim) {
      SmallVector<Expr> position =
          structure.getIndexPosition(structure.counters, evaluator);
      if (addressing.tuples)
        position.emplace_back(static_cast<int64_t>(dim) -
                              addressing.firstKeyDim);
      access =
          analyzeKey(op, evaluator.getElement(op.getIndices(), position), size);
    } else {
      access.index = structure.counters[structure.parts[loop].front()];
      access.size = size;
      access.stripe = matchStripe(access.index);
      access.isWhole = !addressing.partialData;
    }
    if (const std::optional<Stripe> &stripe = access.stripe;
        stripe && stripe->offset == 0 && stripe->stride == 1)
      access.isWhole |= proveEqual(
          stripe->loop ? structure.loopSizes[*stripe->loop] : 1, size);
    structure.dims.push_back(access);
  }
}

/// The sizes of the loops that `hints` would put in place of one of `size`.
static SmallVector<Expr> chooseSplit(const FlatteningHints &hints,
                                     const Expr &size) {
  auto isStatic = [](const Expr &part) {
    return part.getConstant().has_value();
  };
  if (hints.shape.size() > 1 &&
      isStatic(size) == llvm::all_of(hints.shape, isStatic))
    return hints.shape;
  std::optional<int64_t> count = size.getConstant();
  SmallVector<Expr> shape;
  int64_t inner = 1;
  for (int64_t period : hints.periods)
    if (count && period % inner == 0 && *count % period == 0) {
      shape.insert(shape.begin(), period / inner);
      inner = period;
    }
  shape.insert(shape.begin(), count ? *count / inner : size);
  return shape;
}

static size_t countStripes(const IndexStructure &structure) {
  return llvm::count_if(structure.dims, [](const DimAccess &access) {
    return access.stripe.has_value();
  });
}

static bool breaksShapeRule(IndexedOpInterface op, const Addressing &addressing,
                            SymbolicEvaluator &evaluator) {
  auto isBroken = [&](DimConstraint constraint) {
    Expr lhs = evaluator.getSize(getOperand(op, constraint.lhs.operand),
                                 constraint.lhs.dim);
    Expr rhs = evaluator.getSize(getOperand(op, constraint.rhs.operand),
                                 constraint.rhs.dim);
    return proveLess(rhs, lhs) || (!constraint.atMost && proveLess(lhs, rhs));
  };
  return (!addressing.scalarValues &&
          op.getValues().getType().getRank() != addressing.numLoops) ||
         (addressing.tuples &&
          op.getIndices().getType().getShape().back() != addressing.depth) ||
         llvm::any_of(addressing.getIndicesConstraints(), isBroken) ||
         llvm::any_of(addressing.getValuesConstraints(), isBroken);
}

FailureOr<IndexStructure>
IndexStructure::analyze(IndexedOpInterface op, SymbolicEvaluator &evaluator) {
  FailureOr<Addressing> addressing = op.getAddressing();
  if (failed(addressing) ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>) ||
      addressing->numLoops > kMaxLoops ||
      breaksShapeRule(op, *addressing, evaluator))
    return failure();

  IndexStructure plain;
  plain.addressing = *addressing;
  plain.clamps = op.getBounds() == Bounds::Clamp;
  for (int64_t loop : llvm::seq(addressing->numLoops)) {
    DimRef size = addressing->getLoopSize(loop);
    plain.loopSizes.push_back(
        evaluator.getSize(getOperand(op, size.operand), size.dim));
    plain.parts.push_back({loop});
  }
  IndexStructure split = plain;
  analyzeDims(plain, op, evaluator);

  split.loopSizes.clear();
  for (auto [loop, size] : llvm::enumerate(plain.loopSizes)) {
    auto first = static_cast<int64_t>(split.loopSizes.size());
    if (llvm::is_contained(addressing->binding, static_cast<int64_t>(loop)))
      split.loopSizes.push_back(size);
    else
      split.loopSizes.append(
          chooseSplit(evaluator.getHints(static_cast<int64_t>(loop)), size));
    split.parts[loop] = llvm::to_vector<2>(llvm::seq<int64_t>(
        first, static_cast<int64_t>(split.loopSizes.size())));
  }
  if (split.loopSizes.size() == plain.loopSizes.size() ||
      split.loopSizes.size() > kMaxLoops)
    return plain;
  analyzeDims(split, op, evaluator);
  return countStripes(split) > countStripes(plain) ? split : plain;
}

LoopSet IndexStructure::getLoops() const {
  LoopSet loops = 0;
  for (const Expr &counter : counters)
    loops |= counter.getLoops();
  return loops;
}

LoopSet IndexStructure::getIndexLoops() const {
  LoopSet loops = 0;
  for (int64_t loop : addressing.indexLoops)
    for (int64_t part : parts[loop])
      loops |= counters[part].getLoops();
  return loops;
}

SmallVector<Expr> IndexStructure::getIndexPosition(ArrayRef<Expr> values,
                                                   ExprBuilder &builder) const {
  return llvm::map_to_vector(addressing.indexLoops, [&](int64_t loop) {
    size_t first = parts[loop].front(), count = parts[loop].size();
    return builder.linearize(values.slice(first, count),
                             ArrayRef(loopSizes).slice(first, count));
  });
}

bool IndexStructure::isInRange() const {
  return llvm::all_of(dims,
                      [](const DimAccess &access) { return access.inRange; });
}

/// The loops whose counters can be told from `index` and those of `known`: as
/// with the digits of a number, each step exceeds the sum of the smaller ones.
static LoopSet getDeterminedLoops(const Expr &index, LoopSet known) {
  auto getMagnitude = [](Summand term) {
    return term.factor < 0 ? -term.factor : term.factor;
  };
  SmallVector<Summand> digits =
      llvm::filter_to_vector(index.getTerms(), [&](Summand term) {
        return (term.atom->loops & ~known) != 0;
      });
  llvm::sort(digits, [&](Summand lhs, Summand rhs) {
    return getMagnitude(lhs) < getMagnitude(rhs);
  });
  WideInt span = 0;
  for (Summand digit : digits) {
    if (digit.atom->kind != Atom::Loop || getMagnitude(digit) <= span)
      return known;
    span += getMagnitude(digit) * digit.atom->range.hi;
  }
  return index.isUnknown() ? known : known | index.getLoops();
}

bool IndexStructure::isUnique() const {
  LoopSet known = 0;
  for (LoopSet before = ~known; before != known;) {
    before = known;
    for (const DimAccess &access : dims)
      if ((access.neverWraps || access.stripe) && (access.inRange || !clamps))
        known = getDeterminedLoops(access.index.lookThrough(), known);
  }
  return known == getLoops();
}

static bool neverDecreases(const Expr &expr, LoopSet along, int depth = 8) {
  return depth > 0 && !expr.isUnknown() &&
         llvm::all_of(expr.getTerms(), [&](Summand term) {
           const Atom &atom = *term.atom;
           auto recurse = [&](const Expr &operand) {
             return neverDecreases(operand, along, depth - 1);
           };
           if ((atom.loops & along) == 0 || term.factor < 0)
             return (atom.loops & along) == 0;
           if (atom.kind == Atom::Min || atom.kind == Atom::Max)
             return llvm::all_of(atom.operands, recurse);
           if (atom.kind == Atom::FloorDiv)
             return recurse(atom.operands[0]) &&
                    (atom.operands[1].getLoops() & along) == 0;
           return atom.kind == Atom::Loop ||
                  (atom.definition && recurse(*atom.definition));
         });
}

bool IndexStructure::isSorted() const {
  LoopSet list = getLoops();
  for (const DimAccess &access : dims)
    if (!access.isKey)
      list &= ~access.index.getLoops();
  return llvm::popcount(list) <= 1 &&
         llvm::all_of(getKeys(), [&](const DimAccess &key) {
           return (key.neverWraps || key.stripe) &&
                  neverDecreases(key.index, list);
         });
}

static void describeKey(raw_ostream &os, const DimAccess &key,
                        LoopSet indexLoops) {
  LoopSet loops = key.index.getLoops() & indexLoops;
  if (key.index.getConstant()) {
    os << " is the constant " << key.index;
  } else if (key.index.isAffine() && key.index.isShapeArithmetic()) {
    os << " is affine (" << key.index << ")";
  } else if (loops == indexLoops) {
    os << " is not affine";
  } else {
    os << " is constant along ";
    llvm::interleaveComma(listLoops(indexLoops & ~loops), os,
                          [&](int64_t loop) { os << 'i' << loop; });
  }
  if (key.inRange)
    os << " and in range";
}

std::string IndexStructure::describe() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  if (addressing.depth == 0)
    os << "the index tuples are empty";
  for (auto [component, key] : llvm::enumerate(getKeys())) {
    os << (component == 0 ? "" : "; ");
    addressing.depth == 1 ? os << "the index" : os << "component " << component;
    describeKey(os, key, getIndexLoops());
  }
  return text;
}
