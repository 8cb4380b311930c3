//===- ExprBuilder.cpp - Simplifying arithmetic on expressions ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Analysis/Expr.h"

using namespace mlir;
using namespace mlir::scatter;

static WideInt floorDivide(WideInt dividend, WideInt divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

static WideInt saturate(WideInt value) {
  return std::clamp(value, Interval().lo, Interval().hi);
}

/// An order that makes commutative atoms unique.
static bool precedes(const Expr &lhs, const Expr &rhs) {
  llvm::FoldingSetNodeID left, right;
  lhs.profile(left);
  rhs.profile(right);
  return left < right;
}

Expr ExprBuilder::intern(Atom atom) {
  if (llvm::any_of(atom.operands, std::mem_fn(&Expr::isUnknown)))
    return Expr::unknown();
  atom.isShapeArithmetic =
      atom.kind != Atom::Element && atom.kind != Atom::Computed;
  for (const Expr &operand : atom.operands) {
    atom.loops |= operand.getLoops();
    atom.isShapeArithmetic &= operand.isShapeArithmetic();
    for (Summand term : operand.getTerms())
      atom.depth = std::max(atom.depth, term.atom->depth + 1);
  }
  atom.range = {saturate(atom.range.lo), saturate(atom.range.hi)};
  atom.serial = storage.size();
  Atom *unique = atoms.GetOrInsertNode(&storage.emplace_back(std::move(atom)));
  if (unique != &storage.back())
    storage.pop_back();
  return Expr(*unique);
}

Expr ExprBuilder::loop(int64_t number, const Expr &size) {
  if (size == 1)
    return 0;
  Atom atom(Atom::Loop, size, {}, number);
  atom.loops = loopBit(number);
  atom.range = {0, std::clamp<WideInt>(size.getRange().hi - 1, 0, kMaxDimSize)};
  return intern(atom);
}

Expr ExprBuilder::min(const Expr &lhs, const Expr &rhs) {
  if (proveAtMost(lhs, rhs))
    return lhs;
  if (proveAtMost(rhs, lhs))
    return rhs;
  Atom atom(Atom::Min, {lhs, rhs});
  llvm::sort(atom.operands, precedes);
  Interval left = lhs.getRange(), right = rhs.getRange();
  atom.range = {std::min(left.lo, right.lo), std::min(left.hi, right.hi)};
  return intern(atom);
}

Expr ExprBuilder::max(const Expr &lhs, const Expr &rhs) {
  if (proveAtMost(rhs, lhs))
    return lhs;
  if (proveAtMost(lhs, rhs))
    return rhs;
  Atom atom(Atom::Max, {lhs, rhs});
  llvm::sort(atom.operands, precedes);
  Interval left = lhs.getRange(), right = rhs.getRange();
  atom.range = {std::max(left.lo, right.lo), std::max(left.hi, right.hi)};
  return intern(atom);
}

/// Takes `expr` apart as a product: appends the factors that are not constant
/// and returns the one that is.
static WideInt factorize(const Expr &expr, SmallVectorImpl<Expr> &factors) {
  if (std::optional<int64_t> constant = expr.getConstant())
    return *constant;
  if (expr.getTerms().size() != 1 || expr.getOffset() != 0) {
    factors.push_back(expr);
    return 1;
  }
  auto [atom, factor] = expr.getTerms().front();
  if (atom->kind == Atom::Product)
    llvm::append_range(factors, atom->operands);
  else
    factors.emplace_back(*atom);
  return factor;
}

Expr ExprBuilder::product(ArrayRef<Expr> factors) {
  Atom atom(Atom::Product, {});
  Expr scale = 1;
  for (const Expr &factor : factors)
    scale = scale * factorize(factor, atom.operands);
  if (!scale.getConstant())
    return Expr::unknown();
  if (atom.operands.size() < 2)
    return atom.operands.empty() ? scale : atom.operands[0] * scale.getOffset();

  llvm::sort(atom.operands, precedes);
  atom.range = {1, 1};
  for (const Expr &operand : atom.operands) {
    WideInt lo = saturate(operand.getRange().lo),
            hi = saturate(operand.getRange().hi);
    auto [least, most] = std::minmax({atom.range.lo * lo, atom.range.lo * hi,
                                      atom.range.hi * lo, atom.range.hi * hi});
    atom.range = {saturate(least), saturate(most)};
  }
  return intern(atom) * scale.getOffset();
}

std::optional<Expr> ExprBuilder::divideExactly(const Expr &term,
                                               const Expr &divisor) {
  SmallVector<Expr> above, below;
  WideInt numerator = factorize(term, above),
          denominator = factorize(divisor, below);
  if (denominator == 0 || numerator % denominator != 0)
    return std::nullopt;
  for (const Expr &factor : below) {
    Expr *match = llvm::find(above, factor);
    if (match == above.end())
      return std::nullopt;
    above.erase(match);
  }
  return product(above) * (numerator / denominator);
}

std::pair<Expr, Expr> ExprBuilder::divMod(const Expr &dividend,
                                          const Expr &divisor) {
  std::optional<int64_t> constant = divisor.getConstant();
  if (dividend.isUnknown() || divisor.getRange().hi <= 0)
    return {Expr::unknown(), Expr::unknown()};

  // dividend == whole * divisor + rest
  Expr whole = 0, rest = dividend;
  for (auto [atom, factor] : dividend.getTerms())
    if (std::optional<Expr> part =
            divideExactly(Expr(*atom) * factor, divisor)) {
      whole = whole + *part;
      rest = rest - Expr(*atom) * factor;
    }
  if (constant) {
    WideInt part = floorDivide(rest.getOffset(), *constant);
    whole = whole + part;
    rest = rest - part * *constant;
  }
  if (proveAtMost(0, rest) && proveLess(rest, divisor))
    return {whole, rest};

  Atom quotient(Atom::FloorDiv, {rest, divisor}),
      remainder(Atom::Mod, {rest, divisor});
  Interval range = rest.getRange();
  if (!Interval().contains(range))
    return {Expr::unknown(), Expr::unknown()};
  if (constant)
    quotient.range = {floorDivide(range.lo, *constant),
                      floorDivide(range.hi, *constant)};
  else
    quotient.range = {std::min<WideInt>(range.lo, 0),
                      std::max<WideInt>(range.hi, 0)};
  remainder.range = {0, divisor.getRange().hi - 1};
  return {whole + intern(quotient), intern(remainder)};
}

Expr ExprBuilder::linearize(ArrayRef<Expr> position, ArrayRef<Expr> sizes) {
  Expr offset = 0;
  for (auto [index, size] : llvm::zip_equal(position, sizes))
    offset = product({offset, size}) + index;
  return offset;
}

SmallVector<Expr> ExprBuilder::delinearize(Expr offset, ArrayRef<Expr> sizes) {
  SmallVector<Expr> position(sizes.size());
  const Expr *outermost =
      llvm::find_if(sizes, [](const Expr &size) { return size != 1; });
  if (outermost == sizes.end())
    return position;
  int64_t first = outermost - sizes.begin();
  for (auto dim = static_cast<int64_t>(sizes.size()) - 1; dim > first; --dim)
    std::tie(offset, position[dim]) = divMod(offset, sizes[dim]);
  position[first] = offset;
  return position;
}
