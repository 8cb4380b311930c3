//===- FinalizeToLLVM.cpp - The last conversion ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Tasks.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MPIToLLVM/MPIToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Conversion/ScatterToLLVM/Conventions.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_FINALIZETOLLVMPASS
#include "scatter/Conversion/ScatterToLLVM/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

constexpr int64_t kRuntimeAlignment = 64;

namespace {
struct AllocLowering : ConvertOpToLLVMPattern<memref::AllocOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::AllocOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    MemRefType type = op.getType();
    if (!isConvertibleAndHasIdentityMaps(type) ||
        op.getAlignment().value_or(0) > kRuntimeAlignment)
      return op.emitOpError()
             << "needs the identity layout and an alignment of at most "
             << kRuntimeAlignment;
    FailureOr<unsigned> space = getTypeConverter()->getMemRefAddressSpace(type);
    if (failed(space))
      return failure();
    FailureOr<LLVM::LLVMFuncOp> allocate = LLVM::lookupOrCreateFn(
        rewriter, op->getParentOfType<ModuleOp>(), "scatter_rt_alloc",
        {getIndexType(), getIndexType()}, getPtrType(), /*isVarArg=*/true);
    if (failed(allocate))
      return failure();
    allocate->setResultAttr(0, LLVM::LLVMDialect::getNoAliasAttrName(),
                            rewriter.getUnitAttr());
    allocate->setResultAttr(0, LLVM::LLVMDialect::getAlignAttrName(),
                            rewriter.getI64IntegerAttr(kRuntimeAlignment));

    Location loc = op.getLoc();
    SmallVector<Value> sizes, strides;
    Value unused;
    getMemRefDescriptorSizes(loc, type, adaptor.getDynamicSizes(), rewriter,
                             sizes, strides, unused, /*sizeInBytes=*/false);
    SmallVector<Value> operands{
        getSizeInBytes(loc, type.getElementType(), rewriter),
        createIndexAttrConstant(rewriter, loc, getIndexType(), type.getRank())};
    llvm::append_range(operands, sizes);
    Value data =
        LLVM::CallOp::create(rewriter, loc, *allocate, operands).getResult();
    if (*space != 0)
      data = LLVM::AddrSpaceCastOp::create(
          rewriter, loc, LLVM::LLVMPointerType::get(getContext(), *space),
          data);
    rewriter.replaceOp(op,
                       Value(createMemRefDescriptor(loc, type, data, data,
                                                    sizes, strides, rewriter)));
    return success();
  }
};

struct DeallocLowering : ConvertOpToLLVMPattern<memref::DeallocOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::DeallocOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!isa<MemRefType>(op.getMemref().getType()))
      return op.emitOpError("needs a ranked buffer");
    FailureOr<LLVM::LLVMFuncOp> release =
        LLVM::lookupOrCreateFn(rewriter, op->getParentOfType<ModuleOp>(),
                               "scatter_rt_free", getPtrType(), getVoidType());
    if (failed(release))
      return failure();
    Value data = MemRefDescriptor(adaptor.getMemref())
                     .allocatedPtr(rewriter, op.getLoc());
    if (data.getType() != getPtrType())
      data = LLVM::AddrSpaceCastOp::create(rewriter, op.getLoc(), getPtrType(),
                                           data);
    rewriter.replaceOpWithNewOp<LLVM::CallOp>(op, *release, data);
    return success();
  }
};
} // namespace

static void populatePatterns(LLVMTypeConverter &converter,
                             RewritePatternSet &patterns) {
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  // Upstream's patterns for these two must not serve even as a fallback.
  llvm::erase_if(patterns.getNativePatterns(), [](const auto &pattern) {
    StringRef root = pattern->getRootKind()->getStringRef();
    return root == memref::AllocOp::getOperationName() ||
           root == memref::DeallocOp::getOperationName();
  });
  patterns.add<AllocLowering, DeallocLowering>(converter);

  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  cf::populateAssertToLLVMConversionPattern(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  populateComplexToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns,
                                       /*approximateLog1p=*/false);
  populateMathToLibmConversionPatterns(patterns, /*benefit=*/0);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
}

/// Names the ops of which upstream would only report a consequence.
static LogicalResult verifyLowerable(ModuleOp module) {
  WalkResult result = module.walk<WalkOrder::PreOrder>([](Operation *op) {
    if (op->getName().getDialectNamespace() == "gpu")
      return WalkResult::skip();
    if (!op->isRegistered())
      return WalkResult(
          op->emitOpError("cannot be lowered to the LLVM dialect"));
    SmallVector<Type> types(op->getResultTypes());
    if (auto function = dyn_cast<FunctionOpInterface>(op))
      llvm::append_range(types, function.getArgumentTypes());
    for (Type type : types)
      if (auto buffer = dyn_cast<BaseMemRefType>(type);
          buffer && buffer.getMemorySpace() &&
          !isa<IntegerAttr>(buffer.getMemorySpace()))
        return WalkResult(
            op->emitOpError("cannot be lowered to the LLVM dialect")
            << ", as the memory space of " << type << " is not a number");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

namespace {
struct FinalizeToLLVMPass
    : scatter::impl::FinalizeToLLVMPassBase<FinalizeToLLVMPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(verifyLowerable(module)))
      return signalPassFailure();
    LLVMTypeConverter converter(&getContext());
    convertBF16ToBits(converter);
    RewritePatternSet patterns(&getContext());
    populatePatterns(converter, patterns);
    mpi::populateMPIToLLVMConversionPatterns(converter, patterns);
    LLVMConversionTarget target(getContext());
    if (failed(applyPartialConversion(module, target, std::move(patterns))))
      return signalPassFailure();

    SmallVector<UnrealizedConversionCastOp> casts;
    module.walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
    reconcileUnrealizedCasts(casts);
    allowNegativeStrides(module);
    accessWholeBytes(module);
    if (failed(launchTasksOnRuntime(module)))
      signalPassFailure();
  }
};
} // namespace
