//===- ScatterDialect.cpp - The scatter dialect and its enums -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/ScatterDialect.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "scatter/IR/DiagnosticKind.h"
#include "scatter/IR/ElementTypes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

#include "scatter/IR/ScatterDialect.cpp.inc"
#include "scatter/IR/ScatterEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "scatter/IR/ScatterAttrs.cpp.inc"

namespace {
struct ScatterInliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

/// Raise the version with each change to an op's operands or attributes, and
/// bring older files up to date in `upgradeFromVersion`.
struct ScatterBytecode : BytecodeDialectInterface {
  ScatterBytecode(Dialect *dialect) : BytecodeDialectInterface(dialect) {}
  static constexpr uint64_t kVersion = 1;

  struct Version : DialectVersion {
    uint64_t number = 0;
  };

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(kVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    auto version = std::make_unique<Version>();
    if (failed(reader.readVarInt(version->number)))
      return nullptr;
    if (version->number <= kVersion)
      return version;
    reader.emitError()
        << "the file has version " << version->number
        << " of the scatter dialect, but this build reads versions up to "
        << kVersion;
    return nullptr;
  }
};
} // namespace

void ScatterDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "scatter/IR/ScatterAttrs.cpp.inc"
      >();
  registerNamedOps();
  registerKernelOps();
  registerViewOps();
  addInterfaces<ScatterBytecode, ScatterInliner>();
}

Operation *ScatterDialect::materializeConstant(OpBuilder &builder,
                                               Attribute value, Type type,
                                               Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

void scatter::appendTensorTypes(ValueRange values,
                                SmallVectorImpl<Type> &types) {
  llvm::append_range(types, llvm::make_filter_range(values.getTypes(),
                                                    llvm::IsaPred<TensorType>));
}

LogicalResult scatter::verifyTensorsOrMemRefs(Operation *op) {
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>))
    return op->emitOpError("expected all tensors or all memrefs, but got both");
  return success();
}

LogicalResult scatter::verifyReductionType(Operation *op, Reduction reduction,
                                           Type elementType) {
  using R = Reduction;
  if (reduction != R::None &&
      (isNarrowType(elementType) || getQuantizedStorage(elementType)))
    return op->emitOpError()
           << DiagnosticKind::Type << "reduction '"
           << stringifyReduction(reduction)
           << "' is not defined for element type " << elementType
           << ", which can only be overwritten and gathered";
  bool undefined =
      elementType.isInteger(1)
          ? llvm::is_contained({R::Sub, R::Div, R::Mean}, reduction)
          : isa<ComplexType>(elementType) &&
                llvm::is_contained({R::Div, R::Min, R::Max, R::Mean},
                                   reduction);
  if (undefined)
    return op->emitOpError()
           << DiagnosticKind::Type << "reduction '"
           << stringifyReduction(reduction)
           << "' is not defined for element type " << elementType;
  return success();
}
