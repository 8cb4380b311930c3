//===- Gpu.cpp - The GPU targets ------------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Call.h"

#include "scatter/GPU/Binary.h"
#include "scatter/GPU/Cuda.h"
#include "scatter/GPU/Simulator.h"
#include "scatter/GPU/Target.h"
#include "scatter/JIT/Session.h"
#include "scatter/JIT/Targets.h"
#include "llvm/Support/xxhash.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace mlir::scatter;
using python::Argument;
using python::ArrayView;

namespace {
struct GpuError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A result, and the allocation that it lies in.
struct DeviceResult {
  ArrayView view;
  uintptr_t allocation;
};
} // namespace

static void *toPointer(uintptr_t address) {
  return llvm::bit_cast<void *>(address);
}

static void check(llvm::Error error) {
  if (error)
    throw GpuError(llvm::toString(std::move(error)));
}

template <typename T>
static T check(llvm::Expected<T> value) {
  check(value.takeError());
  return std::move(*value);
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

static ElementType findType(const std::string &name) {
  if (auto found = findElementType(
          [&](ElementType type) { return getName(type) == name; }))
    return *found;
  python::throwUnsupportedType(name);
}

static std::pair<ArrayView, nb::object> importCapsule(nb::handle capsule) {
  auto imported = python::viewDLPack(capsule);
  if (imported.second.is_none())
    throw nb::type_error("expected an unused DLPack capsule");
  return imported;
}

static nb::ndarray<> exportCapsule(const ArrayView &view, int ordinal,
                                   nb::handle owner) {
  std::optional<nb::dlpack::dtype> dtype = python::toDLPack(view.element);
  if (!dtype)
    throw nb::buffer_error("DLPack packs 4-bit elements, and this array has a "
                           "byte for each; numpy() copies it to the host");
  std::vector<size_t> shape(view.sizes.begin(), view.sizes.end());
  return {view.data,
          shape.size(),
          shape.data(),
          owner,
          view.strides.data(),
          *dtype,
          nb::device::cuda::value,
          ordinal};
}

// The arguments are the `Operand`s of mlir_scatter/_devices/cuda.py.
static void viewOperand(Argument &argument) {
  argument.view = nb::cast<const ArrayView &>(argument.array.attr("view"));
  if (nb::object original = argument.array.attr("original");
      python::isNumPyArray(original))
    argument.original = original;
}

static void stageOperands(llvm::ArrayRef<ValueType> types,
                          llvm::MutableArrayRef<Argument> arguments) {
  for (auto [position, type] : llvm::enumerate(types))
    arguments[position].array.attr("stage")(
        type.kind == ValueType::Kind::Scalar, type.written,
        python::isClobbered(types, arguments, position));
  llvm::for_each(arguments, viewOperand);
}

static nb::object wrapResult(const ArrayView &view, void *allocation) {
  return nb::cast(DeviceResult{view, reinterpret_cast<uintptr_t>(allocation)});
}

static void bindViews(nb::module_ &module) {
  auto toTuple = [](llvm::ArrayRef<int64_t> numbers) {
    return nb::tuple(nb::cast(numbers.vec()));
  };
  nb::class_<ArrayView>(module, "View")
      .def("__init__",
           [](ArrayView *self, uintptr_t address, const std::string &dtype,
              const std::vector<int64_t> &shape,
              const std::vector<int64_t> &strides, bool writable) {
             new (self) ArrayView{static_cast<char *>(toPointer(address)),
                                  findType(dtype),
                                  {shape.begin(), shape.end()},
                                  {strides.begin(), strides.end()},
                                  writable};
           })
      .def_prop_ro("address",
                   [](const ArrayView &view) {
                     return reinterpret_cast<uintptr_t>(view.data);
                   })
      .def_prop_ro(
          "dtype",
          [](const ArrayView &view) { return getName(view.element).str(); })
      .def_prop_ro("shape",
                   [=](const ArrayView &view) { return toTuple(view.sizes); })
      .def_prop_ro("strides",
                   [=](const ArrayView &view) { return toTuple(view.strides); })
      .def_prop_ro("contiguous", &ArrayView::isContiguous)
      .def_ro("writable", &ArrayView::writable);
  nb::class_<DeviceResult>(module, "Result")
      .def_prop_ro("view",
                   [](const DeviceResult &result) { return result.view; })
      .def_ro("allocation", &DeviceResult::allocation);
  module.def("import_capsule", importCapsule);
  module.def("export_capsule", exportCapsule);
}

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

/// Calls `function` with `device` as that of this thread's compiled code.
static nb::object runOn(Device &device, const nb::callable &function) {
  DeviceScope scope(device);
  try {
    return function();
  } catch (const nb::python_error &error) {
    if (scope.getFailure().empty() || !error.matches(PyExc_ValueError))
      throw;
    throw GpuError(scope.getFailure());
  }
}

static void bindDevices(nb::module_ &module) {
  auto unlocked = nb::call_guard<python::WithoutGil>();
  nb::class_<Device>(module, "Device").def("run", runOn);

  nb::class_<CudaStream, Device>(module, "Stream")
      .def_static(
          "open",
          [](int ordinal, uintptr_t stream) {
            return check(CudaStream::open(ordinal, stream));
          },
          unlocked)
      .def(
          "allocate",
          [](CudaStream &self, size_t bytes) {
            return reinterpret_cast<uintptr_t>(check(self.allocate(bytes)));
          },
          unlocked)
      .def(
          "upload",
          [](CudaStream &self, uintptr_t to, uintptr_t from, size_t bytes) {
            check(self.upload(toPointer(to), toPointer(from), bytes));
          },
          unlocked)
      .def(
          "download",
          [](CudaStream &self, uintptr_t to, uintptr_t from, size_t bytes) {
            check(self.download(toPointer(to), toPointer(from), bytes));
          },
          unlocked)
      .def(
          "copy",
          [](CudaStream &self, uintptr_t to, uintptr_t from, size_t bytes) {
            check(self.copy(toPointer(to), toPointer(from), bytes));
          },
          unlocked)
      .def(
          "synchronize", [](CudaStream &self) { check(self.synchronize()); },
          unlocked)
      .def("split",
           [](CudaStream &self, uintptr_t allocation) {
             return self.split(toPointer(allocation));
           })
      .def("free_all", &CudaStream::deallocateAll, unlocked);

  nb::class_<Simulator, Device>(module, "Simulator")
      .def("__init__",
           [](Simulator *self, uint64_t seed, bool detectRaces) {
             new (self) Simulator({seed, detectRaces});
           })
      .def_prop_ro(
          "launches",
          [](const Simulator &self) { return self.getLaunches().vec(); })
      .def("launch",
           [](Simulator &self, const nb::bytes &image, const std::string &name,
              const std::vector<uint64_t> &words) {
             if (words.size() < 6)
               throw nb::value_error(
                   "expected the sizes of the grid and of a block");
             llvm::StringRef bytes(image.c_str(), image.size());
             python::WithoutGil released;
             check(self.launch(KernelLaunch::fromWords(
                 {bytes, llvm::xxh3_64bits(bytes)}, name.c_str(), words)));
           });
}

//===----------------------------------------------------------------------===//
// Compilation
//===----------------------------------------------------------------------===//

static llvm::Expected<GpuBinary> compileBinary(const std::string &text,
                                               const std::string &format,
                                               const std::string &arch,
                                               const std::string &entry) {
  mlir::FailureOr<GpuBinary> binary;
  auto compile = [&](mlir::ModuleOp module) {
    binary = format == "bitcode"
                 ? compileForSimulator(module, entry)
                 : compileForGpu(module,
                                 format == "ptx"     ? KernelFormat::Ptx
                                 : format == "cubin" ? KernelFormat::Cubin
                                                     : KernelFormat::AmdIsa,
                                 arch, entry);
    return mlir::LogicalResult(binary);
  };
  std::vector<Remark> remarks;
  if (llvm::Error error =
          withModule(text, /*allowUnregistered=*/false, remarks, compile))
    return error;
  return std::move(*binary);
}

static std::pair<nb::bytes, std::string> emit(const std::string &text,
                                              const std::string &format,
                                              const std::string &arch,
                                              const std::string &entry) {
  GpuBinary binary = python::runCompiler([&] {
    return isolate<GpuBinary>(
        [=] { return compileBinary(text, format, arch, entry); });
  });
  return {nb::bytes(binary.image.data(), binary.image.size()), binary.manifest};
}

static void registerGpuTarget(llvm::StringRef name, GpuTarget kind) {
  Target target;
  target.buildPipeline = [kind](mlir::OpPassManager &pm,
                                const PipelineOptions &options) {
    buildGpuTargetPipeline(pm, kind, options);
  };
  target.isDevice = true;
  if (kind == GpuTarget::Cuda)
    target.describeEnvironment = readLibdevice;
  for (auto [symbol, address] : getGpuRuntimeSymbols())
    target.symbols[symbol] = address;
  registerTarget(name, std::move(target));
}

void python::bindGpu(nb::module_ &parent) {
  registerGpuTarget("gpu", GpuTarget::Cuda);
  registerGpuTarget("gpu-sim", GpuTarget::Simulator);
  registerDevice("gpu", {viewOperand, stageOperands, wrapResult});

  nb::module_ module = parent.def_submodule("gpu");
  nb::exception<GpuError> error(module, "GpuError", PyExc_RuntimeError);
  error.attr("__module__") = "mlir_scatter.gpu";
  error.attr("__doc__") = "The CUDA driver is missing, or a kernel failed.";
  bindViews(module);
  bindDevices(module);
  module.def("emit", emit);
  module.def("find_toolkit", findCudaToolkit);
}
