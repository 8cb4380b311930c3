//===- ScatterToReference.cpp - Calls of the evaluator --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToReference/Passes.h"

#include "Combiners.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/IR/Overlap.h"
#include "scatter/IR/ReferenceElement.h"
#include "scatter/IR/Rewriting.h"
#include "scatter/Optimize/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_CONVERTSCATTERTOREFERENCEPASS
#include "scatter/Conversion/ScatterToReference/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

namespace {
/// An entry point and the words that come before its arrays.
struct Request {
  StringRef callee;
  SmallVector<int64_t> options;
};
} // namespace

template <typename... Ts>
static SmallVector<int64_t> toWords(Ts... values) {
  return {static_cast<int64_t>(values)...};
}

static Request makeRequest(Operation *op, bool checkPromises) {
  if (isa<ExtentOp>(op))
    return {"scatter_reference_extent", {}};
  if (auto window = dyn_cast<WindowOp>(op))
    return {"scatter_reference_window",
            toWords(window.getAxis(), window.getCircular())};

  SmallVector<int64_t> words =
      TypeSwitch<Operation *, SmallVector<int64_t>>(op)
          .Case<NdOp, GatherNdOp>([](auto nd) {
            return toWords(reference::Form::Nd, nd.getBatchDims());
          })
          .Case<RowsOp, GatherRowsOp>([](auto rows) {
            return toWords(reference::Form::Rows, rows.getAxis());
          })
          .Case<ElementsOp, GatherElementsOp>([](auto elements) {
            return toWords(reference::Form::Elements, elements.getAxis());
          });
  auto indexed = cast<IndexedOpInterface>(op);
  words.append(toWords(indexed.getBounds(), indexed.getWrapNegative()));
  auto scatter = dyn_cast<ScatterOpInterface>(op);
  if (!scatter)
    return {"scatter_reference_gather", words};
  words.append(toWords(scatter.getReduction(), scatter.getIncludeSelf(),
                       scatter.getAccumulateF32(),
                       checkPromises && scatter.getUnique(),
                       checkPromises && scatter.getSorted(),
                       static_cast<bool>(scatter.getArg())));
  return {"scatter_reference_scatter", words};
}

/// Calls a function of the evaluator, whose every parameter is a word.
static Value callEvaluator(ImplicitLocOpBuilder &b, SymbolTable &symbols,
                           StringRef name, ValueRange arguments) {
  auto callee = symbols.lookup<func::FuncOp>(name);
  if (!callee) {
    callee = func::FuncOp::create(
        b.getUnknownLoc(), name,
        b.getFunctionType(arguments.getTypes(), b.getIndexType()));
    callee.setPrivate();
    symbols.insert(callee);
  }
  return func::CallOp::create(b, callee, arguments).getResult(0);
}

/// Stores the words of the request on the stack and returns their address.
static Value packWords(ImplicitLocOpBuilder &b, const Request &request,
                       ValueRange buffers) {
  auto constant = [&](int64_t value) -> Value { return buildIndex(b, value); };
  auto addressOf = [&](Value buffer) -> Value {
    return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
  };
  SmallVector<Value> words = llvm::map_to_vector(request.options, constant);
  for (Value buffer : buffers) {
    auto type = cast<MemRefType>(buffer.getType());
    auto layout = memref::ExtractStridedMetadataOp::create(b, buffer);
    words.append(
        {constant(
             static_cast<int64_t>(getReferenceElement(type.getElementType()))),
         addressOf(buffer), layout.getOffset(), constant(type.getRank())});
    llvm::append_range(words, layout.getSizes());
    llvm::append_range(words, layout.getStrides());
  }

  Value packed = memref::AllocaOp::create(
      b, MemRefType::get(static_cast<int64_t>(words.size()), b.getIndexType()));
  for (auto [position, word] : llvm::enumerate(words))
    memref::StoreOp::create(b, word, packed,
                            constant(static_cast<int64_t>(position)));
  return addressOf(packed);
}

static void raiseStatus(ImplicitLocOpBuilder &b, SymbolTable &symbols,
                        Value status) {
  Value message = callEvaluator(b, symbols, "scatter_reference_message", {});
  for (ErrorKind kind : {ErrorKind::Index, ErrorKind::Shape,
                         ErrorKind::ZeroDivision, ErrorKind::Value}) {
    Value code = buildIndex(b, static_cast<int64_t>(kind));
    Value fine =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ne, status, code);
    RequireOp::create(b, fine, kind, "{}", message)
        ->setDiscardableAttr("scatter.text_argument", b.getUnitAttr());
  }
}

/// The buffer of a tensor or, for a destination, a copy that may be written.
static Value getBuffer(ImplicitLocOpBuilder &b, Value operand, bool isInit) {
  auto type = dyn_cast<RankedTensorType>(operand.getType());
  if (!type)
    return operand;
  Value buffer = bufferization::ToBufferOp::create(
      b, bufferization::getMemRefTypeWithFullyDynamicLayout(type), operand,
      /*read_only=*/true);
  if (!isInit)
    return buffer;
  Value copy = memref::AllocOp::create(
      b, memref::getMixedSizes(b, b.getLoc(), buffer), type.getElementType());
  linalg::CopyOp::create(b, buffer, copy);
  return copy;
}

/// Builds a function with the operands, results and meaning of `op`.
static func::FuncOp buildEvaluation(Operation *op, SymbolTable &symbols,
                                    bool checkPromises) {
  ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
  auto function = func::FuncOp::create(
      b, ("evaluate_" + op->getName().stripDialect()).str(),
      b.getFunctionType(op->getOperandTypes(), op->getResultTypes()));
  function.setPrivate();
  // The evaluator gets bare addresses, which no analysis of buffers follows.
  function.setNoInline(true);
  symbols.insert(function);
  b.setInsertionPointToStart(function.addEntryBlock());

  auto destinationOp = dyn_cast<DestinationStyleOpInterface>(op);
  SmallVector<Value> buffers;
  for (auto [operand, argument] :
       llvm::zip_equal(op->getOpOperands(), function.getArguments()))
    buffers.push_back(getBuffer(
        b, argument, destinationOp && destinationOp.isDpsInit(&operand)));

  Request request = makeRequest(op, checkPromises);
  Value returned =
      callEvaluator(b, symbols, request.callee, packWords(b, request, buffers));
  if (!destinationOp) {
    func::ReturnOp::create(b, returned);
    return function;
  }

  raiseStatus(b, symbols, returned);
  SmallVector<Value> results;
  for (auto [type, buffer] :
       llvm::zip_equal(op->getResultTypes(),
                       ArrayRef(buffers).take_back(op->getNumResults())))
    results.push_back(bufferization::ToTensorOp::create(
        b, type, buffer, /*restrict=*/true, /*writable=*/true));
  func::ReturnOp::create(b, results);
  return function;
}

static bool canEvaluate(Operation *op) {
  return llvm::all_of(op->getOperandTypes(), [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return memref ? memref.isStrided() : isa<RankedTensorType>(type);
  });
}

static SmallVector<Operation *> findNamedOps(ModuleOp module) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (isa<IndexedOpInterface, WindowOp, ExtentOp>(op))
      ops.push_back(op);
  });
  return ops;
}

namespace {
struct ConvertScatterToReference
    : scatter::impl::ConvertScatterToReferencePassBase<
          ConvertScatterToReference> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk(spellOut);
    // Shapes are inferred only where the evaluator could not run otherwise.
    if (!llvm::all_of(findNamedOps(getOperation()), canEvaluate)) {
      OpPassManager inference(ModuleOp::getOperationName());
      inference.addPass(createInferShapesPass());
      if (failed(runPipeline(inference, getOperation())))
        return signalPassFailure();
    }

    SymbolTableCollection tables;
    IRRewriter rewriter(&getContext());
    for (Operation *op : findNamedOps(getOperation())) {
      if (!canEvaluate(op)) {
        op->emitOpError("needs ranked tensors or strided memrefs to be "
                        "evaluated");
        return signalPassFailure();
      }
      SymbolTable &symbols =
          tables.getSymbolTable(op->getParentOfType<ModuleOp>());
      func::FuncOp callee = buildEvaluation(op, symbols, checkPromises);
      ImplicitLocOpBuilder before(op->getLoc(), op);
      buildDestinationChecks(before, op);
      rewriter.setInsertionPoint(op);
      rewriter.replaceOpWithNewOp<func::CallOp>(op, callee, op->getOperands());
    }
  }
};
} // namespace
