//===- Shortcuts.cpp - Repeating a drop-in call ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Applying torch's conventions takes longer than a small kernel runs, and
// depends on no element. So a call that came down to one kernel call on its own
// tensors is remembered, for the next with the same types and layouts.

#include "Call.h"
#include "Torch.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir::scatter;
using namespace mlir::scatter::python;

constexpr size_t kMaxShortcuts = 1024;

namespace {
struct KernelCall {
  nb::object kernel, result;
  llvm::SmallVector<ArrayView, 3> views;
};

struct Shortcut {
  /// Null if the call has to go the long way.
  nb::object kernel;
  /// The kernel's arguments. Each starts where the tensor at its position does.
  llvm::SmallVector<std::pair<size_t, ArrayView>, 3> arguments;
  bool writes = false;
};

using Tensors = llvm::SmallVector<std::optional<ArrayView>, 6>;

class Shortcuts {
public:
  /// `countWrite` gets a tensor that is about to be written.
  explicit Shortcuts(nb::callable countWrite)
      : countWrite(std::move(countWrite)) {}

  /// `function(*values)`, which is the same function each time.
  nb::object run(nb::handle function, bool recordsGradients,
                 const nb::tuple &values);

private:
  nb::object repeat(const Shortcut &shortcut, const Tensors &tensors,
                    const nb::tuple &values);

  nb::callable countWrite;
  /// Shared, since another thread may clear them while a kernel runs.
  llvm::StringMap<std::shared_ptr<const Shortcut>> known;
};
} // namespace

static thread_local std::vector<KernelCall> *observed = nullptr;

void python::noteKernelCall(nb::handle kernel,
                            llvm::ArrayRef<Argument> arguments,
                            nb::handle result) {
  if (!observed)
    return;
  observed->push_back({nb::borrow(kernel), nb::borrow(result), {}});
  for (const Argument &argument : arguments)
    observed->back().views.push_back(argument.view);
}

/// All about a call but the elements of its tensors. Fails unless the other
/// values are integers, text, or tuples of these.
static bool describe(const nb::tuple &values, bool recordsGradients,
                     llvm::SmallVectorImpl<int64_t> &key, Tensors &tensors,
                     bool isNested = false) {
  for (nb::handle value : values) {
    std::optional<ArrayView> &view = tensors.emplace_back();
    if (PyTuple_CheckExact(value.ptr()) && !isNested) {
      key.append({-4, static_cast<int64_t>(nb::len(value))});
      if (!describe(nb::borrow<nb::tuple>(value), recordsGradients, key,
                    tensors, /*isNested=*/true))
        return false;
    } else if (int64_t number = 0;
               (PyLong_CheckExact(value.ptr()) || PyBool_Check(value.ptr())) &&
               nb::try_cast(value, number)) {
      key.append({PyBool_Check(value.ptr()) ? -1 : -2, number});
    } else if (const char *text = nullptr;
               PyUnicode_CheckExact(value.ptr()) && nb::try_cast(value, text)) {
      key.append({-3, static_cast<int64_t>(nb::len(value))});
      key.append(text, text + strlen(text));
    } else {
      view = viewPlainTensor(value, recordsGradients);
      if (!view)
        return false;
      key.append({static_cast<int64_t>(view->element),
                  static_cast<int64_t>(view->sizes.size())});
      key.append(view->sizes);
      key.append(view->strides);
    }
  }
  return true;
}

static Shortcut learn(llvm::ArrayRef<KernelCall> calls, const Tensors &tensors,
                      const nb::tuple &values, nb::handle result) {
  if (calls.size() != 1)
    return {};
  const KernelCall &only = calls.front();
  Shortcut shortcut = {only.kernel, {}, only.result.is_none()};
  if (!result.is(shortcut.writes ? nb::object(values[0]) : only.result))
    return {};
  for (const ArrayView &view : only.views) {
    auto startsThere = [&](const std::optional<ArrayView> &tensor) {
      return tensor && tensor->data == view.data;
    };
    if (view.isEmpty() || llvm::count_if(tensors, startsThere) != 1)
      return {};
    shortcut.arguments.emplace_back(
        llvm::find_if(tensors, startsThere) - tensors.begin(), view);
  }
  return shortcut;
}

/// Null if an array would have to be copied.
nb::object Shortcuts::repeat(const Shortcut &shortcut, const Tensors &tensors,
                             const nb::tuple &values) {
  const auto &kernel = nb::cast<const Kernel &>(shortcut.kernel);
  llvm::SmallVector<Argument, 4> arguments;
  for (const auto &[position, view] : shortcut.arguments) {
    const std::optional<ArrayView> &tensor = tensors[position];
    if (!tensor ||
        reinterpret_cast<uintptr_t>(tensor->data) % getByteWidth(view.element))
      return {};
    arguments.push_back({view, {}, {}});
    arguments.back().view.data = tensor->data;
  }
  if (!shortcut.writes)
    return call(kernel, arguments, nullptr, /*inTorch=*/true);
  for (size_t i = 0; i < arguments.size(); ++i)
    if (isClobbered(kernel.getSignature().arguments, arguments, i))
      return {};
  countWrite(values[0]);
  call(kernel, arguments, nullptr, /*inTorch=*/true);
  return values[0];
}

nb::object Shortcuts::run(nb::handle function, bool recordsGradients,
                          const nb::tuple &values) {
  llvm::SmallVector<int64_t, 32> words;
  Tensors tensors;
  if (observed || !describe(values, recordsGradients, words, tensors))
    return function(*values);
  llvm::StringRef key(reinterpret_cast<const char *>(words.data()),
                      words.size_in_bytes());
  if (std::shared_ptr<const Shortcut> shortcut = known.lookup(key)) {
    nb::object result =
        shortcut->kernel ? repeat(*shortcut, tensors, values) : nb::object();
    return result ? result : function(*values);
  }

  std::vector<KernelCall> calls;
  llvm::SaveAndRestore observing(observed, &calls);
  nb::object result = function(*values);
  if (known.size() >= kMaxShortcuts)
    known.clear();
  known[key] =
      std::make_shared<Shortcut>(learn(calls, tensors, values, result));
  return result;
}

void python::bindShortcuts(nb::module_ &module) {
  nb::class_<Shortcuts>(module, "Shortcuts")
      .def(nb::init<nb::callable>())
      .def("run", &Shortcuts::run);
}
