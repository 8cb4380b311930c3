//===- Torch.cpp - torch as the host of a call ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// Nothing here is compiled against torch. Tensors are read through their Python
// attributes, and its threads are reached through its stable C interface.

#include "Torch.h"

#include <atomic>
#include <cstdlib>
#include <dlfcn.h>
#include <sys/mman.h>

using namespace mlir::scatter;
using namespace mlir::scatter::python;

namespace {
using RangeFunction = void (*)(int64_t begin, int64_t end, void *context);
using ParallelFor = int32_t (*)(int64_t begin, int64_t end, int64_t grain,
                                RangeFunction function, void *context);

/// DLPack 1's table of C functions, as far as we use it.
struct DLPackExchange {
  uint32_t major, minor;
  void *others[4];
  int (*view)(PyObject *tensor, nb::dlpack::dltensor *into);
};

struct Torch {
  Torch() {
    for (unsigned i = 0; i < kNumElementTypes; ++i) {
      std::string name = getName(static_cast<ElementType>(i)).str();
      dtypes[i] = nb::getattr(module, name.c_str(), nb::none());
    }
    nb::capsule table;
    if (nb::try_cast(
            nb::getattr(tensorType, "__dlpack_c_exchange_api__", nb::none()),
            table))
      exchange = static_cast<const DLPackExchange *>(table.data());
    if (exchange && (exchange->major != 1 || !exchange->view))
      exchange = nullptr;
    // torch 2.9 lacks the function, and gets our pool with its thread count.
    if (void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD))
      parallelFor =
          reinterpret_cast<ParallelFor>(dlsym(library, "torch_parallel_for"));
  }

  static nb::object intern(const char *name) {
    return nb::steal(PyUnicode_InternFromString(name));
  }

  nb::module_ module = nb::module_::import_("torch");
  /// Inductor's allocator, which takes half the time of `torch.empty`.
  nb::object empty = module.attr("_C").attr("_dynamo").attr("guards").attr(
      "_empty_strided_cpu");
  nb::object countThreads = module.attr("get_num_threads");
  nb::object dtypes[kNumElementTypes];
  nb::object dataPtr = intern("data_ptr"), dtype = intern("dtype"),
             shape = intern("shape"), stride = intern("stride");
  nb::object tensorType = module.attr("Tensor");
  nb::object parameterType = module.attr("nn").attr("Parameter");
  nb::object hasStorage = module.attr("_C").attr("_has_storage");
  nb::object requiresGrad = intern("requires_grad");
  nb::object isCpu = intern("is_cpu"), isNested = intern("is_nested");
  /// The methods that tell whether a tensor's values are not those it stores.
  nb::object isLazy[3] = {intern("is_neg"), intern("is_conj"),
                          intern("_is_zerotensor")};
  const DLPackExchange *exchange = nullptr;
  ParallelFor parallelFor = nullptr;
};

struct Tasks {
  std::atomic<int64_t> next;
  int64_t count;
  scatter_task task;
  void *argument;
};
} // namespace

/// Set by `load_torch`, and never freed, since Python may have ended by then.
static const Torch *torch = nullptr;

static const Torch &getTorch() {
  if (!torch)
    throw nb::value_error("this target is mlir_scatter.torch's own");
  return *torch;
}

static void runOnTorch(void *, int64_t count, scatter_task task,
                       void *argument) {
  // torch splits a range evenly, but tasks differ in length.
  auto takeTasks = [](int64_t, int64_t, void *context) {
    auto &tasks = *static_cast<Tasks *>(context);
    for (int64_t i = tasks.next++; i < tasks.count; i = tasks.next++)
      tasks.task(tasks.argument, i);
  };
  Tasks tasks{0, count, task, argument};
  if (torch->parallelFor(0, count, /*grain=*/1, takeTasks, &tasks) != 0)
    takeTasks(0, count, &tasks);
}

/// The heap maps a large block anew each time, and faulting it in by small
/// pages takes longer than a kernel runs.
static void *askForHugePages(void *data, size_t bytes) {
  constexpr size_t hugePage = size_t{2} << 20;
  void *first = data;
  if (data && bytes >= 16 * hugePage &&
      std::align(hugePage, hugePage, first, bytes))
    madvise(first, bytes & -hugePage, MADV_HUGEPAGE);
  return data;
}

scatter_host python::getTorchHost() {
  scatter_host host = {};
  // Scratch space comes from the heap that tensors do, so no pool sits idle.
  host.allocate = [](void *, int64_t bytes) {
    return askForHugePages(std::malloc(bytes), bytes);
  };
  host.release = [](void *, void *data) { std::free(data); };
  host.threads = nb::cast<int64_t>(getTorch().countThreads());
  if (torch->parallelFor)
    host.parallel_for = runOnTorch;
  return host;
}

/// Unlike `attr(name)()`, it makes no bound method.
static nb::object callMethod(nb::handle object, nb::handle name) {
  PyObject *self = object.ptr();
  PyObject *result = PyObject_VectorcallMethod(name.ptr(), &self, 1, nullptr);
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

static void *getData(nb::handle tensor) {
  return PyLong_AsVoidPtr(callMethod(tensor, torch->dataPtr).ptr());
}

std::pair<nb::object, void *> python::allocateTensor(const ValueType &type,
                                                     const int64_t *shape) {
  auto rank = static_cast<Py_ssize_t>(type.shape.size());
  nb::object sizes = nb::steal(PyTuple_New(rank));
  nb::object strides = nb::steal(PyTuple_New(rank));
  uint64_t stride = 1, bytes = getByteWidth(type.element);
  for (Py_ssize_t d = rank; d-- > 0;) {
    PyTuple_SetItem(sizes.ptr(), d, PyLong_FromLongLong(shape[d]));
    PyTuple_SetItem(strides.ptr(), d, PyLong_FromUnsignedLongLong(stride));
    stride *= std::max<int64_t>(shape[d], 1);
    bytes *= shape[d];
  }
  nb::object tensor = torch->empty(
      sizes, strides, torch->dtypes[static_cast<unsigned>(type.element)]);
  return {tensor, askForHugePages(getData(tensor), bytes)};
}

static std::optional<ElementType> getElementType(nb::handle tensor) {
  nb::object dtype = tensor.attr(getTorch().dtype);
  return findElementType([&](ElementType type) {
    return torch->dtypes[static_cast<unsigned>(type)].is(dtype);
  });
}

static ArrayView readTensor(nb::handle tensor, ElementType element) {
  ArrayView view;
  view.element = element;
  view.writable = true;
  view.data = static_cast<char *>(getData(tensor));
  for (nb::handle size : nb::cast<nb::tuple>(tensor.attr(torch->shape)))
    view.sizes.push_back(nb::cast<int64_t>(size));
  for (nb::handle stride :
       nb::cast<nb::tuple>(callMethod(tensor, torch->stride)))
    view.strides.push_back(nb::cast<int64_t>(stride));
  if (!view.data && !view.isEmpty())
    throw nb::value_error("the tensor's storage has been freed");
  return view;
}

/// A NumPy array over a plain CPU tensor. `Tensor.numpy()` lacks the narrow
/// types, and forbids the tensor's storage to grow ever after.
static nb::object viewTensor(nb::handle tensor) {
  std::optional<ElementType> element = getElementType(tensor);
  if (!element)
    throwUnsupportedType(nb::str(tensor.attr("dtype")).c_str());
  return makeArray(readTensor(tensor, *element), nb::borrow(tensor));
}

static bool isTrue(const nb::object &flag) { return flag.ptr() == Py_True; }

static bool hasPlainType(nb::handle value) {
  nb::handle type = value.type();
  return type.is(getTorch().tensorType) || type.is(torch->parameterType);
}

/// Whether it is a tensor on the CPU that holds its values in its memory: no
/// subclass, wrapper, sparse layout or lazy sign.
static bool isPlain(nb::handle value) {
  return hasPlainType(value) && isTrue(value.attr(torch->isCpu)) &&
         !isTrue(value.attr(torch->isNested)) &&
         isTrue(torch->hasStorage(value)) &&
         llvm::none_of(torch->isLazy, [&](const nb::object &method) {
           return isTrue(callMethod(value, method));
         });
}

/// What `isPlain` and `readTensor` find out, in a fifth of the time.
static std::optional<ArrayView> viewByExchange(nb::handle value) {
  nb::dlpack::dltensor tensor;
  if (torch->exchange->view(value.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  std::optional<ElementType> element = findElementType(
      [&](ElementType type) { return toDLPack(type) == tensor.dtype; });
  if (!element || !tensor.data ||
      tensor.device.device_type != nb::device::cpu::value)
    return std::nullopt;
  bool isComplex =
      tensor.dtype.code == uint8_t(nb::dlpack::dtype_code::Complex);
  if (isTrue(callMethod(value, torch->isLazy[0])) ||
      (isComplex && isTrue(callMethod(value, torch->isLazy[1]))))
    return std::nullopt;
  ArrayView view;
  view.element = *element;
  view.writable = true;
  view.data = static_cast<char *>(tensor.data) + tensor.byte_offset;
  view.sizes.assign(tensor.shape, tensor.shape + tensor.ndim);
  view.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  return view;
}

static bool arePlain(const nb::args &values) {
  auto *tensorType =
      reinterpret_cast<PyTypeObject *>(getTorch().tensorType.ptr());
  for (nb::handle value : values)
    if (PyObject_TypeCheck(value.ptr(), tensorType) && !isPlain(value))
      return false;
  return true;
}

std::optional<ArrayView> python::viewPlainTensor(nb::handle value,
                                                 bool recordsGradients) {
  if (!hasPlainType(value) ||
      (recordsGradients && isTrue(value.attr(torch->requiresGrad))))
    return std::nullopt;
  if (torch->exchange)
    return viewByExchange(value);
  if (!isPlain(value))
    return std::nullopt;
  std::optional<ElementType> element = getElementType(value);
  return element ? std::optional(readTensor(value, *element)) : std::nullopt;
}

void python::bindTorch(nb::module_ &module) {
  module.attr("TORCH_TARGET") = kTorchTarget.data();
  module.def("load_torch", [] {
    if (!torch)
      torch = new Torch;
  });
  module.def("are_plain", arePlain);
  module.def("view_tensor", viewTensor);
}
