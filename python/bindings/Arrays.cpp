//===- Arrays.cpp - Python's arrays as kernels see them -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Arrays.h"

#include "scatter/Runtime/Runtime.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

using namespace mlir::scatter;
using namespace mlir::scatter::python;

//===----------------------------------------------------------------------===//
// Layouts
//===----------------------------------------------------------------------===//

bool ArrayView::isEmpty() const { return llvm::is_contained(sizes, 0); }

bool ArrayView::isContiguous() const {
  int64_t expected = 1;
  for (size_t d = sizes.size(); d-- > 0; expected *= sizes[d])
    if (sizes[d] != 1 && strides[d] != expected)
      return isEmpty();
  return true;
}

int64_t ArrayView::getLowestOffset() const {
  int64_t offset = 0;
  for (size_t d = 0; d < sizes.size(); ++d)
    if (strides[d] < 0)
      offset -= strides[d] * (sizes[d] - 1);
  return isEmpty() ? 0 : offset;
}

scatter_rt::Footprint ArrayView::getFootprint() const {
  int64_t width = getByteWidth(element);
  return {reinterpret_cast<uintptr_t>(data),
          width,
          sizes.size(),
          sizes.data(),
          strides.data(),
          width};
}

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

static llvm::StringMap<Device> &getDevices() {
  static auto *devices = new llvm::StringMap<Device>;
  return *devices;
}

void python::registerDevice(llvm::StringRef target, Device device) {
  getDevices()[target] = device;
}

const Device *python::lookupDevice(llvm::StringRef target) {
  auto found = getDevices().find(target);
  return found == getDevices().end() ? nullptr : &found->second;
}

//===----------------------------------------------------------------------===//
// NumPy
//===----------------------------------------------------------------------===//

static PyArrayObject *asArray(nb::handle object) {
  return reinterpret_cast<PyArrayObject *>(object.ptr());
}

scatter_rt::Footprint Argument::getCallersFootprint() const {
  if (!original)
    return view.getFootprint();
  PyArrayObject *host = asArray(original);
  return {reinterpret_cast<uintptr_t>(PyArray_DATA(host)),
          PyArray_ITEMSIZE(host),
          static_cast<size_t>(PyArray_NDIM(host)),
          PyArray_DIMS(host),
          PyArray_STRIDES(host),
          /*unit=*/1};
}

static nb::object check(PyObject *object) {
  if (!object)
    throw nb::python_error();
  return nb::steal(object);
}

static bool isFromMlDtypes(ElementType type) {
  return type == ElementType::BFloat16 || type > ElementType::Complex128;
}

void python::throwUnsupportedType(const std::string &name) {
  throw nb::type_error(
      ("arrays of type " + name +
       " are not supported; expected bool, an integer type, float16, bfloat16, "
       "float32, float64, complex64, complex128, or a float8 or 4-bit type "
       "that MLIR has")
          .c_str());
}

/// A borrowed reference. `ml_dtypes` is imported only once it is needed.
static PyArray_Descr *getDescriptor(ElementType type) {
  static PyArray_Descr *descriptors[kNumElementTypes] = {};
  PyArray_Descr *&descriptor = descriptors[static_cast<unsigned>(type)];
  if (!descriptor) {
    if (isFromMlDtypes(type))
      nb::module_::import_("ml_dtypes");
    if (!PyArray_DescrConverter(nb::str(getName(type).str().c_str()).ptr(),
                                &descriptor))
      throw nb::python_error();
  }
  return descriptor;
}

static ElementType getElementType(PyArrayObject *array) {
  int number = PyArray_TYPE(array);
  auto sized = [&](ElementType first, int64_t firstBytes) {
    return static_cast<ElementType>(
        static_cast<unsigned>(first) +
        llvm::Log2_64(PyArray_ITEMSIZE(array) / firstBytes));
  };
  if (PyTypeNum_ISSIGNED(number))
    return sized(ElementType::Int8, 1);
  if (PyTypeNum_ISUNSIGNED(number))
    return sized(ElementType::UInt8, 1);
  if (number == NPY_FLOAT || number == NPY_DOUBLE)
    return sized(ElementType::Float32, 4);
  if (number == NPY_CFLOAT || number == NPY_CDOUBLE)
    return sized(ElementType::Complex64, 8);
  if (number == NPY_HALF)
    return ElementType::Float16;
  if (number == NPY_BOOL)
    return ElementType::Bool;
  if (PyTypeNum_ISUSERDEF(number))
    if (auto found = findElementType([&](ElementType type) {
          return isFromMlDtypes(type) &&
                 getDescriptor(type)->type_num == number;
        }))
      return *found;
  nb::handle dtype(reinterpret_cast<PyObject *>(PyArray_DESCR(array)));
  throwUnsupportedType(nb::str(dtype).c_str());
}

/// Fails if the elements cannot be read in place.
static bool readLayout(PyArrayObject *array, ArrayView &view) {
  int rank = PyArray_NDIM(array);
  int64_t width = PyArray_ITEMSIZE(array);
  view.data = PyArray_BYTES(array);
  view.sizes.assign(PyArray_DIMS(array), PyArray_DIMS(array) + rank);
  view.strides.resize(rank);
  for (int d = 0; d < rank; ++d) {
    int64_t stride = PyArray_STRIDE(array, d);
    if (stride % width != 0 && view.sizes[d] > 1)
      return false;
    view.strides[d] = stride / width;
  }
  return PyArray_ISALIGNED(array) && PyArray_ISNOTSWAPPED(array);
}

static nb::object copyArray(nb::handle array, ElementType type) {
  PyArray_Descr *descriptor = getDescriptor(type);
  Py_IncRef(reinterpret_cast<PyObject *>(descriptor));
  return check(PyArray_FromArray(asArray(array), descriptor,
                                 NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY |
                                     NPY_ARRAY_ENSUREARRAY));
}

bool python::isNumPyArray(nb::handle object) {
  return PyArray_Check(object.ptr());
}

void python::viewHostArray(nb::object array, Argument &argument) {
  argument.view.element = getElementType(asArray(array));
  argument.view.writable = PyArray_ISWRITEABLE(asArray(array));
  argument.array = std::move(array);
  if (!readLayout(asArray(argument.array), argument.view))
    copyHostArray(argument);
}

void python::copyHostArray(Argument &argument) {
  if (!argument.original)
    argument.original = argument.array;
  argument.array = copyArray(argument.array, argument.view.element);
  readLayout(asArray(argument.array), argument.view);
}

void python::restoreHostArray(const Argument &argument) {
  if (argument.original &&
      PyArray_CopyInto(asArray(argument.original), asArray(argument.array)) < 0)
    throw nb::python_error();
}

nb::object python::makeArray(const ArrayView &view, nb::object owner) {
  llvm::SmallVector<npy_intp, 6> strides;
  for (int64_t stride : view.strides)
    strides.push_back(stride * getByteWidth(view.element));
  PyArray_Descr *descriptor = getDescriptor(view.element);
  Py_IncRef(reinterpret_cast<PyObject *>(descriptor));
  nb::object array = check(PyArray_NewFromDescr(
      &PyArray_Type, descriptor, static_cast<int>(view.sizes.size()),
      view.sizes.data(), view.isEmpty() ? nullptr : strides.data(), view.data,
      view.writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (owner && PyArray_SetBaseObject(asArray(array), owner.release().ptr()) < 0)
    throw nb::python_error();
  return array;
}

nb::object python::wrapHostArray(const ArrayView &view, void *allocation) {
  nb::object owner;
  if (allocation)
    owner = check(PyCapsule_New(allocation, nullptr, [](PyObject *capsule) {
      scatter_rt_free(PyCapsule_GetPointer(capsule, nullptr));
    }));
  nb::object array = makeArray(view, std::move(owner));
  if (allocation && view.isContiguous())
    return array;
  return copyArray(array, view.element);
}

//===----------------------------------------------------------------------===//
// DLPack
//===----------------------------------------------------------------------===//

std::optional<nb::dlpack::dtype> python::toDLPack(ElementType type) {
  using Code = nb::dlpack::dtype_code;
  if (type > ElementType::Float8E8M0FNU)
    return std::nullopt;
  auto code = static_cast<uint8_t>(
      type == ElementType::Bool         ? Code::Bool
      : type <= ElementType::Int64      ? Code::Int
      : type <= ElementType::UInt64     ? Code::UInt
      : type == ElementType::BFloat16   ? Code::Bfloat
      : type <= ElementType::Float64    ? Code::Float
      : type <= ElementType::Complex128 ? Code::Complex
                                        : Code::Float8_E3M4);
  // The float8 types are in DLPack's order.
  if (type > ElementType::Float8E3M4)
    code += static_cast<int>(type) - static_cast<int>(ElementType::Float8E3M4);
  return nb::dlpack::dtype{code, static_cast<uint8_t>(8 * getByteWidth(type)),
                           /*lanes=*/1};
}

std::pair<ArrayView, nb::object> python::viewDLPack(nb::handle object) {
  using Tensor = nb::ndarray<nb::ro>;
  ArrayView view;
  nb::ndarray<> writable;
  view.writable = nb::try_cast(object, writable, /*convert=*/false);
  auto tensor = std::make_unique<Tensor>(writable);
  if (!view.writable && !nb::try_cast(object, *tensor, /*convert=*/false))
    return {view, nb::none()};
  nb::dlpack::dtype dtype = tensor->dtype();
  std::optional<ElementType> element = findElementType(
      [&](ElementType type) { return toDLPack(type) == dtype; });
  if (!element)
    throwUnsupportedType(llvm::formatv("(DLPack code {0}, {1} bits, {2} lanes)",
                                       int{dtype.code}, int{dtype.bits},
                                       dtype.lanes));
  view.element = *element;
  view.data = static_cast<char *>(const_cast<void *>(tensor->data()));
  view.sizes.assign(tensor->shape_ptr(), tensor->shape_ptr() + tensor->ndim());
  view.strides.assign(tensor->stride_ptr(),
                      tensor->stride_ptr() + tensor->ndim());
  return {view, nb::capsule(tensor.release(), [](void *owned) noexcept {
            delete static_cast<Tensor *>(owned);
          })};
}

/// NumPy's `from_dlpack` knows neither bf16 nor float8. The caller has checked
/// that the array is in host memory.
static nb::object importDLPack(nb::handle object) {
  auto [view, owner] = viewDLPack(object);
  return owner.is_none() ? owner : makeArray(view, owner);
}

void python::bindArrays(nb::module_ &module) {
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
  module.def("import_dlpack", importDLPack);
}
