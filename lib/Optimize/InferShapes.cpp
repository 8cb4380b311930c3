//===- InferShapes.cpp - Refines unranked and dynamic types ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Sweep.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"
#include "scatter/IR/KernelOps.h"

using namespace mlir;
using namespace mlir::scatter;

using Shape = SmallVector<int64_t>;

/// How many linalg ops above a scatter learn a size from it.
static constexpr int kMaxProducers = 16;

/// `tensor` as it was before any cast made its type vaguer.
static Value stripCasts(Value tensor) {
  while (auto cast = tensor.getDefiningOp<tensor::CastOp>()) {
    if (cast.getType().hasRank() && !tensor::canFoldIntoConsumerOp(cast))
      break;
    tensor = cast.getSource();
  }
  return tensor;
}

/// Gives `result` a new type, and its users the old one.
static void retype(Value result, Type type) {
  if (result.getType() == type)
    return;
  OpBuilder builder(result.getContext());
  builder.setInsertionPointAfterValue(result);
  auto cast = tensor::CastOp::create(builder, result.getLoc(), result.getType(),
                                     result);
  result.replaceAllUsesExcept(cast, cast);
  result.setType(type);
}

//===----------------------------------------------------------------------===//
// Ranks
//===----------------------------------------------------------------------===//

/// By how much the rank of the values of `op` exceeds that of its data.
static std::optional<int64_t> getRankGrowth(IndexedOpInterface op) {
  ShapedType indices = op.getIndices().getType();
  if (!indices.hasRank())
    return std::nullopt;
  if (getForm(op) == Form::Rows)
    return indices.getRank() - 1;
  if (indices.getRank() == 0 ||
      ShapedType::isDynamic(indices.getShape().back()))
    return std::nullopt;
  uint64_t batchDims = isa<NdOp>(op) ? cast<NdOp>(op).getBatchDims()
                                     : cast<GatherNdOp>(op).getBatchDims();
  return indices.getRank() - 1 - indices.getShape().back() -
         static_cast<int64_t>(batchDims);
}

/// The rank that the other operands of `op` imply for `operand`.
static std::optional<int64_t> inferRank(IndexedOpInterface op,
                                        OpOperand &operand) {
  auto getRank = [](TypedValue<ShapedType> value) {
    return value.getType().hasRank() ? std::optional(value.getType().getRank())
                                     : std::nullopt;
  };
  std::optional<int64_t> data = getRank(op.getData()),
                         indices = getRank(op.getIndices()),
                         values = getRank(op.getValues());
  bool isIndices = &operand == &op.getIndicesMutable(),
       isValues = &operand == &op.getValuesMutable();
  if (!isIndices && !isValues && &operand != &op.getDataMutable())
    return data;

  if (getForm(op) == Form::Elements) {
    // The updates of a scatter may also be a scalar.
    if (isa<ElementsOp>(op) && isValues)
      return std::nullopt;
    if (data || indices)
      return data ? data : indices;
    return values != 0 ? values : std::nullopt;
  }
  if (isIndices && isa<RowsOp>(op))
    return 1;
  if (isIndices)
    return isa<GatherRowsOp>(op) && data && values
               ? std::optional(*values - *data + 1)
               : std::nullopt;
  std::optional<int64_t> growth = getRankGrowth(op);
  if (growth && isValues && data)
    return *data + *growth;
  return growth && values ? std::optional(*values - *growth) : std::nullopt;
}

static StringRef getOperandName(IndexedOpInterface op, OpOperand &operand) {
  if (&operand == &op.getValuesMutable())
    return isa<ScatterOpInterface>(*op) ? "updates" : "init";
  if (&operand == &op.getDataMutable())
    return "data";
  return &operand == &op.getIndicesMutable() ? "indices" : "arg";
}

/// Gives one unranked operand its rank. Returns whether there was one to give.
static bool rankAnOperand(Sweep &sweep, IndexedOpInterface op) {
  OpBuilder &builder = sweep.builder;
  for (OpOperand &operand : op->getOpOperands()) {
    Value tensor = operand.get();
    int64_t rank = isa<UnrankedTensorType>(tensor.getType())
                       ? inferRank(op, operand).value_or(-1)
                       : -1;
    if (rank < 0)
      continue;
    Value actual = tensor::RankOp::create(builder, sweep.loc, tensor);
    Value fits =
        arith::CmpIOp::create(builder, sweep.loc, arith::CmpIPredicate::eq,
                              actual, sweep.emitValue(rank));
    RequireOp::create(builder, sweep.loc, fits, ErrorKind::Shape,
                      ("expected '" + getOperandName(op, operand) +
                       "' of rank " + Twine(rank) + ", but got rank {}")
                          .str(),
                      actual);
    operand.set(castTo(builder, sweep.loc, tensor,
                       cast<ShapedType>(tensor.getType())
                           .clone(Shape(rank, ShapedType::kDynamic))));
    return true;
  }
  return false;
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

static Value sharpen(Sweep &sweep, Value tensor, ArrayRef<int64_t> known,
                     int producersLeft);

/// Builds `op` again at the insertion point, for a result of `type`.
static Value sharpenProducer(Sweep &sweep, linalg::LinalgOp op,
                             RankedTensorType type, int producersLeft) {
  DenseMap<AffineExpr, int64_t> loopSizes;
  for (auto [loop, size] : llvm::zip_equal(
           op.getIndexingMapMatchingResult(op->getOpResult(0)).getResults(),
           type.getShape()))
    loopSizes[loop] = size;
  SmallVector<Value> operands = op->getOperands();
  for (OpOperand &operand : op->getOpOperands()) {
    Shape shape = llvm::map_to_vector(
        op.getMatchingIndexingMap(&operand).getResults(), [&](AffineExpr loop) {
          return loopSizes.lookup_or(loop, ShapedType::kDynamic);
        });
    if (!shape.empty())
      operands[operand.getOperandNumber()] =
          sharpen(sweep, operand.get(), shape, producersLeft);
  }
  Operation *copy = sweep.builder.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(operands.back().getType());
  return copy->getResult(0);
}

static bool canMoveToOnlyUser(linalg::LinalgOp op, Block *block) {
  return op->getNumResults() == 1 && op->getBlock() == block &&
         op.hasPureTensorSemantics() && isMemoryEffectFree(op) &&
         op.getIndexingMapMatchingResult(op->getOpResult(0))
             .isProjectedPermutation() &&
         llvm::hasSingleElement(
             llvm::make_filter_range(op->getUsers(), [](Operation *user) {
               return !isa<tensor::DimOp>(user);
             }));
}

/// `tensor` with the static sizes of `known`, which checks have established.
///
/// Upstream moves a cast into the op that made its source, and so in front of
/// the check. So only an argument is cast; a linalg op is moved behind the
/// check, and anything else is sliced.
static Value sharpen(Sweep &sweep, Value tensor, ArrayRef<int64_t> known,
                     int producersLeft) {
  tensor = stripCasts(tensor);
  auto type = cast<RankedTensorType>(tensor.getType());
  Shape shape(type.getShape());
  for (auto [size, better] : llvm::zip_equal(shape, known))
    if (ShapedType::isDynamic(size))
      size = better;
  if (llvm::equal(type.getShape(), shape) || tensor.getDefiningOp<PlannedOp>())
    return tensor;

  OpBuilder &builder = sweep.builder;
  auto producer = tensor.getDefiningOp<linalg::LinalgOp>();
  SmallVector<Expr> sizes = sweep.evaluator.getSizes(tensor);
  if (auto cast = tensor.getDefiningOp<tensor::CastOp>();
      isa<BlockArgument>(tensor) ||
      (cast && isa<BlockArgument>(cast.getSource())))
    return castTo(builder, sweep.loc, tensor, type.clone(shape));
  if (producer && producersLeft > 0 &&
      canMoveToOnlyUser(producer, builder.getInsertionBlock()))
    return sharpenProducer(sweep, producer, type.clone(shape),
                           producersLeft - 1);

  SmallVector<OpFoldResult> mixed;
  for (auto [size, symbolic] : llvm::zip_equal(shape, sizes))
    mixed.push_back(ShapedType::isStatic(size) ? sweep.emit(size)
                                               : sweep.emitValue(symbolic));
  if (tensor.getDefiningOp<tensor::EmptyOp>())
    return tensor::EmptyOp::create(builder, sweep.loc, mixed,
                                   type.getElementType());
  return buildCorner(builder, sweep.loc, tensor, mixed);
}

/// Spreads the static sizes of the operands of `op` along its shape rule.
static void sharpenOperands(Sweep &sweep, IndexedOpInterface op,
                            const Addressing &addressing) {
  std::array<Shape, 3> shapes;
  for (DimRef::Operand which : {DimRef::Data, DimRef::Indices, DimRef::Values})
    shapes[which] = getShape(sweep.evaluator.getSizes(getOperand(op, which)));
  bool isChecked = false;
  auto learn = [&](int64_t &size, int64_t other) {
    if (ShapedType::isStatic(size) || ShapedType::isDynamic(other))
      return;
    if (!std::exchange(isChecked, true))
      sweep.emitShapeChecks(op);
    size = other;
  };

  if (addressing.tuples)
    learn(shapes[DimRef::Indices].back(), addressing.depth);
  // A size is at most two constraints away from one that equals it.
  SmallVector<DimConstraint> constraints = addressing.getValuesConstraints();
  constraints.append(addressing.getIndicesConstraints());
  constraints.append(addressing.getValuesConstraints());
  for (auto [lhs, rhs, atMost] : constraints)
    if (!atMost) {
      learn(shapes[lhs.operand][lhs.dim], shapes[rhs.operand][rhs.dim]);
      learn(shapes[rhs.operand][rhs.dim], shapes[lhs.operand][lhs.dim]);
    }

  auto refine = [&](OpOperand &operand, ArrayRef<int64_t> shape) {
    operand.set(sharpen(sweep, operand.get(), shape, kMaxProducers));
  };
  if (hasArg(op)) {
    OpOperand &arg = op->getOpOperands().back();
    Shape shape = getShape(sweep.evaluator.getSizes(arg.get()));
    for (auto [size, dataSize] : llvm::zip_equal(shape, shapes[DimRef::Data]))
      learn(size, dataSize);
    refine(arg, shape);
  }
  refine(op.getValuesMutable(), shapes[DimRef::Values]);
  refine(op.getIndicesMutable(), shapes[DimRef::Indices]);
  refine(op.getDataMutable(), shapes[DimRef::Data]);
}

static LogicalResult refineOp(Sweep &sweep, DestinationStyleOpInterface op) {
  SmallVector<Type> types(op->getOperandTypes());
  auto indexed = dyn_cast<IndexedOpInterface>(*op);
  auto settle = [&] {
    // Upstream's folding of casts may have exposed a contradiction too.
    if (llvm::equal(types, op->getOperandTypes()))
      return indexed && !isRewritable(indexed)
                 ? verify(op, /*verifyRecursively=*/false)
                 : success();
    types.assign(op->operand_type_begin(), op->operand_type_end());
    for (OpResult result : op->getResults())
      retype(result, op.getTiedOpOperand(result)->get().getType());
    sweep.noteChange();
    return verify(op, /*verifyRecursively=*/false);
  };

  for (OpOperand &operand : op->getOpOperands())
    operand.set(stripCasts(operand.get()));

  do {
    if (failed(settle()))
      return failure();
  } while (indexed && rankAnOperand(sweep, indexed));
  if (indexed && llvm::all_of(types, llvm::IsaPred<RankedTensorType>))
    sharpenOperands(sweep, indexed, *indexed.getAddressing());
  return settle();
}

/// Takes a size from where it starts, so that asking for it keeps no tensor
/// alive, and replaces arithmetic whose result is proved.
static void resolveScalar(Sweep &sweep, Operation *op) {
  Value result = op->getResult(0);
  Expr value = sweep.evaluator.getScalar(result);
  if (isa<tensor::DimOp>(op)) {
    const Atom *atom = value.getAtom();
    if (!atom || (atom->value != result && atom->value != op->getOperand(0)))
      sweep.replace(op, sweep.emitValue(value));
  } else if (std::optional<int64_t> constant = value.getConstant()) {
    Value folded = arith::ConstantOp::create(
        sweep.builder, sweep.loc,
        sweep.builder.getIntegerAttr(result.getType(), *constant));
    sweep.replace(op, folded);
  }
}

static bool isIntegerArithmetic(Operation *op) {
  return isa_and_present<arith::ArithDialect>(op->getDialect()) &&
         op->getNumOperands() > 0 && op->getNumResults() == 1 &&
         op->getResult(0).getType().isIntOrIndex();
}

static LogicalResult refineOps(Operation *root, bool &changed) {
  Sweep sweep(root, /*remarks=*/false);
  LogicalResult result = sweep.run([&](Operation *op) {
    if (isa<IndexedOpInterface, WindowOp>(op) && op->getNumResults() > 0)
      return refineOp(sweep, cast<DestinationStyleOpInterface>(op));
    if (auto require = dyn_cast<RequireOp>(op);
        require && sweep.evaluator.getScalar(require.getCondition()) == 1)
      sweep.replace(op, {});
    else if (isa<tensor::DimOp>(op) || isIntegerArithmetic(op))
      resolveScalar(sweep, op);
    return success();
  });
  changed = sweep.hasChanged();
  return result;
}

//===----------------------------------------------------------------------===//
// Function results
//===----------------------------------------------------------------------===//

/// Sharpens the results of each function with one return that is only ever
/// called directly. Returns whether a call has changed.
static bool refineFunctionResults(Operation *root) {
  if (!root->hasTrait<OpTrait::SymbolTable>())
    return false;
  SymbolTableCollection tables;
  std::optional<SymbolUserMap> users;
  bool changed = false;
  for (func::FuncOp function : root->getRegion(0).getOps<func::FuncOp>()) {
    auto terminator = function.getBody().hasOneBlock()
                          ? dyn_cast<func::ReturnOp>(function.front().back())
                          : nullptr;
    if (!terminator)
      continue;
    SmallVector<Value> results =
        llvm::map_to_vector(terminator.getOperands(), stripCasts);
    // Ops of an unknown dialect may hide uses of a symbol.
    if (llvm::equal(results, terminator.getOperands()) ||
        (!users && !SymbolTable::getSymbolUses(&root->getRegion(0))))
      continue;
    if (!users)
      users.emplace(tables, root);
    if (!llvm::all_of(users->getUsers(function), llvm::IsaPred<func::CallOp>))
      continue;
    terminator->setOperands(results);
    function.setType(FunctionType::get(root->getContext(),
                                       function.getArgumentTypes(),
                                       terminator.getOperandTypes()));
    for (Operation *call : users->getUsers(function)) {
      for (auto [result, type] :
           llvm::zip_equal(call->getResults(), function.getResultTypes()))
        retype(result, type);
      changed = true;
    }
  }
  return changed;
}

LogicalResult scatter::inferShapes(Operation *root,
                                   function_ref<void()> simplify) {
  // Upstream's patterns carry each round's sizes through the other ops, which
  // may teach the next round more. Real programs settle in two or three.
  constexpr int kMaxRounds = 16;
  for (int round = 0; round < kMaxRounds; ++round) {
    bool changed = false;
    if (failed(refineOps(root, changed)))
      return failure();
    changed |= refineFunctionResults(root);
    if (!changed && round > 0)
      break;
    simplify();
  }
  return success();
}
