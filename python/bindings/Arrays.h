//===- Arrays.h - Python's arrays as kernels see them -----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PYTHON_BINDINGS_ARRAYS_H
#define SCATTER_PYTHON_BINDINGS_ARRAYS_H

#include "Bindings.h"
#include "scatter/JIT/Signature.h"
#include "scatter/Runtime/Boundary.h"

#include <nanobind/ndarray.h>

namespace mlir::scatter::python {

struct ArrayView {
  /// The first element, which with a negative stride is not the lowest.
  char *data = nullptr;
  ElementType element = ElementType::Bool;
  llvm::SmallVector<int64_t, 6> sizes;
  /// In elements.
  llvm::SmallVector<int64_t, 6> strides;
  bool writable = false;

  bool isEmpty() const;
  bool isContiguous() const;
  /// How far below `data` the array reaches, in elements.
  int64_t getLowestOffset() const;
  scatter_rt::Footprint getFootprint() const;
};

/// An array, and the object that keeps it alive.
struct Argument {
  ArrayView view;
  nb::object array;
  /// The caller's NumPy array, if the kernel gets a copy of it.
  nb::object original;

  /// The memory that the caller passed.
  scatter_rt::Footprint getCallersFootprint() const;
};

/// How a target reads and makes arrays that are not in host memory.
struct Device {
  /// Fills in the rest of an argument that has its `array`.
  void (*view)(Argument &argument);
  /// Sees the arguments once their types are checked. It gives scalars a host
  /// address, and copies an input that overlaps a destination.
  void (*bind)(llvm::ArrayRef<ValueType>, llvm::MutableArrayRef<Argument>);
  nb::object (*wrap)(const ArrayView &view, void *allocation);
};

void registerDevice(llvm::StringRef target, Device device);

/// Null for a target that works on host memory.
const Device *lookupDevice(llvm::StringRef target);

[[noreturn]] void throwUnsupportedType(const std::string &name);

/// Nothing for the 4-bit types, which DLPack packs two to a byte.
std::optional<nb::dlpack::dtype> toDLPack(ElementType type);

/// The view in a DLPack capsule or producer, and an object that keeps its
/// memory alive. That is None if there is no view to be had.
std::pair<ArrayView, nb::object> viewDLPack(nb::handle object);

bool isNumPyArray(nb::handle object);

/// Views a NumPy array, or a copy if it is unaligned or in another byte order.
void viewHostArray(nb::object array, Argument &argument);

/// Replaces the argument by a contiguous copy.
void copyHostArray(Argument &argument);

/// Writes a copy back to the caller's array.
void restoreHostArray(const Argument &argument);

/// A NumPy array over the view's memory, which keeps `owner` alive.
nb::object makeArray(const ArrayView &view, nb::object owner);

/// A contiguous NumPy array. It adopts `allocation`, from the runtime, or else
/// holds a copy.
nb::object wrapHostArray(const ArrayView &view, void *allocation);

} // namespace mlir::scatter::python

#endif // SCATTER_PYTHON_BINDINGS_ARRAYS_H
