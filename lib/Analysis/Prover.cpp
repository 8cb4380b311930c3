//===- Prover.cpp - Inequalities between expressions ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "scatter/Analysis/Expr.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
/// Replaces atoms by their worst case until an interval decides. The newest is
/// tried first: its bounds name only older atoms, which can then still cancel.
class Prover {
public:
  bool isNonNegative(const Expr &expr) {
    Interval range = expr.getRange();
    if (range.lo >= 0)
      return true;
    if (range.hi < 0 || expr.isUnknown() || --stepsLeft < 0)
      return false;
    for (auto [atom, factor] : llvm::reverse(expr.getTerms()))
      if (useMeaning(*atom, factor, expr - Expr(*atom) * factor))
        return true;
    auto [newest, factor] = expr.getTerms().back();
    return isNonNegative(
        expr + (Expr(factor > 0 ? newest->range.lo : newest->range.hi) -
                Expr(*newest)) *
                   factor);
  }

private:
  /// Proves `rest + factor * atom >= 0` from what the atom stands for.
  bool useMeaning(const Atom &atom, WideInt factor, const Expr &rest) {
    auto holdsFor = [&](const Expr &value) {
      return isNonNegative(rest + value * factor);
    };
    ArrayRef<Expr> operands = atom.operands;
    switch (atom.kind) {
    case Atom::Loop:
    case Atom::Mod:
      return factor < 0 && holdsFor(operands.back() - 1);
    case Atom::Min:
    case Atom::Max:
      return (atom.kind == Atom::Min) == (factor > 0)
                 ? llvm::all_of(operands, holdsFor)
                 : llvm::any_of(operands, holdsFor);
    case Atom::FloorDiv: {
      std::optional<int64_t> divisor = operands[1].getConstant();
      if (!divisor)
        return factor < 0 && isNonNegative(operands[0]) &&
               holdsFor(operands[0]);
      // Scaled by the divisor, anything above -divisor is 0 or more.
      Expr scaled = operands[0] - (factor > 0 ? *divisor - 1 : 0);
      return isNonNegative(rest * *divisor + scaled * factor + (*divisor - 1));
    }
    case Atom::Computed:
      return atom.getComputedBy<arith::SelectOp>() &&
             llvm::all_of(operands.drop_front(), holdsFor);
    default:
      const std::optional<Expr> &limit =
          factor > 0 ? atom.lowest : atom.highest;
      return (limit && holdsFor(*limit)) ||
             (atom.definition && holdsFor(*atom.definition));
    }
  }

  int stepsLeft = 256;
};
} // namespace

bool scatter::proveAtMost(const Expr &lhs, const Expr &rhs) {
  return Prover().isNonNegative(rhs - lhs);
}
