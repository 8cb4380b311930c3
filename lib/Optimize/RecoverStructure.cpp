//===- RecoverStructure.cpp - Uses what is proved about indices -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Restructuring.h"
#include "mlir/IR/Matchers.h"
#include "scatter/IR/DiagnosticKind.h"
#include "scatter/IR/KernelOps.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
class Recovery {
public:
  Recovery(Sweep &sweep, bool explain)
      : sweep(sweep), evaluator(sweep.evaluator), explain(explain) {}

  LogicalResult visit(Operation *op) {
    if (auto check = dyn_cast<CheckOp>(op); check && check.getResult())
      visitCheck(check);
    auto indexed = dyn_cast<IndexedOpInterface>(op);
    return indexed ? visitIndexed(indexed) : success();
  }

private:
  LogicalResult visitIndexed(IndexedOpInterface op);
  void restructure(IndexedOpInterface op, const IndexStructure &structure);
  std::string annotate(IndexedOpInterface op, const IndexStructure &structure);
  void visitCheck(CheckOp check);
  bool isProvedInRange(CheckOp check);

  Sweep &sweep;
  SymbolicEvaluator &evaluator;
  bool explain;
  /// The latest check of each index tensor in each block.
  DenseMap<std::pair<Value, Block *>, CheckOp> checks;
};
} // namespace

bool Recovery::isProvedInRange(CheckOp check) {
  SmallVector<Expr> shape = evaluator.getSizes(check.getIndices());
  if (check.getTuples())
    shape.pop_back();
  SmallVector<Expr> position = evaluator.startLoops(shape);
  bool wraps =
      check.getWrapNegative() && !check.getIsUnsigned() &&
      !check.getIndices().getType().getElementType().isUnsignedInteger();
  return llvm::all_of(llvm::enumerate(check.getSizes()), [&](auto component) {
    Expr size = evaluator.getScalar(component.value());
    if (check.getClamp() && proveLess(0, size))
      return true;
    SmallVector<Expr> place = position;
    if (check.getTuples())
      place.emplace_back(component.index());
    Expr index = evaluator.getElement(check.getIndices(), place);
    return proveAtMost(wraps ? size * -1 : 0, index) && proveLess(index, size);
  });
}

void Recovery::visitCheck(CheckOp check) {
  auto getRule = [&](CheckOp op) {
    return std::tuple(op.getTuples(), op.getClamp(), op.getIsUnsigned(),
                      op.getWrapNegative(),
                      llvm::map_to_vector(op.getSizes(), [&](Value size) {
                        return evaluator.getScalar(size);
                      }));
  };
  CheckOp &earlier =
      checks[{stripChecks(check.getIndices()), check->getBlock()}];
  if (earlier && getRule(earlier) == getRule(check)) {
    sweep.remark(check, "shares the bounds check of an earlier op");
    sweep.replace(check, earlier.getResult());
  } else if (isProvedInRange(check)) {
    sweep.remark(check, "the indices are in range, so their check is dropped");
    sweep.replace(check, check.getIndices());
  } else {
    earlier = check;
  }
}

/// An op in a branch is spared, since it may never run.
static LogicalResult diagnoseConstantIndices(IndexedOpInterface op,
                                             const IndexStructure &structure) {
  DenseElementsAttr indices;
  if (structure.isInRange() || !alwaysRuns(op) ||
      !matchPattern(op.getIndices(), m_Constant(&indices)))
    return success();
  SmallVector<int64_t> sizes = getShape(llvm::map_to_vector(
      structure.getKeys(), [](const DimAccess &key) { return key.size; }));
  if (ShapedType::isStaticShape(sizes))
    if (std::optional<std::string> error = findIndexError(op, indices, sizes))
      return op->emitOpError(*error) << DiagnosticKind::Index;
  return success();
}

/// Records on `op` what holds for `structure`, and says what that was.
std::string Recovery::annotate(IndexedOpInterface op,
                               const IndexStructure &structure) {
  std::string learned;
  if (op.getBounds() != Bounds::Assume && structure.isInRange()) {
    op.setBounds(Bounds::Assume);
    learned += "; the bounds check is dropped";
  }
  auto scatter = dyn_cast<ScatterOpInterface>(*op);
  if (scatter && !scatter.getUnique() && structure.isUnique()) {
    scatter.setUnique(true);
    learned += "; marked unique";
  }
  if (scatter && !scatter.getSorted() && structure.addressing.depth > 0 &&
      structure.isSorted()) {
    scatter.setSorted(true);
    learned += "; marked sorted";
  }
  if (!learned.empty())
    sweep.noteChange();
  return learned;
}

void Recovery::restructure(IndexedOpInterface op,
                           const IndexStructure &structure) {
  std::string facts = structure.describe();
  Restructuring restructuring(sweep, op, structure);
  std::optional<std::string> obstacle = restructuring.whyNotSlice();
  if (!obstacle) {
    restructuring.rewriteAsSlice();
    sweep.remark(op, facts + "; became a slice " +
                         (isa<ScatterOpInterface>(*op) ? "write" : "read"));
    return;
  }

  std::string done;
  if (IndexedOpInterface smaller = restructuring.rewriteWithFewerKeys()) {
    done = ("; became " + smaller->getName().getStringRef() +
            " with indices of shape " +
            formatShape(smaller.getIndices().getType().getShape()))
               .str();
    if (auto rest = IndexStructure::analyze(smaller, evaluator);
        succeeded(rest))
      done += annotate(smaller, *rest);
  } else {
    done = annotate(op, structure);
  }
  if (explain || !done.empty())
    sweep.remark(op, facts + "; not a slice because " + *obstacle + done);
}

LogicalResult Recovery::visitIndexed(IndexedOpInterface op) {
  auto skip = [&](StringRef reason) {
    if (explain)
      sweep.remark(op, "not restructured because " + reason);
    return success();
  };
  if (op->getNumResults() == 0)
    return skip("it works on memrefs");
  if (op.getIndices().getDefiningOp<PlannedOp>())
    return skip("its indices come with a plan");
  FailureOr<IndexStructure> structure = IndexStructure::analyze(op, evaluator);
  if (failed(structure))
    return skip("a rank is unknown or too high, or its sizes do not fit");
  if (failed(diagnoseConstantIndices(op, *structure)))
    return failure();
  if (llvm::is_contained(structure->loopSizes, Expr(0)))
    return skip("there are no values to move");
  if (llvm::is_contained(op.getData().getType().getShape(), 0))
    return skip("the data is empty");
  restructure(op, *structure);
  return success();
}

LogicalResult scatter::recoverStructure(Sweep &sweep, bool explain) {
  Recovery recovery(sweep, explain);
  return sweep.run([&](Operation *op) { return recovery.visit(op); });
}
