//===- Converter.cpp - Replace one foreign op, or say why not -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Converter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "scatter/IR/ElementTypes.h"
#include "llvm/Support/Threading.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

/// Verifies `op`, with the verifier's complaint as the reason to refuse.
static LogicalResult verifyQuietly(Converter &b, Operation *op) {
  // Handlers belong to the context, which other threads report to as well.
  uint64_t thread = llvm::get_threadid();
  ScopedDiagnosticHandler handler(b.getContext(), [&](Diagnostic &diagnostic) {
    if (llvm::get_threadid() != thread)
      return failure();
    b.reason = diagnostic.str();
    return success();
  });
  WalkResult result = op->walk<WalkOrder::PreOrder>([](Operation *inner) {
    return WalkResult(inner->getName().verifyInvariants(inner));
  });
  return failure(result.wasInterrupted());
}

std::optional<std::string>
foreign::tryReplace(Operation *op,
                    function_ref<Replacements(Converter &)> convert) {
  Operation *previous = op->getPrevNode();
  Converter b(op);
  Replacements values = convert(b);
  if (succeeded(values) && values->size() != op->getNumResults())
    values = b.refuse("expected " + Twine(values->size()) + " results");
  if (succeeded(values))
    for (auto [value, type] : llvm::zip_equal(*values, op->getResultTypes()))
      if (value.getType() != type)
        value = tensor::CastOp::create(b, type, value);

  SmallVector<Operation *> built;
  for (Operation *next = op->getPrevNode(); next != previous;
       next = next->getPrevNode())
    built.push_back(next);
  if (failed(values) || llvm::any_of(llvm::reverse(built), [&](Operation *one) {
        return failed(verifyQuietly(b, one));
      })) {
    for (Operation *one : built)
      one->erase();
    return b.reason;
  }

  op->replaceAllUsesWith(*values);
  op->erase();
  return std::nullopt;
}

LogicalResult
foreign::replaceOrRemark(Operation *op,
                         function_ref<Replacements(Converter &)> convert) {
  std::optional<std::string> reason = tryReplace(op, convert);
  if (reason)
    emitRemark(op->getLoc())
        << "'" << op->getName() << "' is not converted: " << *reason;
  return failure(reason.has_value());
}

SmallVector<Operation *>
foreign::findOps(Operation *root, function_ref<bool(StringRef)> isSelected) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (op != root && isSelected(op->getName().getStringRef()))
      ops.push_back(op);
  });
  return ops;
}

std::optional<int64_t> foreign::getInteger(Attribute attribute) {
  auto integer = dyn_cast_or_null<IntegerAttr>(attribute);
  if (!integer)
    return std::nullopt;
  if (integer.getType().isInteger(1))
    return integer.getValue().getBoolValue();
  return integer.getValue().trySExtValue();
}

Value foreign::buildConstant(Converter &b, Attribute value, TensorType type) {
  auto elements = dyn_cast_if_present<ElementsAttr>(value);
  Type element = type.getElementType();
  if (!elements ||
      getSignless(elements.getElementType()) != getSignless(element) ||
      failed(verifyCompatibleShape(elements.getShapedType(), type)))
    return nullptr;
  ShapedType exact = elements.getShapedType().clone(element);
  if (auto dense = dyn_cast<DenseElementsAttr>(value)) {
    elements = dense.bitcast(element);
  } else if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    elements = DenseResourceElementsAttr::get(exact, resource.getRawHandle());
    // The optimizer reads only dense constants.
    ArrayRef<char> bytes = resource.getData();
    if (element.isInteger() && element.getIntOrFloatBitWidth() % 8 == 0 &&
        static_cast<int64_t>(bytes.size()) ==
            exact.getNumElements() * element.getIntOrFloatBitWidth() / 8)
      elements = DenseElementsAttr::getFromRawBuffer(exact, bytes);
  } else if (elements.getElementType() != element) {
    return nullptr;
  }
  return castTo(b, b.getLoc(), arith::ConstantOp::create(b, elements), type);
}

Value foreign::buildDynamicBroadcast(Converter &b, Value source,
                                     ArrayRef<OpFoldResult> sizes,
                                     ArrayRef<int64_t> dims) {
  auto type = cast<RankedTensorType>(source.getType());
  SmallVector<Value> own = b.dims(source);
  Val isSame = b.boolean(true);
  bool mayStretch = false;
  for (auto [number, dim] : llvm::enumerate(dims)) {
    Val size = b(own[number]), wanted = b.size(sizes[dim]);
    auto origin = wanted.getDefiningOp<tensor::DimOp>();
    if (!type.isDynamicDim(number) || size == wanted ||
        (origin && origin.getSource() == source &&
         origin.getConstantIndex() == static_cast<int64_t>(number)))
      continue;
    mayStretch = true;
    isSame = size.eq(wanted) & isSame;
    b.require(size.eq(wanted) | size.eq(1), ErrorKind::Shape,
              "cannot broadcast a size of {} to {}", {size, wanted});
  }
  if (!mayStretch)
    return buildBroadcast(b, source, sizes, dims);

  RankedTensorType result = type.clone(decomposeMixedValues(sizes).first);
  auto stretch = [&](ValueRange) {
    SmallVector<Value> position;
    for (auto [size, dim] : llvm::zip_equal(own, dims))
      position.push_back(
          b(size).eq(1).select(0, Value(linalg::IndexOp::create(b, dim))));
    return tensor::ExtractOp::create(b, source, position).getResult();
  };
  return b.choose(
      isSame,
      [&] {
        return castTo(b, b.getLoc(), buildBroadcast(b, source, sizes, dims),
                      result);
      },
      [&] {
        return buildElementwise(b, MixedShape(sizes), type.getElementType(), {},
                                stretch);
      });
}

SmallVector<OpFoldResult> foreign::getLoopSizes(Converter &b,
                                                const Addressing &addressing,
                                                Value data, Value indices) {
  return llvm::map_to_vector(llvm::seq(addressing.numLoops), [&](int64_t loop) {
    DimRef size = addressing.getLoopSize(loop);
    return tensor::getMixedSize(
        b, b.getLoc(), size.operand == DimRef::Data ? data : indices, size.dim);
  });
}

Value foreign::buildScatter(Converter &b, const Access &access, Value data,
                            Value indices, Value updates) {
  auto build = [&](auto op) -> Value {
    return decltype(op)::create(b, data.getType(), updates, indices, data,
                                /*arg=*/Value(), access.dim, access.reduction,
                                access.bounds, access.wrapNegative,
                                access.includeSelf, access.unique,
                                access.sorted)
        ->getResult(0);
  };
  if (access.form == Form::Nd)
    return build(NdOp());
  return access.form == Form::Rows ? build(RowsOp()) : build(ElementsOp());
}

FailureOr<Value> foreign::buildGather(Converter &b, const Access &access,
                                      Value data, Value indices,
                                      ShapedType resultType) {
  auto dataType = cast<ShapedType>(data.getType()),
       indicesType = cast<ShapedType>(indices.getType());
  FailureOr<Addressing> addressing = failure();
  if (access.form == Form::Rows)
    addressing = Addressing::forRows(dataType, indicesType, access.dim);
  else if (access.form == Form::Elements)
    addressing = Addressing::forElements(dataType, indicesType, resultType,
                                         access.dim, /*isScatter=*/false);
  else if (access.dim >= 0)
    addressing =
        Addressing::forNd(dataType, indicesType, resultType, access.dim);
  if (failed(addressing))
    return b.refuse("the ranks of " + print(dataType) + " and " +
                    print(indicesType) + " are unknown or do not fit");

  Value init =
      tensor::EmptyOp::create(b, getLoopSizes(b, *addressing, data, indices),
                              dataType.getElementType());
  auto build = [&](auto op) -> Value {
    return decltype(op)::create(b, init.getType(), data, indices, init,
                                access.dim, access.bounds, access.wrapNegative)
        ->getResult(0);
  };
  if (access.form == Form::Nd)
    return build(GatherNdOp());
  return access.form == Form::Rows ? build(GatherRowsOp())
                                   : build(GatherElementsOp());
}
