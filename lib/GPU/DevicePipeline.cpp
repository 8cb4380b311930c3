//===- DevicePipeline.cpp - From gpu.module to NVVM or ROCDL --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "DeviceCode.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/DialectConversion.h"
#include "scatter/Conversion/ScatterToLLVM/Conventions.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

/// Whether LLVM has instructions for the op that `pattern` lowers, with the
/// CPU's result. Such an op does not need the vendor's math library.
static bool lowersExactOp(const std::unique_ptr<RewritePattern> &pattern) {
  static constexpr StringLiteral kExact[] = {
      "arith.maxnumf", "arith.minnumf", "math.absf",      "math.absi",
      "math.ceil",     "math.copysign", "math.ctlz",      "math.ctpop",
      "math.cttz",     "math.floor",    "math.fma",       "math.isfinite",
      "math.isnan",    "math.round",    "math.roundeven", "math.rsqrt",
      "math.sqrt",     "math.trunc"};
  std::optional<OperationName> root = pattern->getRootKind();
  return root && llvm::is_contained(kExact, root->getStringRef());
}

static void populateCommonPatterns(LLVMTypeConverter &converter,
                                   RewritePatternSet &patterns) {
  populateMathToLLVMConversionPatterns(converter, patterns);
  llvm::erase_if(patterns.getNativePatterns(), std::not_fn(lowersExactOp));
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  llvm::erase_if(patterns.getNativePatterns(), [](const auto &pattern) {
    return pattern->getRootKind()->getStringRef() ==
           arith::RemFOp::getOperationName();
  });
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  populateComplexToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
}

namespace {
/// Upstream's `convert-gpu-to-nvvm` or `convert-gpu-to-rocdl`, but bf16 is
/// stored as `i16` and exact math needs no library.
struct KernelsToLLVM
    : PassWrapper<KernelsToLLVM, OperationPass<gpu::GPUModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(KernelsToLLVM)

  KernelsToLLVM(GpuVendor vendor, StringRef arch)
      : vendor(vendor), arch(arch) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect, NVVM::NVVMDialect>();
    if (vendor == GpuVendor::Amd)
      registry.insert<ROCDL::ROCDLDialect>();
  }

  LogicalResult populateVendorPatterns(LLVMTypeConverter &converter,
                                       RewritePatternSet &patterns);
  void finish(Operation *op);
  void runOnOperation() override;

  GpuVendor vendor;
  std::string arch;
};
} // namespace

LogicalResult
KernelsToLLVM::populateVendorPatterns(LLVMTypeConverter &converter,
                                      RewritePatternSet &patterns) {
  if (vendor == GpuVendor::Nvidia) {
    configureGpuToNVVMTypeConverter(converter);
    populateGpuToNVVMConversionPatterns(converter, patterns);
    return success();
  }
  FailureOr<amdgpu::Chipset> chipset = amdgpu::Chipset::parse(arch);
  if (failed(chipset))
    return emitError(getOperation().getLoc(), "unknown AMD GPU ") << arch;
  populateGpuMemorySpaceAttributeConversions(
      converter, [](gpu::AddressSpace space) -> unsigned {
        if (space == gpu::AddressSpace::Private)
          return ROCDL::ROCDLDialect::kPrivateMemoryAddressSpace;
        return space == gpu::AddressSpace::Workgroup ? kSharedAddressSpace
                                                     : kGlobalAddressSpace;
      });
  populateGpuToROCDLConversionPatterns(converter, patterns,
                                       gpu::amd::Runtime::HIP, *chipset);
  return success();
}

void KernelsToLLVM::finish(Operation *op) {
  // By default an atomic must be coherent with the host and other GPUs too.
  auto narrowScope = [&](auto atomic, Value address) {
    bool isShared =
        cast<LLVM::LLVMPointerType>(address.getType()).getAddressSpace() ==
        kSharedAddressSpace;
    if (vendor == GpuVendor::Nvidia)
      atomic.setSyncscope(isShared ? "block" : "device");
    else
      atomic.setSyncscope(isShared ? "workgroup" : "agent");
  };
  TypeSwitch<Operation *>(op)
      .Case<LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp>(
          [&](auto atomic) { narrowScope(atomic, atomic.getPtr()); })
      .Case<LLVM::LoadOp, LLVM::StoreOp>([&](auto access) {
        if (access.getOrdering() != LLVM::AtomicOrdering::not_atomic)
          narrowScope(access, access.getAddr());
      })
      // Given only a block size, ptxas would spill to fit more blocks.
      .Case([](LLVM::LLVMFuncOp function) {
        if (function->hasAttr(NVVM::NVVMDialect::getMaxntidAttrName()))
          function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                            Builder(function).getI32IntegerAttr(1));
      });
}

void KernelsToLLVM::runOnOperation() {
  gpu::GPUModuleOp kernels = getOperation();
  LLVMTypeConverter converter(&getContext());
  convertBF16ToBits(converter);
  RewritePatternSet patterns(&getContext()), vendorPatterns(&getContext());
  populateCommonPatterns(converter, patterns);
  if (failed(populateVendorPatterns(converter, vendorPatterns)))
    return signalPassFailure();
  for (auto &pattern : vendorPatterns.getNativePatterns())
    if (!lowersExactOp(pattern))
      patterns.getNativePatterns().push_back(std::move(pattern));

  ConversionTarget target(getContext());
  target.addLegalDialect<LLVM::LLVMDialect, NVVM::NVVMDialect,
                         ROCDL::ROCDLDialect>();
  target.addLegalOp<gpu::GPUModuleOp, UnrealizedConversionCastOp>();
  if (failed(applyFullConversion(kernels, target, std::move(patterns))))
    return signalPassFailure();
  SmallVector<UnrealizedConversionCastOp> casts;
  kernels.walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
  reconcileUnrealizedCasts(casts);
  allowNegativeStrides(kernels);
  accessWholeBytes(kernels);
  kernels.walk([&](Operation *op) { finish(op); });
}

void scatter::buildDevicePipeline(OpPassManager &pm, GpuVendor vendor,
                                  StringRef arch) {
  OpPassManager &kernels = pm.nest<gpu::GPUModuleOp>();
  kernels.addPass(createExpandBuffersAndVectorsPass());
  kernels.addPass(createLowerAffinePass());
  kernels.addPass(createConvertComplexToStandardPass());
  kernels.addPass(createExpandFloatsPass());
  kernels.addPass(createSCFToControlFlowPass());
  kernels.addPass(std::make_unique<KernelsToLLVM>(vendor, arch));
}
