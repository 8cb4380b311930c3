//===- Expr.h - Symbolic values and what can be proved ----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_ANALYSIS_EXPR_H
#define SCATTER_ANALYSIS_EXPR_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/FoldingSet.h"

#include <deque>

namespace mlir::scatter {

/// Holds any sum of products of an `Expr` without overflow.
using WideInt = __int128;

/// A set of loops, one bit for each.
using LoopSet = uint64_t;
inline constexpr int64_t kMaxLoops = 64;
inline LoopSet loopBit(int64_t loop) { return LoopSet(1) << loop; }

/// The analysis assumes that no dimension of a tensor is longer.
inline constexpr int64_t kMaxDimSize = int64_t(1) << 48;

struct Interval {
  /// The values of `type`. A bool is 0 or 1, and `ui64` is read as signed.
  static Interval of(Type type);
  bool contains(Interval other) const {
    return lo <= other.lo && other.hi <= hi;
  }

  WideInt lo = std::numeric_limits<int64_t>::min();
  WideInt hi = std::numeric_limits<int64_t>::max();
};

struct Atom;

struct Summand {
  const Atom *atom;
  WideInt factor;
};

/// A constant plus multiples of atoms, over the mathematical integers. A value
/// that is not an integer is one atom. Equal forms have equal values.
class Expr {
public:
  Expr(WideInt constant = 0) : constant(constant) {}
  explicit Expr(const Atom &atom) : terms{{&atom, 1}} {}
  /// A value about which nothing is known. It is not even equal to itself.
  static Expr unknown();

  bool isUnknown() const { return !known; }
  ArrayRef<Summand> getTerms() const { return terms; }
  WideInt getOffset() const { return constant; }
  std::optional<int64_t> getConstant() const;
  /// The one atom that this is, or null.
  const Atom *getAtom() const;
  Interval getRange() const;
  /// The loops along which the value may change.
  LoopSet getLoops() const;
  /// Whether the value is a linear function of the loops.
  bool isAffine() const;
  /// Whether the value is made of sizes and of scalars that the IR already has.
  bool isShapeArithmetic() const;
  /// The same value, with its definition in place of an atom that has one.
  Expr lookThrough() const;

  Expr operator+(const Expr &other) const;
  Expr operator-(const Expr &other) const { return *this + other * -1; }
  Expr operator*(WideInt factor) const;
  bool operator==(const Expr &other) const;
  bool operator!=(const Expr &other) const { return !(*this == other); }

  void profile(llvm::FoldingSetNodeID &id) const;

private:
  WideInt constant = 0;
  /// In the order in which their atoms were made.
  SmallVector<Summand, 1> terms;
  bool known = true;
};

raw_ostream &operator<<(raw_ostream &os, const Expr &expr);

/// What a linear form cannot express.
struct Atom : llvm::FoldingSetNode {
  enum Kind : uint8_t {
    Loop,     ///< The counter of loop `number`, below `operands[0]`.
    Size,     ///< Dimension `number` of `value`.
    Scalar,   ///< `value` itself.
    Element,  ///< The element of `value` at `operands`.
    Literal,  ///< `literal`, which is not an integer.
    Computed, ///< The op that defines `value`, applied to `operands`.
    Min,
    Max,
    Product,
    FloorDiv, ///< By a positive divisor.
    Mod       ///< By a positive divisor, and never negative.
  };

  Atom(Kind kind, ArrayRef<Expr> operands, Value value = {}, int64_t number = 0)
      : kind(kind), operands(operands), value(value), number(number) {}

  /// The type that the atom has in the IR. Null for plain integer arithmetic.
  Type getType() const;
  template <typename OpTy>
  OpTy getComputedBy() const {
    return kind == Computed ? value.getDefiningOp<OpTy>() : nullptr;
  }
  // NOLINTNEXTLINE(readability-identifier-naming): FoldingSet sets the name.
  void Profile(llvm::FoldingSetNodeID &id) const;

  Kind kind;
  SmallVector<Expr, 2> operands;
  Value value;
  int64_t number;
  Attribute literal;

  // What is known about the atom; not part of its identity.
  Interval range;
  /// How the IR computes a `Scalar` or an `Element`.
  std::optional<Expr> definition;
  /// Inclusive limits that a check has established.
  std::optional<Expr> lowest, highest;

  // Set by `ExprBuilder::intern`.
  LoopSet loops = 0;
  bool isShapeArithmetic = true;
  unsigned depth = 0;
  unsigned serial = 0;
};

/// Whether `lhs <= rhs` can be proved for every value of the atoms.
bool proveAtMost(const Expr &lhs, const Expr &rhs);

inline bool proveLess(const Expr &lhs, const Expr &rhs) {
  return proveAtMost(lhs + 1, rhs);
}

inline bool proveEqual(const Expr &lhs, const Expr &rhs) {
  return lhs == rhs || (proveAtMost(lhs, rhs) && proveAtMost(rhs, lhs));
}

/// Owns the atoms, and simplifies expressions as it builds them.
class ExprBuilder {
public:
  /// The one copy of `atom`.
  Expr intern(Atom atom);

  Expr loop(int64_t number, const Expr &size);
  Expr min(const Expr &lhs, const Expr &rhs);
  Expr max(const Expr &lhs, const Expr &rhs);
  Expr product(ArrayRef<Expr> factors);
  /// The quotient, rounded down, and the remainder, for a positive `divisor`.
  std::pair<Expr, Expr> divMod(const Expr &dividend, const Expr &divisor);
  Expr ceilDiv(const Expr &dividend, const Expr &divisor) {
    return divMod(dividend + divisor - 1, divisor).first;
  }

  /// The row-major offset of `position`, and the reverse.
  Expr linearize(ArrayRef<Expr> position, ArrayRef<Expr> sizes);
  SmallVector<Expr> delinearize(Expr offset, ArrayRef<Expr> sizes);

private:
  std::optional<Expr> divideExactly(const Expr &term, const Expr &divisor);

  std::deque<Atom> storage;
  llvm::FoldingSet<Atom> atoms;
};

} // namespace mlir::scatter

#endif // SCATTER_ANALYSIS_EXPR_H
