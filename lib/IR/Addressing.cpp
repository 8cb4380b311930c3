//===- Addressing.cpp - The shape rule of a scatter or gather -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/Addressing.h"

#include "llvm/ADT/Sequence.h"

using namespace mlir;
using namespace mlir::scatter;

template <typename... Parts>
static LogicalResult refuse(Addressing::ErrorFn emitError,
                            const Parts &...parts) {
  if (emitError)
    emitError().append(parts...);
  return failure();
}

static LogicalResult checkAxis(int64_t axis, int64_t rank,
                               Addressing::ErrorFn emitError) {
  if (axis >= -rank && axis < rank)
    return success();
  return refuse(emitError, "axis ", axis,
                " is out of range for 'data' of rank ", rank);
}

FailureOr<Addressing> Addressing::forNd(ShapedType data, ShapedType indices,
                                        ShapedType values, int64_t batchDims,
                                        ErrorFn emitError) {
  if (!data.hasRank() || !indices.hasRank())
    return failure();
  int64_t rank = data.getRank(), listRank = indices.getRank() - 1;
  if (listRank < batchDims)
    return refuse(emitError, "expected 'indices' of rank above ", batchDims,
                  ", but got shape ", formatShape(indices.getShape()));
  if (rank < batchDims)
    return refuse(emitError, "expected 'data' of rank at least ", batchDims,
                  ", but got shape ", formatShape(data.getShape()));

  int64_t depth = indices.getShape().back(), maxDepth = rank - batchDims;
  if (ShapedType::isDynamic(depth)) {
    if (!values.hasRank())
      return failure();
    depth = listRank + maxDepth - values.getRank();
    if (depth < 0 || depth > maxDepth)
      return refuse(emitError, "expected values of rank ", listRank, " to ",
                    listRank + maxDepth, ", but got shape ",
                    formatShape(values.getShape()));
  }
  if (depth > maxDepth)
    return refuse(emitError, "expected index tuples of at most ", maxDepth,
                  " components for 'data' of shape ",
                  formatShape(data.getShape()), ", but got 'indices' of shape ",
                  formatShape(indices.getShape()));

  Addressing result;
  result.tuples = true;
  result.firstKeyDim = batchDims;
  result.depth = depth;
  result.numLoops = listRank + maxDepth - depth;
  llvm::append_range(result.indexLoops, llvm::seq(listRank));
  llvm::append_range(result.binding, llvm::seq(batchDims));
  result.binding.append(depth, kKeyDim);
  llvm::append_range(result.binding, llvm::seq(listRank, result.numLoops));
  return result;
}

FailureOr<Addressing>
Addressing::forElements(ShapedType data, ShapedType indices, ShapedType values,
                        int64_t axis, bool isScatter, ErrorFn emitError) {
  if (!data.hasRank() || !indices.hasRank() ||
      failed(checkAxis(axis, data.getRank(), emitError)))
    return failure();
  if (indices.getRank() != data.getRank())
    return refuse(emitError, "expected 'indices' of the rank of 'data' (shape ",
                  formatShape(data.getShape()), "), but got shape ",
                  formatShape(indices.getShape()));

  Addressing result;
  result.numLoops = data.getRank();
  result.firstKeyDim = normalizeAxis(axis, data.getRank());
  llvm::append_range(result.indexLoops, llvm::seq(result.numLoops));
  result.binding = result.indexLoops;
  result.binding[result.firstKeyDim] = kKeyDim;
  result.partialData = true;
  result.partialValues = isScatter;
  result.scalarValues = isScatter && values.hasRank() && values.getRank() == 0;
  return result;
}

FailureOr<Addressing> Addressing::forRows(ShapedType data, ShapedType indices,
                                          int64_t axis, ErrorFn emitError) {
  if (!data.hasRank() || !indices.hasRank() ||
      failed(checkAxis(axis, data.getRank(), emitError)))
    return failure();

  Addressing result;
  result.firstKeyDim = normalizeAxis(axis, data.getRank());
  result.numLoops = data.getRank() - 1 + indices.getRank();
  int64_t afterIndices = result.firstKeyDim + indices.getRank();
  llvm::append_range(result.indexLoops,
                     llvm::seq(result.firstKeyDim, afterIndices));
  llvm::append_range(result.binding, llvm::seq(result.firstKeyDim));
  result.binding.push_back(kKeyDim);
  llvm::append_range(result.binding, llvm::seq(afterIndices, result.numLoops));
  return result;
}

FailureOr<Addressing> Addressing::forForm(Form form, const OperandTypes &types,
                                          int64_t axis, bool isScatter,
                                          ErrorFn emitError) {
  auto [data, indices, values] = types;
  if (form == Form::Rows)
    return forRows(data, indices, axis, emitError);
  if (form == Form::Elements)
    return forElements(data, indices, values, axis, isScatter, emitError);
  if (axis < 0)
    return refuse(emitError, "expected 0 or more batch dimensions, but got ",
                  axis);
  return forNd(data, indices, values, axis, emitError);
}

std::optional<bool> OperandTypes::evaluate(DimConstraint constraint) const {
  auto getSize = [&](DimRef ref) {
    return std::array{data, indices, values}[ref.operand].getDimSize(ref.dim);
  };
  int64_t lhs = getSize(constraint.lhs), rhs = getSize(constraint.rhs);
  if (ShapedType::isDynamic(lhs) || ShapedType::isDynamic(rhs))
    return std::nullopt;
  return constraint.atMost ? lhs <= rhs : lhs == rhs;
}

LogicalResult Addressing::verify(const OperandTypes &types,
                                 StringRef valuesName,
                                 ErrorFn emitError) const {
  auto [data, indices, values] = types;
  auto isBroken = [&](DimConstraint constraint) {
    return types.evaluate(constraint) == false;
  };
  for (DimConstraint constraint : getIndicesConstraints())
    if (isBroken(constraint))
      return emitError() << "expected 'indices' "
                         << (constraint.atMost ? "no larger than"
                                               : "as large as")
                         << " 'data' of shape " << formatShape(data.getShape())
                         << " in dimension " << constraint.rhs.dim
                         << ", but got shape "
                         << formatShape(indices.getShape());

  if (!values.hasRank() || scalarValues)
    return success();
  if (values.getRank() != numLoops ||
      llvm::any_of(getValuesConstraints(), isBroken))
    return emitError() << "expected '" << valuesName << "' of shape "
                       << (partialValues ? "at least " : "")
                       << formatShape(getLoopShape(data, indices))
                       << ", but got " << formatShape(values.getShape());
  return success();
}

bool Addressing::isProvenBy(const OperandTypes &types) const {
  auto holds = [&](DimConstraint constraint) {
    return types.evaluate(constraint) == true;
  };
  return types.values.hasRank() &&
         !(tuples && ShapedType::isDynamic(types.indices.getShape().back())) &&
         llvm::all_of(getIndicesConstraints(), holds) &&
         llvm::all_of(getValuesConstraints(), holds);
}

bool Addressing::mayRaiseIndexError(ShapedType data, Bounds bounds) const {
  if (bounds != Bounds::Clamp)
    return bounds == Bounds::Error;
  return llvm::any_of(data.getShape().slice(firstKeyDim, depth),
                      [](int64_t size) { return size <= 0; });
}

DimRef Addressing::getLoopSize(int64_t loop) const {
  if (const auto *it = llvm::find(indexLoops, loop); it != indexLoops.end())
    return {DimRef::Indices, it - indexLoops.begin()};
  return {DimRef::Data, llvm::find(binding, loop) - binding.begin()};
}

SmallVector<DimConstraint> Addressing::getIndicesConstraints() const {
  SmallVector<DimConstraint> constraints;
  for (auto [dim, loop] : llvm::enumerate(binding))
    if (llvm::is_contained(indexLoops, loop))
      constraints.push_back({getLoopSize(loop),
                             {DimRef::Data, static_cast<int64_t>(dim)},
                             partialData});
  return constraints;
}

SmallVector<DimConstraint> Addressing::getValuesConstraints() const {
  SmallVector<DimConstraint> constraints;
  for (int64_t loop : llvm::seq(scalarValues ? 0 : numLoops))
    constraints.push_back(
        {getLoopSize(loop), {DimRef::Values, loop}, partialValues});
  return constraints;
}

SmallVector<int64_t> Addressing::getLoopShape(ShapedType data,
                                              ShapedType indices) const {
  return llvm::map_to_vector(llvm::seq(numLoops), [&](int64_t loop) {
    DimRef size = getLoopSize(loop);
    return (size.operand == DimRef::Data ? data : indices).getDimSize(size.dim);
  });
}

std::string scatter::formatShape(ArrayRef<int64_t> shape) {
  std::string text;
  llvm::raw_string_ostream os(text);
  llvm::interleaveComma(shape, os, [&](int64_t size) {
    ShapedType::isDynamic(size) ? os << '?' : os << size;
  });
  return "[" + text + "]";
}
