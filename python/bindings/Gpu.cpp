//===- Gpu.cpp - The GPU targets ------------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Call.h"

#include "scatter/GPU/Binary.h"
#include "scatter/GPU/Simulator.h"
#include "scatter/GPU/Target.h"
#include "scatter/JIT/Session.h"
#include "scatter/JIT/Targets.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/xxhash.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace mlir::scatter;
using python::Argument;
using python::ArrayView;

namespace {
struct GpuError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A `scatter_cuda`, which is closed with this.
struct Stream {
  std::unique_ptr<scatter_cuda, void (*)(scatter_cuda *)> cuda{
      nullptr, scatter_cuda_close};
};

/// A result, and the allocation that it lies in.
struct DeviceResult {
  ArrayView view;
  uintptr_t allocation;
};
} // namespace

static nb::handle gpuError;

nb::handle python::getGpuError() { return gpuError; }

/// The stream of this thread's innermost call.
static thread_local scatter_cuda *currentStream = nullptr;

/// Calls the runtime without the GIL, and raises its error.
template <typename Function, typename... Arguments>
static void ask(Function function, Arguments... arguments) {
  int32_t status = [&] {
    python::WithoutGil released;
    return function(arguments...);
  }();
  if (status != SCATTER_OK)
    python::throwCallError(status);
}

static void *toPointer(uintptr_t address) {
  return llvm::bit_cast<void *>(address);
}

static void check(llvm::Error error) {
  if (error)
    throw GpuError(llvm::toString(std::move(error)));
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

// An argument is the view of a device array, or a `HostOperand` of
// mlir_scatter/_devices/cuda.py.
static void viewOperand(Argument &argument) {
  if (nb::isinstance<ArrayView>(argument.array)) {
    argument.view = nb::cast<const ArrayView &>(argument.array);
    return;
  }
  argument.view = nb::cast<const ArrayView &>(argument.array.attr("view"));
  argument.original = argument.array.attr("original");
}

/// How far below its address a view reaches, and how many bytes it spans.
static std::pair<int64_t, int64_t> getSpan(const ArrayView &view) {
  if (view.isEmpty())
    return {0, 0};
  int64_t width = getByteWidth(view.element), elements = 1;
  for (auto [size, stride] : llvm::zip_equal(view.sizes, view.strides))
    elements += (size - 1) * std::abs(stride);
  return {view.getLowestOffset() * width, elements * width};
}

static void stageOperands(llvm::ArrayRef<ValueType> types,
                          llvm::MutableArrayRef<Argument> arguments) {
  for (auto [position, type] : llvm::enumerate(types)) {
    Argument &argument = arguments[position];
    ArrayView &view = argument.view;
    bool isScalar = type.kind == ValueType::Kind::Scalar;
    if (argument.original) {
      if (!isScalar)
        view = nb::cast<const ArrayView &>(
            argument.array.attr("upload")(type.written));
    } else if (isScalar) {
      int64_t bytes = getByteWidth(view.element);
      nb::bytearray copy(nullptr, bytes);
      ask(scatter_cuda_download, currentStream, copy.data(), view.data, bytes);
      view.data = static_cast<char *>(copy.data());
      argument.array = copy;
    } else if (python::isClobbered(types, arguments, position)) {
      auto [below, bytes] = getSpan(view);
      void *copy = nullptr;
      ask(scatter_cuda_allocate, currentStream, bytes, &copy);
      ask(scatter_cuda_copy, currentStream, copy, view.data - below, bytes);
      view.data = static_cast<char *>(copy) + below;
    }
  }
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
      .def_prop_ro("ndim",
                   [](const ArrayView &view) { return view.sizes.size(); })
      .def_prop_ro("span", getSpan)
      .def_prop_ro("contiguous", &ArrayView::isContiguous)
      .def_rw("writable", &ArrayView::writable);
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
static nb::object runOn(Simulator &device, const nb::callable &function) {
  DeviceScope scope(device);
  try {
    return function();
  } catch (const nb::python_error &error) {
    if (scope.getFailure().empty() || !error.matches(PyExc_ValueError))
      throw;
    throw GpuError(scope.getFailure());
  }
}

static nb::object runOnStream(Stream &stream, nb::handle function,
                              const nb::args &arguments) {
  scatter_cuda *outer = std::exchange(currentStream, stream.cuda.get());
  const scatter_rt::DeviceCalls *outerDevice =
      scatter_rt::exchangeDevice(&scatter_rt::getDeviceCalls(currentStream));
  auto restore = llvm::scope_exit([&] {
    currentStream = outer;
    scatter_rt::exchangeDevice(outerDevice);
  });
  return function(*arguments);
}

/// For the calls that take no longer than a release of the GIL would.
template <typename Function, typename... Arguments>
static Stream makeStream(Function function, Arguments... arguments) {
  scatter_cuda *cuda = nullptr;
  if (int32_t status = function(arguments..., &cuda))
    python::throwCallError(status);
  return {{cuda, scatter_cuda_close}};
}

static void bindStream(nb::module_ &module) {
  auto transfer = [](auto function) {
    return [=](Stream &self, uintptr_t to, uintptr_t from, size_t bytes) {
      ask(function, self.cuda.get(), toPointer(to), toPointer(from), bytes);
    };
  };
  auto command = [](auto function) {
    return [=](Stream &self) { ask(function, self.cuda.get()); };
  };
  auto question = [](auto function) {
    return [=](Stream &self) { return function(self.cuda.get()) != 0; };
  };
  nb::class_<Stream>(module, "Stream")
      .def_static("open",
                  [](int ordinal, uintptr_t stream) {
                    return makeStream(scatter_cuda_open, ordinal,
                                      toPointer(stream));
                  })
      .def("run", runOnStream)
      .def("allocate",
           [](Stream &self, size_t bytes) {
             void *memory = nullptr;
             ask(scatter_cuda_allocate, self.cuda.get(), bytes, &memory);
             return reinterpret_cast<uintptr_t>(memory);
           })
      .def("upload", transfer(scatter_cuda_upload))
      .def("download", transfer(scatter_cuda_download))
      .def("wait_all", command(scatter_cuda_wait_all))
      .def("mark", command(scatter_cuda_mark))
      .def("has_passed", question(scatter_cuda_has_passed))
      .def("is_capturing", question(scatter_cuda_is_capturing))
      .def("precede",
           [](Stream &self, uintptr_t other) {
             ask(scatter_cuda_precede, self.cuda.get(), toPointer(other));
           })
      .def("split",
           [](Stream &self, uintptr_t allocation) {
             return makeStream(scatter_cuda_split, self.cuda.get(),
                               toPointer(allocation));
           })
      .def("free_all",
           [](Stream &self) { scatter_cuda_free_all(self.cuda.get()); });
}

static void bindSimulator(nb::module_ &module) {
  nb::class_<Simulator>(module, "Simulator")
      .def("run", runOn)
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
  // The second name is the first with deferred checks.
  for (const char *name : {"gpu", "gpu-deferred"})
    registerDevice(name, {viewOperand, stageOperands, wrapResult});

  nb::module_ module = parent.def_submodule("gpu");
  nb::exception<GpuError> error(module, "GpuError", PyExc_RuntimeError);
  gpuError = error;
  error.attr("__module__") = "mlir_scatter.gpu";
  error.attr("__doc__") = "The CUDA driver is missing, or a kernel failed.";
  bindViews(module);
  bindStream(module);
  bindSimulator(module);
  module.def("emit", emit);
  module.def("find_toolkit", findCudaToolkit);
}
