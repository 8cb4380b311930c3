//===- Checks.cpp - The errors of an op, as ops of their own --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/Checks.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"
#include "scatter/IR/Rewriting.h"

using namespace mlir;
using namespace mlir::scatter;

using Sizes = SmallVector<OpFoldResult>;

namespace {
/// The text of a `scatter.require` and the numbers that fill it at run time.
class Message {
public:
  Message &operator<<(StringRef words) {
    text += words;
    return *this;
  }
  Message &operator<<(OpFoldResult number) {
    if (std::optional<int64_t> constant = getConstantIntValue(number))
      return *this << StringRef(std::to_string(*constant));
    args.push_back(cast<Value>(number));
    return *this << "{}";
  }
  Message &operator<<(const Sizes &numbers) {
    *this << "[";
    llvm::interleave(
        numbers, [&](OpFoldResult number) { *this << number; },
        [&] { *this << ", "; });
    return *this << "]";
  }
  Message &addUnsigned(Value number) {
    args.push_back(number);
    return *this << "{u}";
  }

  void require(OpBuilder &builder, Location loc, Value condition,
               ErrorKind kind) const {
    if (!matchPattern(condition, m_One()))
      RequireOp::create(builder, loc, condition, kind, text, args);
  }

private:
  std::string text;
  SmallVector<Value> args;
};

/// Collects comparisons of sizes that share one message.
class SizeCheck {
public:
  SizeCheck(OpBuilder &builder, Location loc) : builder(builder), loc(loc) {}

  SizeCheck &expect(OpFoldResult lhs, OpFoldResult rhs, bool atMost = false) {
    if (isEqualConstantIntOrValue(lhs, rhs))
      return *this;
    Value left = getValueOrCreateConstantIndexOp(builder, loc, lhs);
    Value right = getValueOrCreateConstantIndexOp(builder, loc, rhs);
    Value holds = builder.createOrFold<arith::CmpIOp>(
        loc, atMost ? arith::CmpIPredicate::sle : arith::CmpIPredicate::eq,
        left, right);
    condition = condition
                    ? builder.createOrFold<arith::AndIOp>(loc, condition, holds)
                    : holds;
    return *this;
  }

  void orRaise(const Message &message) {
    if (condition)
      message.require(builder, loc, condition, ErrorKind::Shape);
  }

private:
  OpBuilder &builder;
  Location loc;
  Value condition;
};
} // namespace

static Sizes buildSizes(OpBuilder &builder, Location loc, Value shaped,
                        SizeFn getSize) {
  int64_t rank = cast<ShapedType>(shaped.getType()).getRank();
  return llvm::map_to_vector(llvm::seq(rank), [&](int64_t dim) {
    return getSize ? getSize(shaped, dim)
                   : linalg::createFoldedDimOp(builder, loc, shaped, dim);
  });
}

void scatter::buildSameShapeCheck(OpBuilder &builder, Location loc,
                                  Value expected, Value actual, StringRef name,
                                  SizeFn getSize) {
  Sizes wanted = buildSizes(builder, loc, expected, getSize),
        given = buildSizes(builder, loc, actual, getSize);
  SizeCheck check(builder, loc);
  for (auto [want, have] : llvm::zip_equal(wanted, given))
    check.expect(want, have);
  check.orRaise(Message() << "expected '" << name << "' of shape " << wanted
                          << ", but got " << given);
}

void scatter::buildShapeChecks(OpBuilder &builder, IndexedOpInterface op,
                               SizeFn getSize) {
  if (hasProvenShapes(op))
    return;
  Location loc = op.getLoc();
  auto getSizes = [&](Value shaped) {
    return buildSizes(builder, loc, shaped, getSize);
  };
  Addressing addressing = *op.getAddressing();
  Sizes data = getSizes(op.getData()), indices = getSizes(op.getIndices()),
        values = getSizes(op.getValues());
  auto sizeOf = [&](DimRef ref) {
    return (ref.operand == DimRef::Data ? data : indices)[ref.dim];
  };

  if (addressing.tuples) {
    OpFoldResult depth = builder.getIndexAttr(addressing.depth);
    SizeCheck(builder, loc)
        .expect(indices.back(), depth)
        .orRaise(Message() << "expected index tuples of " << depth
                           << " components, but got 'indices' of shape "
                           << indices);
  }
  for (auto [lhs, rhs, atMost] : addressing.getIndicesConstraints())
    SizeCheck(builder, loc)
        .expect(sizeOf(lhs), sizeOf(rhs), atMost)
        .orRaise(Message() << "expected 'indices' "
                           << (atMost ? "no larger than" : "as large as")
                           << " 'data' of shape " << data << " in dimension "
                           << builder.getIndexAttr(rhs.dim)
                           << ", but got shape " << indices);

  auto scatter = dyn_cast<ScatterOpInterface>(*op);
  SizeCheck valuesCheck(builder, loc);
  Sizes expected;
  for (auto [lhs, rhs, atMost] : addressing.getValuesConstraints()) {
    expected.push_back(sizeOf(lhs));
    valuesCheck.expect(sizeOf(lhs), values[rhs.dim], atMost);
  }
  valuesCheck.orRaise(Message()
                      << "expected '" << (scatter ? "updates" : "init")
                      << "' of shape "
                      << (addressing.partialValues ? "at least " : "")
                      << expected << ", but got " << values);

  if (scatter && scatter.getArg())
    buildSameShapeCheck(builder, loc, op.getData(), scatter.getArg(), "arg",
                        getSize);
}

Value scatter::buildIndexCheck(OpBuilder &builder, IndexedOpInterface op,
                               Value indices, ValueRange sizes, int64_t axis,
                               bool tuples, AffineMap position) {
  bool isUnsigned =
      op.getIndices().getType().getElementType().isUnsignedInteger();
  auto check = CheckOp::create(builder, op.getLoc(), indices, sizes, axis,
                               tuples, op.getBounds() == Bounds::Clamp,
                               isUnsigned, op.getWrapNegative());
  if (position && !position.isIdentity())
    check.setPosition(position);
  return check.getResult() ? check.getResult() : indices;
}

Value scatter::buildIndexCheck(OpBuilder &builder, IndexedOpInterface op) {
  Addressing addressing = *op.getAddressing();
  if (!mayRaiseIndexError(op) || addressing.depth == 0)
    return op.getIndices();
  SmallVector<Value> sizes;
  for (int64_t key : llvm::seq(addressing.depth))
    sizes.push_back(linalg::createOrFoldDimOp(
        builder, op.getLoc(), op.getData(), addressing.firstKeyDim + key));
  return buildIndexCheck(builder, op, op.getIndices(), sizes,
                         addressing.firstKeyDim, addressing.tuples,
                         AffineMap());
}

void scatter::buildIndexRequire(OpBuilder &builder, Location loc, Value inRange,
                                const IndexReport &report) {
  Message start;
  start << "index ";
  report.isUnsigned ? start.addUnsigned(report.value) : start << report.value;
  start << " at position " << getAsOpFoldResult(report.position)
        << " is out of range ";
  auto finish = [&](Message message, Value condition) {
    message << "for axis " << report.axis << " of size " << report.size;
    message.require(builder, loc, condition, ErrorKind::Index);
  };

  // An axis of size 0 has no range to name.
  Value zero = buildIndex(builder, loc, 0);
  Value one = buildIndex(builder, loc, 1);
  Value hasRange = builder.createOrFold<arith::CmpIOp>(
      loc, arith::CmpIPredicate::ne, report.size, zero);
  finish(start, builder.createOrFold<arith::OrIOp>(loc, inRange, hasRange));

  Value lowest = zero;
  if (report.wrap && !report.isUnsigned)
    lowest = builder.createOrFold<arith::SubIOp>(loc, zero, report.size);
  Value highest = builder.createOrFold<arith::SubIOp>(loc, report.size, one);
  finish(start << Sizes{lowest, highest} << " ", inRange);
}
