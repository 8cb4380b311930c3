//===- RuntimeCalls.cpp - GPU ops on the host to calls of a Device --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "RuntimeCalls.h"

#include "DeviceCode.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
class RuntimeCallBuilder {
public:
  explicit RuntimeCallBuilder(ModuleOp module)
      : module(module), symbols(module), builder(module.getLoc(), module),
        converter(module.getContext()), i64(builder.getI64Type()),
        pointer(LLVM::LLVMPointerType::get(module.getContext())) {}

  /// Replaces `kernels` by a constant that holds `bytes`.
  void embed(gpu::GPUModuleOp kernels, StringRef bytes);
  LogicalResult lower(Operation *op);
  void lowerStatus(memref::GetGlobalOp op);

private:
  struct Image {
    LLVM::GlobalOp global;
    uint64_t size, hash;
  };

  Value word(uint64_t value) {
    return LLVM::ConstantOp::create(builder, i64, static_cast<int64_t>(value));
  }
  Value toWord(Value scalar);
  Value convert(Value value, Type type) {
    return UnrealizedConversionCastOp::create(builder, type, value)
        .getResult(0);
  }
  MemRefDescriptor getDescriptor(Value memref) {
    return MemRefDescriptor(
        convert(memref, converter.convertType(memref.getType())));
  }
  LLVM::GlobalOp addString(StringRef name, StringRef bytes);
  Value storeWords(ArrayRef<Value> words);
  Value call(StringRef name, ValueRange arguments, Type result = nullptr);

  Value getAddress(Value memref) {
    return getDescriptor(memref).bufferPtr(builder, builder.getLoc(), converter,
                                           cast<MemRefType>(memref.getType()));
  }
  void replaceWithAddress(Value memref, Value address) {
    auto type = cast<MemRefType>(memref.getType());
    memref.replaceAllUsesWith(
        convert(MemRefDescriptor::fromStaticShape(builder, builder.getLoc(),
                                                  converter, type, address),
                type));
  }
  bool lowerConstant(gpu::AllocOp op);

  LogicalResult lower(gpu::AllocOp op);
  LogicalResult lower(gpu::DeallocOp op);
  LogicalResult lower(gpu::MemcpyOp op);
  LogicalResult lower(gpu::LaunchFuncOp op);

  ModuleOp module;
  SymbolTable symbols;
  ImplicitLocOpBuilder builder;
  LLVMTypeConverter converter;
  Type i64, pointer;
  llvm::StringMap<Image> images;
  /// The copies that the runtime makes only once.
  DenseSet<Operation *> keptCopies;
};
} // namespace

/// Adds a constant that holds `bytes` and a NUL.
LLVM::GlobalOp RuntimeCallBuilder::addString(StringRef name, StringRef bytes) {
  OpBuilder detached(builder.getContext());
  auto global = LLVM::GlobalOp::create(
      detached, builder.getLoc(),
      LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size() + 1),
      /*isConstant=*/true, LLVM::Linkage::Private, name,
      builder.getStringAttr(bytes.str() + '\0'), /*alignment=*/8);
  symbols.insert(global);
  return global;
}

void RuntimeCallBuilder::embed(gpu::GPUModuleOp kernels, StringRef bytes) {
  images[kernels.getName()] = {addString("scatter_gpu_image", bytes),
                               bytes.size(), llvm::xxh3_64bits(bytes)};
  symbols.erase(kernels);
}

Value RuntimeCallBuilder::toWord(Value scalar) {
  Type type = scalar.getType();
  if (isa<LLVM::LLVMPointerType>(type))
    return LLVM::PtrToIntOp::create(builder, i64, scalar);
  if (type.isIndex())
    return builder.createOrFold<arith::IndexCastOp>(i64, scalar);
  if (isa<FloatType>(type))
    scalar = arith::BitcastOp::create(
        builder, builder.getIntegerType(type.getIntOrFloatBitWidth()), scalar);
  return scalar.getType() == i64 ? scalar
                                 : arith::ExtUIOp::create(builder, i64, scalar);
}

Value RuntimeCallBuilder::storeWords(ArrayRef<Value> words) {
  Value array;
  {
    // At the function's entry, so that a loop does not grow the stack.
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&builder.getInsertionBlock()
                                          ->getParent()
                                          ->getParentOfType<func::FuncOp>()
                                          .front());
    array = LLVM::AllocaOp::create(builder, pointer, i64, word(words.size()));
  }
  for (auto [index, value] : llvm::enumerate(words))
    LLVM::StoreOp::create(
        builder, toWord(value),
        LLVM::GEPOp::create(builder, pointer, i64, array,
                            LLVM::GEPArg(static_cast<int32_t>(index))));
  return array;
}

Value RuntimeCallBuilder::call(StringRef name, ValueRange arguments,
                               Type result) {
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!callee) {
    OpBuilder detached(builder.getContext());
    callee = LLVM::LLVMFuncOp::create(
        detached, module.getLoc(), name,
        LLVM::LLVMFunctionType::get(
            result ? result : LLVM::LLVMVoidType::get(builder.getContext()),
            llvm::to_vector(arguments.getTypes())));
    symbols.insert(callee);
  }
  return LLVM::CallOp::create(builder, callee, arguments).getResult();
}

void RuntimeCallBuilder::lowerStatus(memref::GetGlobalOp op) {
  builder.setInsertionPoint(op);
  replaceWithAddress(op, call(kStatusFn, {}, pointer));
  op.erase();
}

/// Asks the runtime for its lasting copy, if `op` only holds a constant.
bool RuntimeCallBuilder::lowerConstant(gpu::AllocOp op) {
  auto copies =
      llvm::make_filter_range(op->getUsers(), llvm::IsaPred<gpu::MemcpyOp>);
  if (!op->hasAttr(kConstantAttr) || !llvm::hasSingleElement(copies))
    return false;
  auto copy = cast<gpu::MemcpyOp>(*copies.begin());
  auto source = copy.getSrc().getDefiningOp<memref::GetGlobalOp>();
  Attribute value = source ? symbols.lookup<memref::GlobalOp>(source.getName())
                                 .getConstantInitValue()
                           : nullptr;
  ArrayRef<char> data;
  if (auto dense = dyn_cast_if_present<DenseIntOrFPElementsAttr>(value))
    data = dense.getRawData();
  else if (auto resource =
               dyn_cast_if_present<DenseResourceElementsAttr>(value))
    data = resource.getData();
  if (data.empty())
    return false;

  std::string key;
  llvm::raw_string_ostream(key)
      << op.getType() << llvm::xxh3_64bits(StringRef(data.data(), data.size()));
  Value bytes = word(op.getType().getNumElements() *
                     getElementBytes(op.getType().getElementType()));
  Value host = getAddress(builder.clone(*source)->getResult(0));
  replaceWithAddress(
      op.getMemref(),
      call(kConstantFn, {host, bytes, word(llvm::xxh3_64bits(key))}, pointer));
  keptCopies.insert(copy);
  return true;
}

LogicalResult RuntimeCallBuilder::lower(gpu::AllocOp op) {
  if (lowerConstant(op))
    return success();
  MemRefType type = op.getType();
  if (!type.getLayout().isIdentity())
    return op.emitError("cannot allocate GPU memory with the layout of ")
           << type;
  SmallVector<Value> sizes;
  for (OpFoldResult size :
       getMixedValues(type.getShape(), op.getDynamicSizes(), builder))
    sizes.push_back(
        toWord(getValueOrCreateConstantIndexOp(builder, op.getLoc(), size)));
  SmallVector<Value> factors = sizes;
  factors.push_back(word(getElementBytes(type.getElementType())));
  Value memory =
      call(kAllocateFn, {storeWords(factors), word(factors.size())}, pointer);

  Location loc = op.getLoc();
  auto descriptor =
      MemRefDescriptor::poison(builder, loc, converter.convertType(type));
  descriptor.setAllocatedPtr(builder, loc, memory);
  descriptor.setAlignedPtr(builder, loc, memory);
  descriptor.setConstantOffset(builder, loc, 0);
  Value stride = word(1);
  for (unsigned dim : llvm::reverse(llvm::seq<unsigned>(sizes.size()))) {
    descriptor.setSize(builder, loc, dim, sizes[dim]);
    descriptor.setStride(builder, loc, dim, stride);
    stride = builder.createOrFold<arith::MulIOp>(stride, sizes[dim]);
  }
  op.getMemref().replaceAllUsesWith(convert(descriptor, type));
  return success();
}

LogicalResult RuntimeCallBuilder::lower(gpu::DeallocOp op) {
  call(kDeallocateFn,
       getDescriptor(op.getMemref()).allocatedPtr(builder, op.getLoc()));
  return success();
}

LogicalResult RuntimeCallBuilder::lower(gpu::MemcpyOp op) {
  if (keptCopies.erase(op))
    return success();
  auto type = cast<MemRefType>(op.getSrc().getType());
  bool isUpload = op.getSrc().getDefiningOp<memref::GetGlobalOp>();
  if (!isUpload && !op.getDst().getDefiningOp<memref::AllocaOp>())
    return op.emitError("expected a copy from a global, or to the stack");
  call(isUpload ? kUploadFn : kDownloadFn,
       {getAddress(op.getDst()), getAddress(op.getSrc()),
        word(type.getNumElements() * getElementBytes(type.getElementType()))});
  return success();
}

LogicalResult RuntimeCallBuilder::lower(gpu::LaunchFuncOp op) {
  if (op.getDynamicSharedMemorySize() || op.hasClusterSize())
    return op.emitError("dynamic shared memory and clusters are not supported");
  SmallVector<Value> words = {op.getGridSizeX(),  op.getGridSizeY(),
                              op.getGridSizeZ(),  op.getBlockSizeX(),
                              op.getBlockSizeY(), op.getBlockSizeZ()};
  for (Value operand : op.getKernelOperands()) {
    Type type = operand.getType();
    if (auto memref = dyn_cast<MemRefType>(type))
      MemRefDescriptor::unpack(builder, op.getLoc(), getDescriptor(operand),
                               memref, words);
    else if (type.isIntOrIndexOrFloat() && getElementBytes(type) <= 8)
      words.push_back(operand);
    else
      return op.emitError("cannot pass a value of type ")
             << type << " to a kernel";
  }
  const Image &image = images.at(op.getKernelModuleName());
  Value name = LLVM::AddressOfOp::create(
      builder, addString("scatter_gpu_kernel", op.getKernelName()));
  call(kLaunchFn,
       {LLVM::AddressOfOp::create(builder, image.global), word(image.size),
        word(image.hash), name, storeWords(words), word(words.size())});
  return success();
}

LogicalResult RuntimeCallBuilder::lower(Operation *op) {
  if (auto async = dyn_cast<gpu::AsyncOpInterface>(op);
      async && async.getAsyncToken())
    return op->emitError("expected no tokens: all work goes to one stream");
  builder.setInsertionPoint(op);
  builder.setLoc(op->getLoc());
  LogicalResult result =
      TypeSwitch<Operation *, LogicalResult>(op)
          .Case<gpu::AllocOp, gpu::DeallocOp, gpu::MemcpyOp, gpu::LaunchFuncOp>(
              [&](auto typed) { return lower(typed); })
          .Default([](Operation *other) {
            return other->emitOpError("is not supported on the host");
          });
  if (succeeded(result))
    op->erase();
  return result;
}

namespace {
struct GpuToRuntimeCalls
    : PassWrapper<GpuToRuntimeCalls, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GpuToRuntimeCalls)

  GpuToRuntimeCalls(GpuTarget target, StringRef arch)
      : target(target), arch(arch) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, LLVM::LLVMDialect>();
    registerDeviceTranslations(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(checkArch(module.getLoc(), GpuVendor::Nvidia, arch)))
      return signalPassFailure();
    RuntimeCallBuilder builder(module);
    module.walk([&](memref::GetGlobalOp op) {
      if (op.getName() == kStatusGlobal)
        builder.lowerStatus(op);
    });
    for (auto kernels : llvm::to_vector(module.getOps<gpu::GPUModuleOp>())) {
      FailureOr<std::string> image =
          target == GpuTarget::Simulator
              ? serializeForSimulator(kernels)
              : serializeKernels(kernels, KernelFormat::Ptx, arch);
      if (failed(image))
        return signalPassFailure();
      builder.embed(kernels, *image);
    }
    module->removeAttr(gpu::GPUDialect::getContainerModuleAttrName());

    SmallVector<Operation *> ops;
    module.walk([&](Operation *op) {
      if (isa_and_present<gpu::GPUDialect>(op->getDialect()))
        ops.push_back(op);
    });
    for (Operation *op : ops)
      if (failed(builder.lower(op)))
        return signalPassFailure();
  }

  GpuTarget target;
  /// The driver compiles its PTX for any later GPU.
  std::string arch;
};
} // namespace

std::unique_ptr<Pass> scatter::createGpuToRuntimeCallsPass(GpuTarget target,
                                                           StringRef arch) {
  return std::make_unique<GpuToRuntimeCalls>(target, arch);
}
