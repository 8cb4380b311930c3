//===- Call.cpp - One call of a kernel from Python ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Call.h"

#include "Torch.h"
#include "scatter/Runtime/Cuda.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

using namespace mlir::scatter;
using namespace mlir::scatter::python;
using llvm::ArrayRef;
using llvm::Twine;
using Kind = ValueType::Kind;
using Words = llvm::SmallVector<int64_t, 64>;

/// Taking the GIL from a busy thread takes 5 ms.
constexpr std::chrono::milliseconds kSignalPeriod(100);

static void restoreThread(PyThreadState *state) {
  // Python ends a daemon thread here by unwinding it, which would abort the
  // process in the first destructor. Park it instead, as Python 3.14 does.
  auto park = llvm::scope_exit([] {
    for (;;)
      pause();
  });
  PyEval_RestoreThread(state);
  park.release();
}

WithoutGil::~WithoutGil() { restoreThread(state); }

scatter_host WithoutGil::getHost(scatter_host host) {
  host.context = this;
  host.should_stop = [](void *context) -> int32_t {
    auto &self = *static_cast<WithoutGil *>(context);
    auto now = std::chrono::steady_clock::now();
    if (!self.lastCheck)
      self.lastCheck = now;
    if (now - *self.lastCheck < kSignalPeriod)
      return 0;
    self.lastCheck = now;
    restoreThread(self.state);
    int raised = PyErr_CheckSignals();
    self.state = PyEval_SaveThread();
    return raised;
  };
  return host;
}

void WithoutGil::allocateTensors(scatter_host &host, ArrayRef<ValueType> types,
                                 llvm::MutableArrayRef<nb::object> into) {
  resultTypes = types;
  tensors = into;
  host.result = [](void *context, int64_t number, const int64_t *shape) {
    auto &self = *static_cast<WithoutGil *>(context);
    void *data = nullptr;
    restoreThread(self.state);
    try {
      std::tie(self.tensors[number], data) =
          allocateTensor(self.resultTypes[number], shape);
    } catch (nb::python_error &error) {
      error.restore();
    }
    self.state = PyEval_SaveThread();
    return data;
  };
}

/// What a signal handler raised comes before the failure that it caused.
[[noreturn]] static void throwError(PyObject *type, const char *message) {
  // Unlike `PyErr_SetString`, this accepts text that is cut in mid-character.
  if (!PyErr_Occurred())
    PyErr_Format(type, "%s", message);
  throw nb::python_error();
}

void python::throwCallError(int32_t status) {
  PyObject *type = PyExc_ValueError;
  if (status == SCATTER_INDEX_ERROR)
    type = PyExc_IndexError;
  else if (status == SCATTER_ZERO_DIVISION_ERROR)
    type = PyExc_ZeroDivisionError;
  else if (status == SCATTER_MEMORY_ERROR)
    type = PyExc_MemoryError;
  else if (status == SCATTER_GPU_ERROR)
    type = getGpuError().ptr();
  throwError(type, scatter_rt_error_message());
}

void python::throwCompileError(llvm::Error error) {
  CompileError failure(CompileError::Kind::Value, "");
  llvm::handleAllErrors(
      std::move(error), [&](const CompileError &own) { failure = own; },
      [&](const llvm::ErrorInfoBase &other) {
        failure = {CompileError::Kind::Value, other.message()};
      });
  if (PyErr_Occurred())
    throw nb::python_error();
  // In the order of `CompileError::Kind`.
  PyObject *types[] = {PyExc_ValueError,  PyExc_IndexError,
                       PyExc_TypeError,   PyExc_ZeroDivisionError,
                       PyExc_MemoryError, PyExc_RuntimeError};
  nb::handle type = types[static_cast<unsigned>(failure.getKind())];
  auto toText = [](llvm::StringRef bytes) {
    return nb::bytes(bytes.data(), bytes.size())
        .attr("decode")("utf-8", "replace");
  };
  nb::object exception = type(toText(failure.message()));
  const auto &[position, op, detail] = failure.getParts();
  exception.attr("position") = toText(position);
  exception.attr("op") = toText(op);
  exception.attr("detail") = toText(detail);
  PyErr_SetObject(type.ptr(), exception.ptr());
  throw nb::python_error();
}

[[noreturn]] static void throwValueError(const Twine &message) {
  throwError(PyExc_ValueError, message.str().c_str());
}

static std::string formatList(ArrayRef<int64_t> numbers) {
  auto format = [](int64_t number) {
    return number == kDynamic ? "?" : std::to_string(number);
  };
  return "[" + llvm::join(llvm::map_range(numbers, format), ", ") + "]";
}

static std::string describe(const ValueType &type, size_t position) {
  return type.name.empty() ? "argument " + std::to_string(position)
                           : "'" + type.name + "'";
}

static void checkType(const ValueType &type, size_t position,
                      const Argument &argument) {
  const ArrayView &view = argument.view;
  if (view.element != type.element)
    throw nb::type_error(("expected " + describe(type, position) + " of type " +
                          getName(type.element) + ", but got " +
                          getName(view.element))
                             .str()
                             .c_str());
  bool fits = view.sizes.size() == type.shape.size();
  for (size_t d = 0; fits && d < type.shape.size(); ++d)
    fits = type.shape[d] == kDynamic || type.shape[d] == view.sizes[d];
  if (!fits)
    throwValueError("expected " + describe(type, position) + " of shape " +
                    formatList(type.shape) + ", but got " +
                    formatList(view.sizes));
  if (type.written && !view.writable)
    throwValueError("the destination is read-only");
  if (!type.written)
    return;
  scatter_rt::Footprint footprint = argument.getCallersFootprint();
  if (footprint.mayOverlapItself())
    throwValueError(
        "the destination overlaps itself, as a broadcast view does: "
        "it has shape " +
        formatList(view.sizes) + " and strides " +
        formatList({footprint.strides, footprint.rank}) +
        (footprint.unit == footprint.elementBytes ? "" : " in bytes"));
}

static bool hasLayout(const ValueType &type, const ArrayView &view) {
  if (type.strides.empty())
    return view.isContiguous();
  for (size_t d = 0; d < type.strides.size(); ++d)
    if (type.strides[d] != kDynamic && type.strides[d] != view.strides[d] &&
        view.sizes[d] > 1)
      return view.isEmpty();
  return true;
}

bool python::isClobbered(ArrayRef<ValueType> types,
                         ArrayRef<Argument> arguments, size_t position) {
  if (types[position].kind == Kind::Scalar || types[position].written)
    return false;
  for (size_t other = 0; other < types.size(); ++other)
    if (types[other].written &&
        (types[position].noalias || types[other].noalias) &&
        arguments[position].view.getFootprint().mayOverlap(
            arguments[other].view.getFootprint()))
      return true;
  return false;
}

bool python::copyClobberedArguments(const Kernel &kernel,
                                    llvm::MutableArrayRef<Argument> arguments) {
  ArrayRef<ValueType> types = kernel.getSignature().arguments;
  if (arguments.size() != types.size())
    return false;
  bool copied = false;
  for (size_t i = 0; i < types.size(); ++i)
    if (isClobbered(types, arguments, i)) {
      copyHostArray(arguments[i]);
      copied = true;
    }
  return copied;
}

/// Memrefs that share memory see each other's writes. They cannot if one of
/// them is copied, or if the function takes them to be apart.
static void checkSharing(ArrayRef<ValueType> types,
                         ArrayRef<Argument> arguments, size_t written) {
  auto isCopied = [&](size_t i) {
    return arguments[i].original || !hasLayout(types[i], arguments[i].view);
  };
  for (size_t i = 0; i < types.size(); ++i) {
    bool isApart = types[i].noalias || types[written].noalias;
    if (i == written || types[i].kind != Kind::MemRef || types[i].readFirst ||
        (isApart ? !types[i].written : !isCopied(i) && !isCopied(written)))
      continue;
    if (arguments[i].getCallersFootprint().mayOverlap(
            arguments[written].getCallersFootprint()))
      throwValueError(
          describe(types[written], written) + " is written, and overlaps " +
          describe(types[i], i) +
          (isApart ? ", which llvm.noalias rules out"
                   : "; that needs both to be usable in place: in the target's "
                     "memory, aligned, and with the layout of their type"));
  }
}

/// Replaces each argument that the kernel cannot use in place by a copy.
static void prepareArguments(ArrayRef<ValueType> types,
                             llvm::MutableArrayRef<Argument> arguments,
                             const Device *device) {
  if (arguments.size() != types.size())
    throw nb::type_error(("expected " + Twine(types.size()) +
                          " arguments, but got " + Twine(arguments.size()))
                             .str()
                             .c_str());
  for (size_t i = 0; i < types.size(); ++i)
    checkType(types[i], i, arguments[i]);
  for (size_t i = 0; i < types.size(); ++i)
    if (types[i].written)
      checkSharing(types, arguments, i);

  if (device)
    device->bind(types, arguments);

  for (size_t i = 0; i < types.size(); ++i) {
    Argument &argument = arguments[i];
    if (!device && !hasLayout(types[i], argument.view))
      copyHostArray(argument);
    if (!hasLayout(types[i], argument.view))
      throwValueError("expected " + describe(types[i], i) + " with " +
                      (types[i].strides.empty()
                           ? "contiguous elements"
                           : "strides " + formatList(types[i].strides)));
  }
}

static void pack(const ValueType &type, const ArrayView &view, Words &words) {
  int64_t width = getByteWidth(view.element);
  size_t start = words.size();
  words.resize(start + type.getNumWords());
  int64_t *out = &words[start];
  if (type.kind == Kind::Scalar) {
    memcpy(out, view.data, width);
    return;
  }
  int64_t offset =
      type.offset == kDynamic ? view.getLowestOffset() : type.offset;
  out[0] = out[1] = reinterpret_cast<int64_t>(view.data) - offset * width;
  out[2] = offset;
  // NumPy leaves the stride of a dimension of size 1 arbitrary.
  size_t rank = view.sizes.size();
  int64_t identity = 1;
  for (size_t d = rank; d-- > 0; identity *= view.sizes[d]) {
    int64_t declared = type.strides.empty() ? identity : type.strides[d];
    out[3 + d] = view.sizes[d];
    out[3 + rank + d] = declared == kDynamic ? view.strides[d] : declared;
  }
}

static nb::object unpack(const ValueType &type, int64_t *words,
                         const Device *device) {
  ArrayView view;
  view.element = type.element;
  view.writable = true;
  if (type.kind == Kind::Scalar) {
    view.data = reinterpret_cast<char *>(words);
    return wrapHostArray(view, nullptr)[nb::tuple()];
  }
  size_t rank = type.shape.size();
  // NOLINTBEGIN(performance-no-int-to-ptr)
  void *allocation = reinterpret_cast<void *>(std::exchange(words[0], 0));
  view.data = reinterpret_cast<char *>(words[1] +
                                       words[2] * getByteWidth(type.element));
  // NOLINTEND(performance-no-int-to-ptr)
  view.sizes.assign(words + 3, words + 3 + rank);
  view.strides.assign(words + 3 + rank, words + 3 + 2 * rank);
  return device ? device->wrap(view, allocation)
                : wrapHostArray(view, allocation);
}

namespace {
/// The words that a call returns. Frees the arrays that nobody took.
struct Results {
  Results(const Kernel &kernel, bool onHost) {
    for (const ValueType &type : kernel.getSignature().results)
      words.resize(words.size() + type.getNumWords());
    if (onHost)
      buffers = kernel.getBuffers();
  }
  Results(const Results &) = delete;
  Results &operator=(const Results &) = delete;
  ~Results() {
    for (int32_t buffer : buffers)
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      scatter_rt_free(reinterpret_cast<void *>(words[buffer]));
  }

  Words words;
  ArrayRef<int32_t> buffers;
};
} // namespace

nb::object python::call(const Kernel &kernel,
                        llvm::MutableArrayRef<Argument> arguments,
                        const Device *device, bool inTorch) {
  const Signature &signature = kernel.getSignature();
  prepareArguments(signature.arguments, arguments, device);
  Words words;
  for (size_t i = 0; i < arguments.size(); ++i)
    pack(signature.arguments[i], arguments[i].view, words);

  Results results(kernel, /*onHost=*/!device);
  llvm::SmallVector<nb::object, 2> values(signature.results.size());
  scatter_host host = inTorch ? getTorchHost() : scatter_host{};
  int32_t status = [&] {
    WithoutGil unlocked;
    host = unlocked.getHost(host);
    if (inTorch)
      unlocked.allocateTensors(host, signature.results, values);
    // What a device allocates is not the runtime's to give away.
    return device ? scatter_rt_invoke_on(&host, kernel.getEntry(), words.data(),
                                         results.words.data(), nullptr, 0)
                  : kernel.invoke(words.data(), results.words.data(), &host);
  }();
  if (status != SCATTER_OK || PyErr_Occurred())
    throwCallError(status);
  for (size_t i = 0; i < arguments.size(); ++i)
    if (signature.arguments[i].written && !device)
      restoreHostArray(arguments[i]);

  int64_t *next = results.words.data();
  for (auto [type, value] : llvm::zip_equal(signature.results, values)) {
    if (!value)
      value = unpack(type, next, device);
    next += type.getNumWords();
  }
  if (values.size() <= 1)
    return values.empty() ? nb::none() : std::move(values.front());
  nb::list all;
  for (const nb::object &value : values)
    all.append(value);
  return nb::tuple(all);
}
