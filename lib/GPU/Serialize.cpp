//===- Serialize.cpp - Lowered kernels to PTX, cubin, ISA or bitcode ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "DeviceCode.h"
#include "SimulatedKernel.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Target/LLVM/NVVM/Target.h"
#include "mlir/Target/LLVM/ROCDL/Target.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

using namespace mlir;
using namespace mlir::scatter;

constexpr int kOptLevel = 3;
constexpr StringLiteral kNvidiaTriple = "nvptx64-nvidia-cuda";
constexpr StringLiteral kAmdTriple = "amdgcn-amd-amdhsa";
constexpr StringLiteral kLibdevice = "/nvvm/libdevice/libdevice.10.bc";

void scatter::registerDeviceTranslations(DialectRegistry &registry) {
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  registerROCDLDialectTranslation(registry);
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
  ROCDL::registerROCDLTargetInterfaceExternalModels(registry);
}

bool scatter::isKnownArch(GpuVendor vendor, StringRef arch) {
  StringRef digits = arch;
  unsigned version = 0;
  if (vendor == GpuVendor::Amd
          ? !arch.starts_with("gfx")
          : !digits.consume_front("sm_") ||
                digits.consumeInteger(10, version) || version < 80)
    return false;
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargetMCs();
  });
  llvm::Triple triple(vendor == GpuVendor::Amd ? kAmdTriple : kNvidiaTriple);
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  return target && std::unique_ptr<llvm::MCSubtargetInfo>(
                       target->createMCSubtargetInfo(triple, "", ""))
                       ->isCPUStringValid(arch);
}

std::string scatter::findCudaToolkit() {
  namespace sys = llvm::sys;
  auto hasPtxas = [](const Twine &folder) {
    return sys::fs::can_execute(folder + "/bin/ptxas");
  };
  for (StringRef variable : {"CUDA_HOME", "CUDA_PATH"})
    if (std::optional<std::string> folder = sys::Process::GetEnv(variable))
      return hasPtxas(*folder) ? *folder : "";
  SmallString<128> ptxas;
  if (auto found = sys::findProgramByName("ptxas");
      found && !sys::fs::real_path(*found, ptxas))
    return sys::path::parent_path(sys::path::parent_path(ptxas)).str();
  return hasPtxas("/usr/local/cuda") ? "/usr/local/cuda" : "";
}

std::string scatter::readLibdevice() {
  std::string toolkit = findCudaToolkit();
  auto file = llvm::MemoryBuffer::getFile(toolkit + kLibdevice);
  return !toolkit.empty() && file ? (*file)->getBuffer().str() : "";
}

/// The first function that the kernels need from the vendor's math library.
static StringRef findLibraryCall(gpu::GPUModuleOp kernels) {
  for (auto function : kernels.getOps<LLVM::LLVMFuncOp>())
    if (function.isExternal() && !function.getName().starts_with("llvm."))
      return function.getName();
  return {};
}

FailureOr<std::string> scatter::serializeKernels(gpu::GPUModuleOp kernels,
                                                 KernelFormat format,
                                                 StringRef arch) {
  MLIRContext *context = kernels.getContext();
  StringRef libraryCall = findLibraryCall(kernels);
  std::string toolkit;
  Attribute target;
  if (format == KernelFormat::AmdIsa) {
    target = ROCDL::ROCDLTargetAttr::get(context, kOptLevel, kAmdTriple, arch);
  } else {
    target = NVVM::NVVMTargetAttr::get(context, kOptLevel, kNvidiaTriple, arch);
    if (format == KernelFormat::Cubin || !libraryCall.empty()) {
      toolkit = findCudaToolkit();
      if (toolkit.empty())
        return emitError(kernels.getLoc())
               << (format == KernelFormat::Cubin ? "a cubin" : libraryCall)
               << " needs the CUDA toolkit, which was not found; install it, "
                  "or set CUDA_HOME to its folder";
    }
    // Upstream would go on, and leave the function undefined.
    if (!libraryCall.empty() && readLibdevice().empty())
      return emitError(kernels.getLoc())
             << libraryCall << " needs " << toolkit << kLibdevice
             << ", which cannot be read";
  }

  gpu::TargetOptions options(toolkit, {}, {}, {},
                             format == KernelFormat::Cubin
                                 ? gpu::CompilationTarget::Binary
                                 : gpu::CompilationTarget::Assembly);
  std::optional<SmallVector<char, 0>> image =
      cast<gpu::TargetAttrInterface>(target).serializeToObject(kernels,
                                                               options);
  if (!image)
    return emitError(kernels.getLoc(), "cannot compile the kernels for ")
           << arch;
  StringRef bytes(image->data(), image->size());
  return (format == KernelFormat::Cubin ? bytes : bytes.rtrim('\0')).str();
}

/// The value of `kBuffersAttribute` for the kernel of `launch`.
static std::string describeBuffers(gpu::LaunchFuncOp launch) {
  if (launch->hasAttr(kPackedAttr))
    return "0 0 0";
  std::string text;
  llvm::raw_string_ostream stream(text);
  int64_t word = 0;
  for (Type type : launch.getKernelOperands().getTypes()) {
    auto memref = dyn_cast<MemRefType>(type);
    if (memref)
      stream << word << ' ' << memref.getRank() << ' '
             << getElementBytes(memref.getElementType()) << ' ';
    word += memref ? 3 + 2 * memref.getRank() : 1;
  }
  return text;
}

FailureOr<std::string>
scatter::serializeForSimulator(gpu::GPUModuleOp kernels) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(kernels, context);
  if (!module)
    return failure();
  kernels->getParentOp()->walk([&](gpu::LaunchFuncOp launch) {
    if (launch.getKernelModuleName() == kernels.getName())
      module->getFunction(launch.getKernelName())
          ->addFnAttr(kBuffersAttribute, describeBuffers(launch));
  });
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*module, stream);
  return bitcode;
}
