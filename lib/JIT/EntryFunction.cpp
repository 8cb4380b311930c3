//===- EntryFunction.cpp - The function that the host calls ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "EntryFunction.h"

#include "Deferred.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/ScatterDialect.h"

using namespace mlir;
using namespace mlir::scatter;
using bufferization::BufferizationDialect;

static FailureOr<func::FuncOp> findEntry(ModuleOp module, StringRef name) {
  auto entry = module.lookupSymbol<func::FuncOp>(name.empty() ? "main" : name);
  if (entry && !entry.isExternal())
    return entry;
  if (!name.empty())
    return emitError(UnknownLoc::get(module.getContext()))
           << "the module defines no function named '" << name << "'";

  auto candidates = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function.isPublic() && !function.isExternal();
      });
  if (candidates.size() == 1)
    return candidates.front();
  return emitError(UnknownLoc::get(module.getContext()))
         << "expected a function named 'main' or one public function, but got "
         << candidates.size() << " public functions; name the entry";
}

static std::optional<ElementType> getElementType(Type type) {
  Builder b(type.getContext());
  if (type.isIndex())
    return ElementType::Int64;
  if (type.isSignedInteger())
    type = b.getIntegerType(type.getIntOrFloatBitWidth());
  std::string name;
  llvm::raw_string_ostream(name) << type;
  return findElementType(
      [&](ElementType element) { return getMLIRName(element) == name; });
}

static std::optional<ValueType> getValueType(Type type) {
  ValueType result;
  if (isa<RankedTensorType, MemRefType>(type)) {
    auto shaped = cast<ShapedType>(type);
    result.kind = ValueType::Kind::Tensor;
    result.shape = shaped.getShape().vec();
    if (auto tensor = dyn_cast<RankedTensorType>(type);
        tensor && tensor.getEncoding())
      return std::nullopt;
    if (auto buffer = dyn_cast<MemRefType>(type)) {
      result.kind = ValueType::Kind::MemRef;
      SmallVector<int64_t> strides;
      if (buffer.getMemorySpace() ||
          failed(buffer.getStridesAndOffset(strides, result.offset)))
        return std::nullopt;
      if (!buffer.getLayout().isIdentity())
        result.strides.assign(strides.begin(), strides.end());
    }
    type = shaped.getElementType();
  }
  std::optional<ElementType> element = getElementType(type);
  if (!element)
    return std::nullopt;
  result.element = *element;
  return result;
}

/// The uses of `buffer` and of its views.
static SmallVector<OpOperand *> getUsesOfViews(Value buffer) {
  SetVector<Value> views;
  views.insert(buffer);
  SmallVector<OpOperand *> uses;
  for (size_t next = 0; next < views.size(); ++next)
    for (OpOperand &use : views[next].getUses()) {
      uses.push_back(&use);
      for (Value result : use.getOwner()->getResults())
        if (isa<BaseMemRefType>(result.getType()))
          views.insert(result);
    }
  return uses;
}

/// Assumes the worst of an op that it cannot read, or that lets a buffer go.
static bool mayWrite(OpOperand *use) {
  Operation *user = use->getOwner();
  if (auto toTensor = dyn_cast<bufferization::ToTensorOp>(user))
    return toTensor.getWritable();
  if (isa<memref::StoreOp>(user))
    return true;
  if (isa<func::ReturnOp>(user))
    return false;
  auto effects = dyn_cast<MemoryEffectOpInterface>(user);
  return !effects || user->hasTrait<OpTrait::IsTerminator>() ||
         effects.getEffectOnValue<MemoryEffects::Write>(use->get());
}

/// Says which memref arguments are written, and which are only read before
/// that. An op of this dialect reads its inputs before it writes.
static void findAccesses(func::FuncOp entry, MutableArrayRef<ValueType> types) {
  SmallVector<SmallVector<OpOperand *>> uses(types.size());
  Block &body = entry.front();
  Operation *firstWrite = body.getTerminator();
  for (auto [type, argument, found] :
       llvm::zip_equal(types, body.getArguments(), uses)) {
    if (type.kind != ValueType::Kind::MemRef)
      continue;
    found = getUsesOfViews(argument);
    for (OpOperand *use : llvm::make_filter_range(found, mayWrite)) {
      type.written = true;
      Operation *writer = body.findAncestorOpInBlock(*use->getOwner());
      if (writer && writer->isBeforeInBlock(firstWrite))
        firstWrite = writer;
    }
  }
  auto comesFirst = [&](OpOperand *use) {
    Operation *user = use->getOwner();
    Operation *reader = body.findAncestorOpInBlock(*user);
    if (reader == firstWrite)
      return isa_and_present<ScatterDialect>(firstWrite->getDialect());
    return isa<memref::DimOp>(user) ||
           (reader && reader->isBeforeInBlock(firstWrite) &&
            !isa<bufferization::ToTensorOp,
                 memref::ExtractAlignedPointerAsIndexOp>(user));
  };
  for (auto [type, found] : llvm::zip_equal(types, uses))
    type.readFirst = !type.written && llvm::all_of(found, comesFirst);
}

static LogicalResult readTypes(func::FuncOp entry, StringRef role,
                               TypeRange types, ArrayAttr attributes,
                               std::vector<ValueType> &values) {
  for (auto [position, type] : llvm::enumerate(types)) {
    std::optional<ValueType> value = getValueType(type);
    if (!value)
      return entry.emitError()
             << DiagnosticKind::Type << role << " " << position << " is "
             << type
             << ", which has no array type; expected a number, or a ranked "
                "tensor or strided memref of numbers";
    if (value->shape.size() > kMaxRank)
      return entry.emitError()
             << "expected a rank of at most " << kMaxRank << ", but " << role
             << " " << position << " has rank " << value->shape.size();
    if (attributes) {
      auto dictionary = cast<DictionaryAttr>(attributes[position]);
      if (auto name = dictionary.getAs<StringAttr>("onnx.name"))
        value->name =
            llvm::json::isUTF8(name) ? name.str() : llvm::json::fixUTF8(name);
    }
    values.push_back(std::move(*value));
  }
  return success();
}

static void prepareTensor(func::FuncOp entry, unsigned position,
                          ArrayRef<int64_t> strides, ValueType &type) {
  MLIRContext *context = entry.getContext();
  entry.setArgAttr(position, BufferizationDialect::kWritableAttrName,
                   BoolAttr::get(context, false));
  entry.removeArgAttr(position, BufferizationDialect::kBufferLayoutAttrName);
  type.noalias = true;
  if (strides.empty())
    return;
  type.strides = strides.vec();
  type.offset = ShapedType::kDynamic;
  entry.setArgAttr(position, BufferizationDialect::kBufferLayoutAttrName,
                   StridedLayoutAttr::get(context, type.offset, strides));
}

FailureOr<Signature> scatter::prepareEntry(ModuleOp module,
                                           const CompileOptions &options) {
  FailureOr<func::FuncOp> found = findEntry(module, options.entry);
  if (failed(found))
    return failure();
  func::FuncOp entry = *found;
  for (auto function : module.getOps<func::FuncOp>())
    function.setPrivate();
  entry.setPublic();

  Signature signature;
  signature.name = llvm::json::fixUTF8(entry.getName());
  if (failed(readTypes(entry, "argument", entry.getArgumentTypes(),
                       entry.getArgAttrsAttr(), signature.arguments)) ||
      failed(readTypes(entry, "result", entry.getResultTypes(),
                       entry.getResAttrsAttr(), signature.results)))
    return failure();

  // The arguments of a deferred schedule have passed their checks already.
  if (options.target != kDeferredTarget)
    findAccesses(entry, signature.arguments);
  module.getContext()->loadDialect<BufferizationDialect>();
  for (auto [position, type] : llvm::enumerate(signature.arguments)) {
    if (type.kind == ValueType::Kind::Tensor) {
      ArrayRef<int64_t> strides;
      if (position < options.layouts.size() &&
          options.layouts[position].size() == type.shape.size())
        strides = options.layouts[position];
      prepareTensor(entry, position, strides, type);
    } else if (type.kind == ValueType::Kind::MemRef) {
      type.noalias = static_cast<bool>(
          entry.getArgAttr(position, LLVM::LLVMDialect::getNoAliasAttrName()));
    }
  }
  return signature;
}
