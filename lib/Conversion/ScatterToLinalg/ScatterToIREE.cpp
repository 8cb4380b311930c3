//===- ScatterToIREE.cpp - Scatters as IREE's own op ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// `iree_linalg_ext.scatter` walks its leading *batch* dimensions in order. At
// each point it combines a slice into the place that a tuple of positions names
// in the leading dimensions of the destination.

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"
#include "scatter/Builders/Body.h"
#include "scatter/Builders/Combine.h"
#include "scatter/Conversion/ScatterToLinalg/Passes.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/NamedOps.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_CONVERTSCATTERTOIREEPASS
#include "scatter/Conversion/ScatterToLinalg/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static bool isSupported(Type element) {
  return element.isSignlessIntOrFloat() && isValueType(element) &&
         !isNarrowType(element);
}

static bool isConvertible(Operation *op) {
  if (!isa<ScatterOpInterface, CombineOp, WindowOp>(op))
    return false;
  return llvm::all_of(op->getOperandTypes(),
                      [](Type type) {
                        auto tensor = dyn_cast<RankedTensorType>(type);
                        return tensor &&
                               !llvm::is_contained(tensor.getShape(), 0);
                      }) &&
         llvm::all_of(op->getResults(), [](Value result) {
           return isSupported(getElementTypeOrSelf(result));
         });
}

/// The loops of the trailing dimensions that one position addresses whole.
static ArrayRef<int64_t> getSliceLoops(GenericOp op) {
  SetVector<Value> keyInputs = findInputs(op, op.getYield().getKeys());
  ArrayRef<int64_t> binding = op.getBinding();
  auto depth = static_cast<int64_t>(binding.size());
  for (; binding[depth - 1] != kKeyDim; --depth) {
    int64_t loop = binding[depth - 1];
    if (keyInputs.contains(op.getBody()->getArgument(loop)) ||
        !ValueBoundsConstraintSet::areEqual({op.getSizes()[loop]},
                                            {op.getDest(), depth - 1})
             .value_or(false))
      break;
  }
  return binding.drop_front(depth);
}

static void buildRegion(Emitter &e, GenericOp op, Region &region) {
  OpBuilder::InsertionGuard guard(e);
  Type type = op.getDestType().getElementType();
  Block *block =
      e.createBlock(&region, {}, {type, type}, {e.getLoc(), e.getLoc()});
  Value result = emitCombine(e, op, /*old=*/block->getArgument(1),
                             /*update=*/block->getArgument(0));
  e.OpBuilder::create(e.getLoc(), e.getStringAttr("iree_linalg_ext.yield"),
                      result);
}

/// IREE would move a fill or a gather into the dispatch of the scatter, and put
/// all of it on the stack there. A clone stops that, and is later elided.
static Value buildBarrier(Emitter &e, Value tensor) {
  SmallVector<Value> operands = {tensor};
  operands.append(tensor::createDynamicDimValues(e, e.getLoc(), tensor));
  return e
      .OpBuilder::create(e.getLoc(), e.getStringAttr("flow.tensor.clone"),
                         operands, tensor.getType())
      ->getResult(0);
}

static void lowerAll(GenericOp op) {
  expandKeys(op);
  lowerToLinalg(op);
}

static void convert(GenericOp op) {
  Emitter e(op);
  ArrayRef<int64_t> slice = getSliceLoops(op);
  auto depth = static_cast<int64_t>(op.getBinding().size() - slice.size());
  auto batch = llvm::filter_to_vector(
      llvm::seq<int64_t>(op.getNumLoops()),
      [&](int64_t loop) { return !llvm::is_contained(slice, loop); });
  // Two more loops: one that runs once, since a batch needs a dimension, and
  // one over the positions of a tuple.
  int64_t once = op.getNumLoops(), component = once + 1;
  SmallVector<Value> sizes = op.getSizes();
  sizes.append({e.index(1), e.index(depth)});
  if (batch.empty())
    batch.push_back(once);

  SmallVector<GenericOp> maps;
  auto tabulate = [&](ArrayRef<int64_t> more, Type type,
                      function_ref<Value(BodyCloner &, Val)> element) {
    auto loops = llvm::to_vector(llvm::concat<const int64_t>(batch, more));
    auto shape = llvm::map_to_vector(
        loops, [&](int64_t loop) { return getAsOpFoldResult(sizes[loop]); });
    SmallVector<Value> point(sizes.size(), e.index(0));
    maps.push_back(
        e.map(tensor::EmptyOp::create(e, shape, type), [&](ValueRange at) {
          for (auto [loop, variable] : llvm::zip_equal(loops, at))
            point[loop] = variable;
          BodyCloner body(op, ValueRange(point).take_front(once));
          return element(body, e(point[component]));
        }));
  };
  auto isKept = [&](BodyCloner &body, Val = {}) -> Value {
    return emitIsKept(e, op, body.getPosition(e));
  };

  Type type = op.getDestType().getElementType();
  // The update of a dropped point may read where its key points.
  bool mustSkip =
      op.getDrop() &&
      llvm::any_of(findInputs(op, op.getYield().getValue()),
                   [](Value input) { return input.getDefiningOp<KeyOp>(); });
  tabulate(slice, type, [&](BodyCloner &body, Val) -> Value {
    auto getUpdate = [&] { return body.getUpdate(e); };
    return mustSkip ? e.choose(isKept(body), getUpdate,
                               [&] { return emitZero(e, type); })
                    : getUpdate();
  });
  tabulate(component, e.getI64Type(), [&](BodyCloner &body, Val which) {
    SmallVector<Value> position = body.getPosition(e);
    Val chosen = e(position.front());
    for (int64_t dim : llvm::seq<int64_t>(1, depth))
      chosen = which.eq(dim).select(position[dim], chosen);
    return chosen.to(e.getI64Type());
  });
  if (op.getDrop())
    tabulate({}, e.getI1Type(), isKept);

  OperationState state(op.getLoc(), "iree_linalg_ext.scatter");
  for (GenericOp map : maps)
    state.addOperands(buildBarrier(e, map.getResult(0)));
  state.addOperands(op.getDest());
  state.addTypes(op.getDestType());
  state.addAttribute("dimension_map",
                     e.getDenseI64ArrayAttr(llvm::to_vector(llvm::seq(depth))));
  state.addAttribute("unique_indices", e.getBoolAttr(op.getUnique()));
  buildRegion(e, op, *state.addRegion());
  op.replaceAllUsesWith(e.OpBuilder::create(state));
  op.erase();
  llvm::for_each(maps, lowerAll);
}

namespace {
/// Stands in for a dialect of IREE's in a tool that lacks it, which then need
/// not allow every unregistered dialect.
template <const StringLiteral &Name>
struct StandIn : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StandIn)

  static constexpr StringLiteral getDialectNamespace() { return Name; }
  explicit StandIn(MLIRContext *context)
      : Dialect(Name, context, resolveTypeID()) {
    allowUnknownOperations();
  }
  static void loadUnlessKnown(MLIRContext *context) {
    if (!context->getOrLoadDialect(Name))
      context->loadDialect<StandIn>();
  }
};

constexpr StringLiteral kLinalgExt = "iree_linalg_ext", kFlow = "flow";

struct ConvertScatterToIREEPass
    : scatter::impl::ConvertScatterToIREEPassBase<ConvertScatterToIREEPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const final {
    Base::getDependentDialects(registry);
    registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) {
      StandIn<kLinalgExt>::loadUnlessKnown(context);
      StandIn<kFlow>::loadUnlessKnown(context);
    });
  }

  void runOnOperation() final {
    if (failed(replaceBounds(getOperation(), bounds)))
      return signalPassFailure();
    SmallVector<Operation *> scatters;
    getOperation()->walk([&](Operation *op) {
      if (isConvertible(op))
        scatters.push_back(op);
    });
    for (Operation *op : scatters) {
      FailureOr<SmallVector<GenericOp>> generics =
          generalize(op, {/*checkPromises=*/false, /*sequentialLoops=*/false});
      if (failed(generics))
        return signalPassFailure();
      for (GenericOp generic : *generics)
        if (!generic.getYield().getKeys().empty() &&
            isSupported(generic.getDestType().getElementType()))
          convert(generic);
        else
          lowerAll(generic);
    }
  }
};
} // namespace
