//===- StableHloProducers.cpp - The ops that feed a StableHLO scatter -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "StableHloProducers.h"

#include "Converter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

/// Each returns null if the op does not have the expected form.
using TensorFn = Value (*)(Converter &, RankedTensorType);
using ScalarFn = Value (*)(ImplicitLocOpBuilder &, Operation *, ValueRange);

//===----------------------------------------------------------------------===//
// Data movement
//===----------------------------------------------------------------------===//

/// An attribute with one entry in `[0, limit)` for each dimension of the op's
/// one operand.
static std::optional<ArrayRef<int64_t>> getPerDim(Operation *op, StringRef name,
                                                  int64_t limit) {
  auto array = op->getAttrOfType<DenseI64ArrayAttr>(name);
  if (!array || op->getNumOperands() != 1 ||
      array.size() != cast<ShapedType>(op->getOperand(0).getType()).getRank() ||
      llvm::any_of(array.asArrayRef(),
                   [&](int64_t entry) { return entry < 0 || entry >= limit; }))
    return std::nullopt;
  return array.asArrayRef();
}

static Value convertConstant(Converter &b, RankedTensorType) {
  auto value = b.op->getAttrOfType<ElementsAttr>("value");
  return value ? arith::ConstantOp::create(b, value) : Value();
}

static Value convertBroadcast(Converter &b, RankedTensorType type) {
  auto dims = getPerDim(b.op, "broadcast_dimensions", type.getRank());
  if (!dims)
    return nullptr;
  return buildBroadcast(b, b.op->getOperand(0),
                        getAsIndexOpFoldResult(b.getContext(), type.getShape()),
                        *dims);
}

static Value convertTranspose(Converter &b, RankedTensorType type) {
  auto order = getPerDim(b.op, "permutation", type.getRank());
  if (!order || !isPermutationVector(*order))
    return nullptr;
  return buildTranspose(b, b.getLoc(), b.op->getOperand(0), *order);
}

static Value convertSlice(Converter &b, RankedTensorType type) {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max();
  auto starts = getPerDim(b.op, "start_indices", kLimit),
       strides = getPerDim(b.op, "strides", kLimit);
  if (!starts || !strides || starts->size() != type.getShape().size())
    return nullptr;
  return tensor::ExtractSliceOp::create(b, type, b.op->getOperand(0), {}, {},
                                        {}, *starts, type.getShape(), *strides);
}

static Value convertReshape(Converter &b, RankedTensorType type) {
  if (b.op->getNumOperands() != 1)
    return nullptr;
  Value source = b.op->getOperand(0);
  auto sourceType = cast<RankedTensorType>(source.getType());
  auto oneGroup = [](int64_t rank) {
    return SmallVector<ReassociationIndices>{
        ReassociationIndices(llvm::seq(rank).begin(), llvm::seq(rank).end())};
  };
  if (sourceType.getRank() == 0)
    source = insertUnitDims(b, source, 0);
  else if (sourceType.getRank() > 1)
    source = tensor::CollapseShapeOp::create(b, source,
                                             oneGroup(sourceType.getRank()));
  if (type.getRank() <= 1)
    return type.getRank() == 1 ? source : removeUnitDims(b, source, 0);
  return tensor::ExpandShapeOp::create(
      b, type, source, oneGroup(type.getRank()),
      getAsIndexOpFoldResult(b.getContext(), type.getShape()));
}

static Value convertConcatenate(Converter &b, RankedTensorType type) {
  std::optional<int64_t> dim = getInteger(b.op->getAttr("dimension"));
  if (!dim || *dim < 0 || *dim >= type.getRank())
    return nullptr;
  return tensor::ConcatOp::create(b, type, *dim, b.op->getOperands());
}

static TensorFn findMovement(StringRef name) {
  return llvm::StringSwitch<TensorFn>(name)
      .Case("stablehlo.constant", convertConstant)
      .Case("stablehlo.broadcast_in_dim", convertBroadcast)
      .Case("stablehlo.transpose", convertTranspose)
      .Case("stablehlo.slice", convertSlice)
      .Case("stablehlo.reshape", convertReshape)
      .Case("stablehlo.concatenate", convertConcatenate)
      .Default(nullptr);
}

//===----------------------------------------------------------------------===//
// Arithmetic on signed integers and bools
//===----------------------------------------------------------------------===//

template <typename OpTy, typename BoolOpTy = OpTy>
static Value buildBinary(ImplicitLocOpBuilder &b, Operation *, ValueRange in) {
  if (in.size() != 2 || in[0].getType() != in[1].getType())
    return nullptr;
  if (in[0].getType().isInteger(1))
    return BoolOpTy::create(b, in[0], in[1]);
  return OpTy::create(b, in[0], in[1]);
}

static constexpr ScalarFn buildMin = buildBinary<arith::MinSIOp, arith::AndIOp>;
static constexpr ScalarFn buildMax = buildBinary<arith::MaxSIOp, arith::OrIOp>;

static Value buildClamp(ImplicitLocOpBuilder &b, Operation *op, ValueRange in) {
  Value raised = in.size() == 3 ? buildMax(b, op, in.take_front(2)) : Value();
  return raised ? buildMin(b, op, {raised, in[2]}) : Value();
}

static Value buildSelect(ImplicitLocOpBuilder &b, Operation *, ValueRange in) {
  if (in.size() != 3 || !in[0].getType().isInteger(1) ||
      in[1].getType() != in[2].getType())
    return nullptr;
  return arith::SelectOp::create(b, in[0], in[1], in[2]);
}

static Value buildCompare(ImplicitLocOpBuilder &b, Operation *op,
                          ValueRange in) {
  Attribute direction = op->getAttr("comparison_direction");
  if (!direction || in.size() != 2 || in[0].getType() != in[1].getType())
    return nullptr;
  // It prints as `#stablehlo<comparison_direction LT>`.
  std::string name =
      StringRef(print(direction)).rtrim('>').take_back(2).lower();
  if (name != "eq" && name != "ne")
    name.insert(0, in[0].getType().isInteger(1) ? "u" : "s");
  auto predicate = arith::symbolizeCmpIPredicate(name);
  return predicate ? arith::CmpIOp::create(b, *predicate, in[0], in[1])
                   : Value();
}

static Value buildConvert(ImplicitLocOpBuilder &b, Operation *op,
                          ValueRange in) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (in.size() != 1 || type.isInteger(1))
    return nullptr;
  return convertScalarToDtype(b, b.getLoc(), in[0], type,
                              /*isUnsignedCast=*/in[0].getType().isInteger(1));
}

static Value buildIota(ImplicitLocOpBuilder &b, Operation *op, ValueRange) {
  auto type = cast<ShapedType>(op->getResult(0).getType());
  std::optional<int64_t> dim = getInteger(op->getAttr("iota_dimension"));
  if (!dim || *dim < 0 || *dim >= type.getRank())
    return nullptr;
  return arith::IndexCastOp::create(b, type.getElementType(),
                                    linalg::IndexOp::create(b, *dim));
}

static ScalarFn findArithmetic(StringRef name) {
  return llvm::StringSwitch<ScalarFn>(name)
      .Case("stablehlo.add", buildBinary<arith::AddIOp, arith::OrIOp>)
      .Case("stablehlo.subtract", buildBinary<arith::SubIOp>)
      .Case("stablehlo.multiply", buildBinary<arith::MulIOp>)
      .Case("stablehlo.and", buildBinary<arith::AndIOp>)
      .Case("stablehlo.or", buildBinary<arith::OrIOp>)
      .Case("stablehlo.minimum", buildMin)
      .Case("stablehlo.maximum", buildMax)
      .Case("stablehlo.clamp", buildClamp)
      .Case("stablehlo.select", buildSelect)
      .Case("stablehlo.compare", buildCompare)
      .Case("stablehlo.convert", buildConvert)
      .Case("stablehlo.iota", buildIota)
      .Default(nullptr);
}

static Value convertArithmetic(Converter &b, RankedTensorType type,
                               ScalarFn buildElement) {
  // An operand of rank 0 stands for every position.
  SmallVector<MapInput> inputs(b.op->getOperands());
  Value element, init = tensor::EmptyOp::create(b, type, ValueRange());
  Value result = buildElementwise(b, inputs, init, [&](ValueRange elements) {
    element = buildElement(b, b.op, elements.drop_back());
    return element ? element : elements.back();
  });
  return element && element.getType() == type.getElementType() ? result
                                                               : nullptr;
}

//===----------------------------------------------------------------------===//
// The backward slice
//===----------------------------------------------------------------------===//

static bool isConvertible(Operation *op) {
  auto allTypes = [&](function_ref<bool(Type)> predicate) {
    return llvm::all_of(op->getOperandTypes(), predicate) &&
           llvm::all_of(op->getResultTypes(), predicate);
  };
  if (op->getNumResults() != 1 || op->getNumRegions() != 0 ||
      !allTypes([](Type type) {
        auto tensor = dyn_cast<RankedTensorType>(type);
        return tensor && tensor.hasStaticShape();
      }))
    return false;
  StringRef name = op->getName().getStringRef();
  return findMovement(name) ||
         (findArithmetic(name) && allTypes([](Type type) {
            return getElementTypeOrSelf(type).isSignlessInteger();
          }));
}

static Replacements convertProducer(Converter &b) {
  StringRef name = b.op->getName().getStringRef();
  auto type = cast<RankedTensorType>(b.op->getResult(0).getType());
  TensorFn move = findMovement(name);
  Value result =
      move ? move(b, type) : convertArithmetic(b, type, findArithmetic(name));
  if (!result)
    return failure();
  return SmallVector<Value>{result};
}

void foreign::convertStableHloProducers(ValueRange values) {
  llvm::SetVector<Operation *> producers;
  SmallVector<Value> worklist(values);
  while (!worklist.empty())
    if (Operation *op = worklist.pop_back_val().getDefiningOp();
        op && isConvertible(op) && producers.insert(op))
      llvm::append_range(worklist, op->getOperands());
  // One that is refused just stays, as the rest of the program does.
  for (Operation *producer : producers)
    tryReplace(producer, convertProducer);
}
