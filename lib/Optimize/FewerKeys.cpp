//===- FewerKeys.cpp - Ops whose indices are partly affine ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Restructuring.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::scatter;

/// A named op on a slice of the data, in which each affine component has become
/// a loop. The other loops keep their order, so each element meets its updates
/// in the same order as before.
struct Restructuring::Plan {
  Form form = Form::Rows;
  /// The dimensions `[firstKey, endKey)` of the data still need an index.
  int64_t firstKey = 0, endKey = 0;
  Layout values, indices;
  LoopSet indexLoops = 0;
  /// The old indices may be empty although the new ones are not.
  bool mayHaveBeenEmpty = false;
  /// In that case the keys must not be computed, since that could go wrong.
  bool guardsKeys = false;
  /// Errors would read differently, so a `scatter.check` raises them.
  bool hoistsCheck = false;

  int64_t getDepth() const { return endKey - firstKey; }
};

/// Finds the span of the dimensions that no loop of their own can stand for.
static std::pair<int64_t, int64_t>
findKeySpan(const IndexStructure &structure) {
  LoopSet taken = 0;
  for (const DimAccess &access : structure.dims)
    if (!access.isKey)
      taken |= access.index.getLoops();
  SmallVector<int64_t> keys;
  for (auto [dim, access] : llvm::enumerate(structure.dims)) {
    if (!access.isKey)
      continue;
    LoopSet loop = access.index.getLoops();
    if (access.stripe && access.stripe->stride > 0 && access.inRange &&
        (taken & loop) == 0)
      taken |= loop;
    else
      keys.push_back(static_cast<int64_t>(dim));
  }
  // An op that is all stripes and yet no slice keeps its first key.
  if (int64_t first = structure.addressing.firstKeyDim; keys.empty())
    return {first, first + std::min<int64_t>(structure.addressing.depth, 1)};
  return {keys.front(), keys.back() + 1};
}

/// Whether `key` has a value even where the old indices had no element.
static bool isAlwaysDefined(const Expr &key, SymbolicEvaluator &evaluator) {
  const Atom *element = key.getAtom();
  if (!element || element->kind != Atom::Element)
    return key.isShapeArithmetic();
  return llvm::equal(element->operands, evaluator.getSizes(element->value),
                     [](const Expr &index, const Expr &size) {
                       return index.isShapeArithmetic() &&
                              proveAtMost(0, index) && proveLess(index, size);
                     });
}

std::optional<Restructuring::Plan> Restructuring::planFewerKeys() {
  Plan plan;
  std::tie(plan.firstKey, plan.endKey) = findKeySpan(structure);
  if (plan.getDepth() == 0)
    return std::nullopt;

  Layout before, after;
  LoopSet beforeLoops = 0, afterLoops = 0, keyLoops = 0;
  for (auto [number, access] : llvm::enumerate(structure.dims)) {
    auto dim = static_cast<int64_t>(number);
    LoopSet loops = access.index.getLoops();
    if (dim >= plan.firstKey && dim < plan.endKey) {
      keyLoops |= loops;
      continue;
    }
    (dim < plan.firstKey ? before : after).push_back(listLoops(loops));
    (dim < plan.firstKey ? beforeLoops : afterLoops) |= loops;
  }
  LoopSet listedLoops = structure.getLoops() & ~beforeLoops & ~afterLoops;

  Layout list = getFlatLayout(listLoops(listedLoops));
  if ((keyLoops & afterLoops) != 0) {
    plan.form = Form::Elements;
    list = Layout(1, listLoops(listedLoops));
    plan.indexLoops = structure.getLoops();
  } else if ((keyLoops & beforeLoops) != 0 || plan.getDepth() > 1) {
    plan.form = Form::Nd;
    plan.indices =
        llvm::to_vector(llvm::concat<SmallVector<int64_t>>(before, list));
    plan.indexLoops = beforeLoops | listedLoops;
  } else {
    plan.indices = list = scatter ? Layout(1, listLoops(listedLoops)) : list;
    plan.indexLoops = listedLoops;
  }
  plan.values =
      llvm::to_vector(llvm::concat<SmallVector<int64_t>>(before, list, after));
  if (plan.form == Form::Elements)
    plan.indices = plan.values;

  LoopSet oldLoops = structure.getIndexLoops(),
          dropped = oldLoops & ~plan.indexLoops;
  bool isSmaller = dropped != 0 || plan.getDepth() < structure.addressing.depth;
  bool becomesRows = plan.form == Form::Rows && getForm(op) != Form::Rows &&
                     !structure.addressing.scalarValues;
  if ((plan.indexLoops & ~oldLoops) != 0 ||
      (keyLoops & ~plan.indexLoops) != 0 || (!isSmaller && !becomesRows) ||
      (plan.form == Form::Elements && plan.getDepth() > 1))
    return std::nullopt;

  // Positions of updates show in `arg` and in the error of a division.
  auto isWhole = [](const DimAccess &access) {
    return access.isKey || access.isWhole;
  };
  if ((mayDivideByZero(op) || hasArg(op)) && plan.values != getValuesLayout())
    return std::nullopt;
  if (hasArg(op) && (plan.getDepth() != structure.addressing.depth ||
                     !llvm::all_of(structure.dims, isWhole)))
    return std::nullopt;

  plan.mayHaveBeenEmpty = llvm::any_of(listLoops(dropped), [&](int64_t loop) {
    return !proveLess(0, structure.loopSizes[loop]);
  });
  bool mayRaise = mayRaiseIndexError(op) && !structure.isInRange();
  if (plan.mayHaveBeenEmpty &&
      (keyLoops == 0 || (mayRaise && structure.clamps)))
    return std::nullopt;
  plan.guardsKeys =
      plan.mayHaveBeenEmpty &&
      llvm::any_of(llvm::seq(plan.firstKey, plan.endKey), [&](int64_t dim) {
        return !isAlwaysDefined(structure.dims[dim].index, sweep.evaluator);
      });
  bool keepsPositions = !structure.addressing.tuples &&
                        plan.indices.size() == 1 && structure.dims.size() == 1;
  plan.hoistsCheck = mayRaise && !keepsPositions;
  if (plan.hoistsCheck && !getReportedPosition(plan))
    return std::nullopt;
  return plan;
}

/// Maps a position in the new keys to the first position of the same index in
/// the old ones. Null if that takes a stride that is not constant.
AffineMap Restructuring::getReportedPosition(const Plan &plan) {
  SmallVector<int64_t> loops = listLoops(plan.indexLoops);
  SmallVector<Expr> counters(structure.counters.size());
  for (int64_t loop : loops)
    counters[loop] = structure.counters[loop];

  SmallVector<AffineExpr> results;
  for (const Expr &index :
       structure.getIndexPosition(counters, sweep.evaluator)) {
    AffineExpr result = builder.getAffineConstantExpr(0);
    for (auto [atom, factor] : index.getTerms()) {
      if (atom->kind != Atom::Loop)
        return {};
      result = result + builder.getAffineDimExpr(
                            llvm::find(loops, atom->number) - loops.begin()) *
                            static_cast<int64_t>(factor);
    }
    results.push_back(result);
  }
  unsigned rank = loops.size();
  if (structure.addressing.tuples) {
    AffineExpr component = plan.getDepth() > 1
                               ? builder.getAffineDimExpr(rank++)
                               : builder.getAffineConstantExpr(0);
    results.push_back(component +
                      (plan.firstKey - structure.addressing.firstKeyDim));
  }
  return AffineMap::get(rank, 0, results, builder.getContext());
}

/// The keys over the index loops in their old order, as tuples if several.
Value Restructuring::buildKeys(const Plan &plan) {
  SmallVector<int64_t> loops = listLoops(plan.indexLoops);
  Value isUnused =
      plan.guardsKeys
          ? buildIsEmpty(structure.getIndexLoops() & ~plan.indexLoops)
          : Value();
  auto buildKey = [&](int64_t dim) {
    return sweep.emitTensor(structure.dims[dim].index, getCounters(loops),
                            op.getIndices().getType().getElementType(),
                            isUnused);
  };
  if (plan.getDepth() == 1)
    return buildKey(plan.firstKey);

  Layout flat = getFlatLayout(loops), column = flat;
  column.emplace_back();
  SmallVector<Value> columns;
  for (int64_t dim : llvm::seq(plan.firstKey, plan.endKey))
    columns.push_back(rearrange(buildKey(dim), flat, column));
  return tensor::ConcatOp::create(builder, loc,
                                  static_cast<int64_t>(flat.size()), columns);
}

Value Restructuring::checkKeys(const Plan &plan, Value keys) {
  SmallVector<Value> sizes;
  for (int64_t dim : llvm::seq(plan.firstKey, plan.endKey))
    sizes.push_back(sweep.emitValue(structure.dims[dim].size));
  Value checked = keys;
  if (plan.mayHaveBeenEmpty) {
    // An empty index tensor raised no error, so then nothing is checked.
    SmallVector<OpFoldResult> shape = tensor::getMixedSizes(builder, loc, keys);
    Value length = sweep.emitValue(
        structure.loopSizes[listLoops(plan.indexLoops).front()]);
    shape[0] = builder.createOrFold<arith::SelectOp>(
        loc, buildIsEmpty(structure.getIndexLoops() & ~plan.indexLoops),
        sweep.emitValue(0), length);
    checked = buildCorner(builder, loc, keys, shape);
  }
  checked = buildIndexCheck(builder, op, checked, sizes, plan.firstKey,
                            plan.getDepth() > 1, getReportedPosition(plan));
  return plan.mayHaveBeenEmpty ? keys : checked;
}

IndexedOpInterface Restructuring::rewriteWithFewerKeys() {
  std::optional<Plan> plan = planFewerKeys();
  if (!plan)
    return {};
  sweep.emitShapeChecks(op);
  Value keys = buildKeys(*plan);
  Bounds bounds = structure.isInRange() ? Bounds::Assume : op.getBounds();
  if (plan->hoistsCheck) {
    keys = checkKeys(*plan, keys);
    bounds = getCheckedBounds(op);
  }
  // Keys that were not checked, or not computed, promise nothing.
  if (bounds == Bounds::Assume &&
      (plan->guardsKeys || (plan->mayHaveBeenEmpty && plan->hoistsCheck)))
    bounds = Bounds::Drop;

  // The tuple dimension is one more loop, or a dimension of size 1.
  IndexStructure withTuples = structure;
  Layout from = getFlatLayout(listLoops(plan->indexLoops)), to = plan->indices;
  if (plan->form == Form::Nd)
    to.emplace_back();
  if (plan->getDepth() > 1) {
    to.back().push_back(static_cast<int64_t>(structure.loopSizes.size()));
    from.push_back(to.back());
    withTuples.loopSizes.emplace_back(plan->getDepth());
  }
  keys = Restructuring(sweep, op, withTuples).rearrange(keys, from, to);

  Slice slice = buildSlice(llvm::seq(plan->firstKey, plan->endKey));
  Value updates = scatter ? buildUpdates(plan->values) : Value();
  IndexedOpInterface smaller =
      createLike(builder, op, plan->form, updates, keys, extract(slice),
                 plan->firstKey, bounds);
  if (scatter && plan->guardsKeys)
    cast<ScatterOpInterface>(*smaller).setSorted(false);
  SmallVector<Value> results = smaller->getResults();
  results[0] = scatter ? insert(results[0], slice)
                       : rearrange(results[0], plan->values, getValuesLayout());
  sweep.replace(op, results);
  return smaller;
}
