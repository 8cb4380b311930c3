//===- ViewLayout.cpp - Arithmetic on sizes and strides -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/ViewLayout.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/IR/Rewriting.h"

using namespace mlir;
using namespace mlir::scatter;

//===----------------------------------------------------------------------===//
// Quantities
//===----------------------------------------------------------------------===//

Value LayoutCalculator::materializeIndex(Quantity quantity) {
  if (!quantity.constant)
    return quantity.value;
  return buildIndex(*builder, *quantity.constant);
}

Value LayoutCalculator::materializeBool(Quantity quantity) {
  if (!quantity.constant)
    return quantity.value;
  return arith::ConstantOp::create(*builder,
                                   builder->getBoolAttr(quantity.is(1)));
}

template <typename OpTy, typename Fn>
Quantity LayoutCalculator::apply(Quantity lhs, Quantity rhs, Fn fold) {
  if (lhs.constant && rhs.constant)
    return fold(*lhs.constant, *rhs.constant);
  if (!builder)
    return {};
  return builder->createOrFold<OpTy>(materializeIndex(lhs),
                                     materializeIndex(rhs));
}

Quantity LayoutCalculator::add(Quantity lhs, Quantity rhs) {
  return apply<arith::AddIOp>(lhs, rhs, [](int64_t a, int64_t b) {
    int64_t sum = 0;
    return llvm::AddOverflow(a, b, sum) ? INT64_MAX : sum;
  });
}

Quantity LayoutCalculator::multiply(Quantity lhs, Quantity rhs) {
  if (lhs.is(0) || rhs.is(0))
    return 0;
  return apply<arith::MulIOp>(lhs, rhs, [](int64_t a, int64_t b) {
    int64_t product = 0;
    return llvm::MulOverflow(a, b, product) ? INT64_MAX : product;
  });
}

/// A divisor below 1 counts as 1; the callers discard those quotients.
Quantity LayoutCalculator::divide(Quantity lhs, Quantity rhs) {
  return apply<arith::DivSIOp>(lhs, select(atMost(rhs, 0), 1, rhs),
                               std::divides<>());
}

Quantity LayoutCalculator::equal(Quantity lhs, Quantity rhs) {
  if (lhs.constant && rhs.constant)
    return lhs.constant == rhs.constant;
  if (!builder)
    return {};
  return builder->createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::eq, materializeIndex(lhs), materializeIndex(rhs));
}

Quantity LayoutCalculator::atMost(Quantity lhs, Quantity rhs) {
  if (lhs.constant && rhs.constant)
    return lhs.constant <= rhs.constant;
  if (!builder)
    return {};
  return builder->createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::sle, materializeIndex(lhs), materializeIndex(rhs));
}

Quantity LayoutCalculator::both(Quantity lhs, Quantity rhs) {
  if (lhs.is(0) || rhs.is(1))
    return lhs;
  if (lhs.is(1) || rhs.is(0))
    return rhs;
  return apply<arith::AndIOp>(lhs, rhs, std::bit_and<>());
}

Quantity LayoutCalculator::either(Quantity lhs, Quantity rhs) {
  if (lhs.is(1) || rhs.is(0))
    return lhs;
  if (lhs.is(0) || rhs.is(1))
    return rhs;
  return apply<arith::OrIOp>(lhs, rhs, std::bit_or<>());
}

Quantity LayoutCalculator::negate(Quantity condition) {
  if (condition.constant)
    return condition.is(0);
  if (!builder)
    return {};
  return builder->createOrFold<arith::XOrIOp>(condition.value,
                                              materializeBool(1));
}

Quantity LayoutCalculator::select(Quantity condition, Quantity lhs,
                                  Quantity rhs) {
  if (condition.is(1) || (lhs.constant && lhs.constant == rhs.constant))
    return lhs;
  if (condition.is(0))
    return rhs;
  if (!builder)
    return {};
  return builder->createOrFold<arith::SelectOp>(
      condition.value, materializeIndex(lhs), materializeIndex(rhs));
}

Quantity LayoutCalculator::count(ArrayRef<Quantity> sizes) {
  Quantity product = 1;
  for (Quantity size : sizes)
    product = multiply(product, size);
  return product;
}

/// For sizes from the user, whose product must not wrap to a plausible count.
Quantity LayoutCalculator::countSaturating(ArrayRef<Quantity> sizes) {
  Quantity product = 1;
  for (Quantity size : sizes) {
    Quantity fits = size.is(0) || product.is(0)
                        ? Quantity(1)
                        : atMost(product, divide(INT64_MAX, size));
    product = select(fits, multiply(product, size), INT64_MAX);
  }
  return product;
}

void LayoutCalculator::require(Quantity condition, StringRef message,
                               ArrayRef<ArrayRef<Quantity>> lists,
                               ErrorKind kind) {
  if (condition.is(1))
    return;
  std::string text;
  llvm::raw_string_ostream os(text);
  SmallVector<Value> args;
  auto print = [&](Quantity number) {
    if (number.constant) {
      os << *number.constant;
      return;
    }
    os << (builder ? "{}" : "?");
    args.push_back(number.value);
  };
  for (char c : message) {
    if (c != '#')
      os << c;
    if (c == '#' || c == '[')
      llvm::interleaveComma(lists.consume_front(), os, print);
  }

  if (builder)
    RequireOp::create(*builder, materializeBool(condition), kind, text, args);
  if (!condition.constant)
    undecided = true;
  else if (error.empty())
    error = text;
}

//===----------------------------------------------------------------------===//
// Layouts
//===----------------------------------------------------------------------===//

SmallVector<Quantity>
LayoutCalculator::getSizes(TypedValue<ShapedType> shaped) {
  SmallVector<Quantity> sizes;
  for (auto [dim, size] : llvm::enumerate(shaped.getType().getShape())) {
    if (ShapedType::isStatic(size))
      sizes.emplace_back(size);
    else if (builder)
      sizes.emplace_back(linalg::createOrFoldDimOp(
          *builder, builder->getLoc(), shaped, static_cast<int64_t>(dim)));
    else
      sizes.emplace_back();
  }
  return sizes;
}

Layout LayoutCalculator::getRowMajor(ArrayRef<Quantity> sizes,
                                     Quantity offset) {
  Layout layout{offset, llvm::to_vector(sizes), {}, /*rowMajor=*/true};
  for (size_t dim : llvm::seq(sizes.size()))
    layout.strides.push_back(count(sizes.drop_front(dim + 1)));
  return layout;
}

Layout LayoutCalculator::getLayout(TypedValue<MemRefType> memref) {
  Layout layout;
  layout.sizes = getSizes(cast<TypedValue<ShapedType>>(memref));
  if (memref.getType().getLayout().isIdentity())
    return getRowMajor(layout.sizes, 0);

  memref::ExtractStridedMetadataOp metadata;
  if (builder)
    metadata = memref::ExtractStridedMetadataOp::create(*builder, memref);
  // The results are the buffer, the offset, the sizes and the strides.
  auto read = [&](int64_t known, size_t result) -> Quantity {
    if (ShapedType::isStatic(known))
      return known;
    return metadata ? metadata->getResult(result) : Value();
  };
  auto [strides, offset] = memref.getType().getStridesAndOffset();
  layout.offset = read(offset, 1);
  for (auto [dim, stride] : llvm::enumerate(strides))
    layout.strides.push_back(read(stride, 2 + strides.size() + dim));
  return layout;
}

Layout LayoutCalculator::select(Quantity condition, const Layout &lhs,
                                const Layout &rhs) {
  if (condition.constant)
    return condition.is(1) ? lhs : rhs;
  Layout layout = lhs;
  layout.rowMajor &= rhs.rowMajor;
  layout.offset = select(condition, lhs.offset, rhs.offset);
  for (auto [stride, other] : llvm::zip_equal(layout.strides, rhs.strides))
    stride = select(condition, stride, other);
  return layout;
}

Quantity LayoutCalculator::isContiguous(const Layout &layout) {
  if (layout.rowMajor)
    return 1;
  Quantity dense = 1, inner = 1;
  for (auto [size, stride] :
       llvm::reverse(llvm::zip_equal(layout.sizes, layout.strides))) {
    Quantity isUnit = equal(size, 1);
    dense = both(dense, either(isUnit, equal(stride, inner)));
    inner = multiply(inner, size);
  }
  return either(dense, equal(inner, 0));
}

Quantity LayoutCalculator::overlapsItself(const Layout &layout) {
  if (layout.rowMajor)
    return 0;
  SmallVector<Quantity> steps, reaches;
  for (auto [size, stride] : llvm::zip_equal(layout.sizes, layout.strides)) {
    steps.push_back(select(atMost(0, stride), stride, multiply(stride, -1)));
    reaches.push_back(multiply(steps.back(), add(size, -1)));
  }
  Quantity overlaps = 0;
  for (auto [dim, step] : llvm::enumerate(steps)) {
    Quantity reach = 0;
    for (size_t other : llvm::seq(steps.size()))
      if (other != dim)
        reach =
            add(reach, select(atMost(steps[other], step), reaches[other], 0));
    overlaps = either(overlaps,
                      both(atMost(2, layout.sizes[dim]), atMost(step, reach)));
  }
  return both(overlaps, negate(equal(count(layout.sizes), 0)));
}

Span LayoutCalculator::getSpan(const Layout &layout, Quantity base,
                               int64_t elementBytes) {
  Quantity elements = count(layout.sizes);
  Quantity begin = layout.offset, end = add(begin, elements);
  if (!layout.rowMajor) {
    end = add(begin, 1);
    for (auto [size, stride] : llvm::zip_equal(layout.sizes, layout.strides)) {
      Quantity reach = multiply(add(size, -1), stride);
      Quantity ascends = atMost(0, stride);
      begin = add(begin, select(ascends, 0, reach));
      end = add(end, select(ascends, reach, 0));
    }
  }
  return {add(base, multiply(begin, elementBytes)),
          add(base, multiply(end, elementBytes)), equal(elements, 0)};
}

Quantity LayoutCalculator::meetsAny(const Span &span, ArrayRef<Span> others) {
  Quantity apart = 1;
  for (const Span &other : others) {
    Quantity isBefore = atMost(span.end, other.begin);
    Quantity isAfter = atMost(other.end, span.begin);
    apart = both(apart, either(other.isEmpty, either(isBefore, isAfter)));
  }
  return negate(either(span.isEmpty, apart));
}

SmallVector<Quantity> LayoutCalculator::resolveShape(const Layout &source,
                                                     ArrayRef<Quantity> shape) {
  Quantity valid = 1, infers = 0;
  SmallVector<Quantity> isInferred, stated;
  for (Quantity size : shape) {
    isInferred.push_back(equal(size, -1));
    valid = both(valid, atMost(select(infers, 0, -1), size));
    infers = either(infers, isInferred.back());
    stated.push_back(select(isInferred.back(), 1, size));
  }
  require(valid, "expected sizes of 0 or more and at most one -1, but got []",
          {shape});

  Quantity have = count(source.sizes), want = countSaturating(stated);
  Quantity rest = divide(have, want);
  Quantity ambiguous = both(infers, equal(want, 0));
  require(negate(ambiguous), "cannot infer the -1 in shape [], which has a 0",
          {shape});
  require(either(negate(infers), equal(multiply(rest, want), have)),
          "cannot view shape [] (# elements) as shape [] (a multiple of # "
          "elements)",
          {source.sizes, have, shape, want});
  require(either(infers, equal(want, have)),
          "cannot view shape [] (# elements) as shape [] (# elements)",
          {source.sizes, have, shape, want});

  SmallVector<Quantity> sizes;
  for (auto [inferred, size] : llvm::zip_equal(isInferred, shape))
    sizes.push_back(select(inferred, rest, size));
  return sizes;
}

/// The source's dimensions form runs, each of which steps evenly through
/// memory. A view exists if every run starts where a new dimension starts, and
/// a new dimension takes its stride from the run that it starts in.
std::pair<Layout, Quantity>
LayoutCalculator::getView(const Layout &source, ArrayRef<Quantity> sizes) {
  // Its strides count the elements that one step in each dimension passes.
  Layout dense = getRowMajor(sizes, source.offset);
  Quantity contiguous = isContiguous(source);
  if (contiguous.is(1))
    return {dense, 1};

  Layout view = dense;
  view.rowMajor = false;
  Quantity exists = 1, inner = 1, nextStride = 1;
  for (auto [size, stride] :
       llvm::reverse(llvm::zip_equal(source.sizes, source.strides))) {
    Quantity isUnit = equal(size, 1);
    Quantity startsRun = negate(either(isUnit, equal(stride, nextStride)));
    Quantity aligned = equal(inner, 1);
    for (auto [step, newStride] :
         llvm::zip_equal(dense.strides, view.strides)) {
      aligned = either(aligned, equal(step, inner));
      Quantity inRun = both(startsRun, atMost(inner, step));
      newStride =
          select(inRun, multiply(stride, divide(step, inner)), newStride);
    }
    exists = both(exists, either(negate(startsRun), aligned));
    nextStride = select(isUnit, nextStride, multiply(stride, size));
    inner = multiply(inner, size);
  }
  return {view, either(exists, contiguous)};
}
