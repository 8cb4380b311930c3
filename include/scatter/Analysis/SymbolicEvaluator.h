//===- SymbolicEvaluator.h - Values as expressions --------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_ANALYSIS_SYMBOLICEVALUATOR_H
#define SCATTER_ANALYSIS_SYMBOLICEVALUATOR_H

#include "mlir/IR/BuiltinAttributes.h"
#include "scatter/Analysis/Expr.h"

#include <map>
#include <set>

namespace mlir::scatter {

/// Evidence that a loop runs over several dimensions that were flattened.
struct FlatteningHints {
  /// The shape that a reshape flattened into the loop.
  SmallVector<Expr> shape;
  /// The lengths of the runs in which a constant repeats a pattern.
  std::set<int64_t> periods;
};

/// Answers "what is the element of this tensor at position (i, j, ...)?" by
/// following the ops that produce it, whatever their combination.
///
/// Answers are cached by value, so no op may be erased while the evaluator
/// lives. Each query looks back a bounded number of ops.
class SymbolicEvaluator : public ExprBuilder {
public:
  /// A scalar that no tensor op's body defines.
  Expr getScalar(Value value);

  /// Sizes of a ranked tensor or memref.
  Expr getSize(Value shaped, int64_t dim);
  SmallVector<Expr> getSizes(Value shaped);

  /// An affine expression if there is one, or else a read of the tensor that
  /// holds the value without needless repetition.
  Expr getElement(Value tensor, ArrayRef<Expr> position);

  /// One new loop for each size, numbered from 0. Forgets the hints.
  SmallVector<Expr> startLoops(ArrayRef<Expr> sizes);
  /// What the elements evaluated since `startLoops` suggest about `loop`.
  const FlatteningHints &getHints(int64_t loop) { return hints[loop]; }

  /// The constant that every element of a ranked tensor equals, or null.
  Attribute getSplatValue(Value tensor);

  /// Learns the equalities of sizes in `condition`, for all later queries.
  void assume(Value condition);

private:
  struct Body;
  /// Counts one level of recursion while it lives.
  struct Descent {
    explicit Descent(int &depth) : depth(++depth) {}
    Descent(const Descent &) = delete;
    Descent &operator=(const Descent &) = delete;
    ~Descent() { --depth; }
    bool isTooDeep() const { return depth > kMaxDepth; }
    int &depth;
  };
  static constexpr int kMaxDepth = 64;

  // Scalars.cpp
  using OperandFn = function_ref<Expr(Value)>;
  Expr getScalar(OpFoldResult value);
  Expr evaluateConstant(Attribute constant);
  Expr evaluateAffine(AffineExpr expr, ArrayRef<Expr> dims,
                      ArrayRef<Expr> symbols = {});
  Expr evaluateScalarOp(Operation *op, OperandFn getOperand);
  std::optional<Expr> evaluateIntegerOp(Operation *op, ArrayRef<Expr> operands);
  Expr evaluateSelect(const Atom &select);

  // Sizes.cpp
  std::optional<Expr> evaluateSize(Value shaped, int64_t dim);

  // Elements.cpp
  Expr evaluateProducer(OpResult tensor, ArrayRef<Expr> position);
  Expr evaluateInBody(Value value, Body &body);
  Expr evaluateLinalgOp(OpResult tensor, ArrayRef<Expr> position);
  Expr evaluateReshape(OpResult tensor, ArrayRef<Expr> position);
  SmallVector<Expr> unflatten(const Expr &offset, const Expr &count,
                              ArrayRef<Expr> sizes);

  // ConstantTables.cpp
  Expr evaluateTable(Value tensor, DenseElementsAttr table,
                     ArrayRef<Expr> position);

  int depth = 0;
  DenseMap<Value, Expr> scalars;
  DenseMap<std::pair<Value, int64_t>, Expr> sizes;
  std::map<llvm::FoldingSetNodeID, Expr> elements;
  std::map<int64_t, FlatteningHints> hints;
};

} // namespace mlir::scatter

#endif // SCATTER_ANALYSIS_SYMBOLICEVALUATOR_H
