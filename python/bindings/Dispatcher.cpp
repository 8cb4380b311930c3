//===- Dispatcher.cpp - Finding the kernel for some arrays ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Call.h"
#include "Torch.h"

#include "llvm/ADT/SmallString.h"

#include <nanobind/stl/vector.h>

using namespace mlir::scatter;
using namespace mlir::scatter::python;

/// What a kernel may assume of a stride: 0, 1, or nothing.
static int64_t classifyStride(const ArrayView &view, size_t d) {
  bool isSpecial = view.strides[d] == 0 || view.strides[d] == 1;
  return isSpecial && view.sizes[d] > 1 ? view.strides[d] : kDynamic;
}

namespace {
/// Keeps a kernel for each target, options, and class of arguments. A class is
/// an element type, a rank and a layout, but no size.
class Dispatcher {
public:
  Dispatcher(nb::callable convert, std::vector<size_t> staticLast)
      : convert(std::move(convert)), staticLast(std::move(staticLast)) {}

  /// On a miss, `build(target, options, classes)` makes the kernel. It is not a
  /// member, since its owner also owns the dispatcher.
  nb::object dispatch(const nb::callable &build, nb::str target,
                      nb::handle options, const nb::tuple &arrays) {
    bool inTorch = kTorchTarget == target.c_str();
    if (inTorch)
      target = nb::str("cpu");
    const Device *device = lookupDevice(target.c_str());
    llvm::SmallVector<Argument, 4> arguments(arrays.size());
    for (size_t i = 0; i < arguments.size(); ++i)
      view(arrays[i], device, arguments[i]);
    nb::object kernel = find(build, target, options, arguments);
    // A copy may be of another class than the array that it stands for.
    if (!device &&
        copyClobberedArguments(nb::cast<const Kernel &>(kernel), arguments))
      kernel = find(build, target, options, arguments);
    nb::object result =
        call(nb::cast<const Kernel &>(kernel), arguments, device, inTorch);
    if (inTorch)
      noteKernelCall(kernel, arguments, result);
    return result;
  }

  void clear() { kernels.clear(); }

private:
  nb::object find(const nb::callable &build, const nb::str &target,
                  nb::handle options, llvm::ArrayRef<Argument> arguments) {
    llvm::SmallString<128> classes;
    for (size_t i = 0; i < arguments.size(); ++i)
      appendClass(i, arguments[i].view, classes);
    nb::tuple key = nb::make_tuple(target, options,
                                   nb::bytes(classes.data(), classes.size()));
    nb::object kernel =
        nb::borrow(PyDict_GetItemWithError(kernels.ptr(), key.ptr()));
    if (!kernel) {
      if (PyErr_Occurred())
        throw nb::python_error();
      kernels[key] = kernel = build(target, options, describe(arguments));
    }
    return kernel;
  }

  void view(nb::handle array, const Device *device, Argument &argument) const {
    if (device) {
      argument.array = nb::borrow(array);
      device->view(argument);
      return;
    }
    nb::object host = isNumPyArray(array) ? nb::borrow(array) : convert(array);
    if (!isNumPyArray(host))
      throw nb::type_error("expected an array");
    viewHostArray(std::move(host), argument);
  }

  bool hasStaticLast(size_t position, const ArrayView &view) const {
    return !view.sizes.empty() && llvm::is_contained(staticLast, position);
  }

  void appendClass(size_t position, const ArrayView &view,
                   llvm::SmallVectorImpl<char> &out) const {
    bool contiguous = view.isContiguous();
    out.append({static_cast<char>(view.element),
                static_cast<char>(view.sizes.size()),
                static_cast<char>(contiguous)});
    for (size_t d = 0; !contiguous && d < view.sizes.size(); ++d) {
      int64_t stride = classifyStride(view, d);
      out.push_back(stride == kDynamic ? '?' : static_cast<char>(stride));
    }
    if (hasStaticLast(position, view)) {
      const auto *last = reinterpret_cast<const char *>(&view.sizes.back());
      out.append(last, last + sizeof(int64_t));
    }
  }

  /// For each argument: its type's name, its shape, and its strides if any.
  nb::list describe(llvm::ArrayRef<Argument> arguments) const {
    nb::list classes;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const ArrayView &view = arguments[i].view;
      nb::list shape, strides;
      for (size_t d = 0; d < view.sizes.size(); ++d) {
        bool isStatic = d + 1 == view.sizes.size() && hasStaticLast(i, view);
        shape.append(isStatic ? view.sizes[d] : kDynamic);
        strides.append(classifyStride(view, d));
      }
      classes.append(
          nb::make_tuple(getName(view.element).data(), shape,
                         view.isContiguous() ? nb::list() : strides));
    }
    return classes;
  }

  nb::callable convert;
  /// The arguments whose last size is part of their class.
  std::vector<size_t> staticLast;
  nb::dict kernels;
};
} // namespace

void python::bindDispatcher(nb::module_ &module) {
  nb::class_<Dispatcher>(module, "Dispatcher")
      .def(nb::init<nb::callable, std::vector<size_t>>())
      .def("dispatch", &Dispatcher::dispatch, nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg())
      .def("clear", &Dispatcher::clear);
}
