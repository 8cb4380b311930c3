//===- Pieces.cpp - A kernel, and the pieces that it is cut into ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Pieces.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/Builders/Body.h"

using namespace mlir;
using namespace mlir::scatter;

static SmallVector<Value> pick(ArrayRef<Value> values,
                               ArrayRef<unsigned> which) {
  return llvm::map_to_vector(which, [&](unsigned at) { return values[at]; });
}

//===----------------------------------------------------------------------===//
// Whole
//===----------------------------------------------------------------------===//

Whole::Whole(KernelOp op)
    : op(op), init(op.getInitOp()), updates(op.getUpdatesOp()),
      finish(op.getFinishOp()), e(op), roles(op.getMainOp()),
      destSizes(e.dims(op.getDest())),
      loopSizes(updates ? updates.getSizes() : ValueRange(destSizes)) {}

Val Whole::get(StringRef name, int64_t otherwise) {
  Value value = op.getParameter(name);
  return value ? e(value) : e.index(otherwise);
}

Val Whole::getFlag(StringRef name) {
  Value value = op.getParameter(name);
  return value ? e(value) : e.boolean(false);
}

Box Whole::getDestBox() {
  return llvm::map_to_vector(
      destSizes, [&](Value size) { return Stretch{e.index(0), e(size)}; });
}

Box Whole::getLoopBox(const Box &box) {
  Box loops = llvm::map_to_vector(
      loopSizes, [&](Value size) { return Stretch{e.index(0), e(size)}; });
  for (auto [range, size, loop] :
       llvm::zip_equal(box, destSizes, op.getMainOp().getBinding()))
    if (loop != kKeyDim && !(isZeroInteger(range.begin) && range.end == size))
      loops[loop] = {range.begin,
                     range.end.min(loopSizes[loop]).max(range.begin)};
  return loops;
}

Value Whole::view(Value buffer, const Box &box, bool dropKeyDims) {
  SmallVector<OpFoldResult> offsets, sizes;
  bool isAll = !dropKeyDims;
  for (auto [dim, range] : llvm::enumerate(box)) {
    bool isDropped = dropKeyDims && llvm::is_contained(roles.keyDims, dim);
    offsets.push_back(getAsOpFoldResult(range.begin));
    sizes.push_back(isDropped ? e.getIndexAttr(1)
                              : getAsOpFoldResult(range.size()));
    isAll &= buffer == op.getDest() && isZeroInteger(offsets.back()) &&
             range.end == destSizes[dim];
  }
  if (isAll)
    return buffer;
  SmallVector<OpFoldResult> steps(box.size(), e.getIndexAttr(1));
  auto part = memref::SubViewOp::create(e, buffer, offsets, sizes, steps);
  if (!dropKeyDims)
    return part;
  // A subview cannot say which of its unit dimensions it drops.
  auto layout = memref::ExtractStridedMetadataOp::create(e, part);
  SmallVector<OpFoldResult> strides = layout.getConstifiedMixedStrides();
  for (unsigned dim : llvm::reverse(roles.keyDims)) {
    sizes.erase(sizes.begin() + dim);
    strides.erase(strides.begin() + dim);
  }
  return memref::ReinterpretCastOp::create(
      e, part, layout.getConstifiedMixedOffset(), sizes, strides);
}

Val Whole::getUpdateCount() {
  return e.product(pick(loopSizes, roles.updateLoops));
}

Val Whole::getKeyCount() { return e.product(pick(destSizes, roles.keyDims)); }

SmallVector<Value> Whole::getPoint(Value number) {
  SmallVector<Value> point(loopSizes.size(), e.index(0));
  for (auto [loop, at] : llvm::zip_equal(
           roles.updateLoops,
           e.delinearize(number, pick(loopSizes, roles.updateLoops))))
    point[loop] = at;
  return point;
}

SmallVector<Value> Whole::splitKey(Value flatKey) {
  return e.delinearize(flatKey, pick(destSizes, roles.keyDims));
}

void Whole::listKeys(Value keys, function_ref<Value(Val)> getNumber,
                     Value ahead) {
  Val none = getKeyCount();
  SmallVector<Value> sizes = pick(destSizes, roles.keyDims);
  Piece(*this, keys, {}).with("ahead", ahead).fill([&](ValueRange at) {
    BodyCloner body(updates, getPoint(getNumber(e(at.front()))));
    SmallVector<Value> position = pick(body.getPosition(e), roles.keyDims);
    Val isKept = e.boolean(true);
    if (updates.getDrop())
      for (auto [key, size] : llvm::zip_equal(position, sizes))
        isKept = e(key).below(size) & isKept;
    return isKept.select(e.linearize(position, sizes), none).to(e.getI32Type());
  });
}

Val Whole::hasPlan() {
  if (!updates || updates.getPlan().empty())
    return e.boolean(false);
  Value starts = updates.getPlan()[0], order = updates.getPlan()[1];
  return e.choose(
      e.dim(starts, 0).eq(getKeyCount() + 1) &
          e.dim(order, 0).eq(getUpdateCount()),
      [&] { return e.read(starts, e.index(0)).eq(0); },
      [&] { return e.boolean(false); });
}

void Whole::noteKept(function_ref<Val()> kept) {
  if (Value flag = op.getParameter("dropped"))
    e.when(kept().ne(getUpdateCount()), [&] { emitSetFlag(e, flag); });
}

//===----------------------------------------------------------------------===//
// Piece
//===----------------------------------------------------------------------===//

Piece::Piece(Whole &k, Value dest, Box box)
    : k(k), box(std::move(box)),
      op(KernelOp::create(k.e, dest, Schedule::Sequential)), guard(k.e) {
  k.e.setInsertionPoint(op);
}

Piece::~Piece() {
  if (!op.getMainOp())
    op.erase();
}

Piece &Piece::with(StringRef name, Value value) {
  op.addParameter(name, value);
  return *this;
}

void Piece::build(Region &region, function_ref<void(Value)> body) {
  OpBuilder::InsertionGuard inside(k.e);
  body(k.e.createBlock(&region, {}, op.getDest().getType(), op.getLoc())
           ->getArgument(0));
}

Value Piece::evaluate(GenericOp map, ValueRange at, Value old) {
  SmallVector<Value> position;
  auto next = at.begin();
  for (auto [dim, range] : llvm::enumerate(box))
    position.push_back(isOneRow() && llvm::is_contained(k.roles.keyDims, dim)
                           ? range.begin
                           : k.e(*next++) + range.begin);
  BodyCloner body(map, position);
  for (Operation *user : map.getDest().getUsers())
    if (user != map)
      body.replace(user->getResult(0), old);
  return body.getUpdate(k.e);
}

Piece &Piece::fill(function_ref<Value(ValueRange)> element) {
  build(op.getInit(), [&](Value dest) { k.e.map(dest, element); });
  return *this;
}

Piece &Piece::init() {
  if (k.init)
    fill([&](ValueRange at) { return evaluate(k.init, at); });
  return with("dropped", k.updates ? nullptr : k.op.getParameter("dropped"));
}

Piece &Piece::finish() {
  if (k.finish)
    build(op.getFinish(), [&](Value dest) {
      k.e.map(dest, [&](ValueRange at) {
        return evaluate(k.finish, at, k.e.read(dest, at));
      });
    });
  return *this;
}

Piece &Piece::finishFrom(Value source) {
  return fill([&](ValueRange at) {
    Value old = k.e.read(source, at);
    return k.finish ? evaluate(k.finish, at, old) : old;
  });
}

Piece &Piece::combine(Reduction reduction, ValueRange sizes,
                      ArrayRef<int64_t> binding,
                      function_ref<SmallVector<Value>(ValueRange)> update) {
  build(op.getUpdates(), [&](Value dest) {
    GenericOp generic = k.e.generic(reduction, dest, sizes, binding, update,
                                    k.updates.getCombiner());
    generic.setIsUnsigned(k.updates.getIsUnsigned());
    generic.setReassoc(k.updates.getReassoc());
  });
  return *this;
}

Piece &Piece::updates(const Box &loops) {
  GenericOp whole = k.updates;
  if (!whole)
    return *this;
  SmallVector<Value> sizes = llvm::map_to_vector(
      loops, [](const Stretch &range) -> Value { return range.size(); });
  combine(whole.getReduction(), sizes, whole.getBinding(), [&](ValueRange at) {
    SmallVector<Value> point;
    for (auto [step, range] : llvm::zip_equal(at, loops))
      point.push_back(k.e(step) + range.begin);
    BodyCloner body(whole, point);
    SmallVector<Value> values = pick(body.getPosition(k.e), k.roles.keyDims);
    values.insert(values.begin(), body.getUpdate(k.e));
    return values;
  });
  op.getUpdatesOp().setDrop(whole.getDrop());
  return with("dropped", k.op.getParameter("dropped"));
}

Piece &Piece::listed(Value count,
                     function_ref<SmallVector<Value>(Val)> getEntry) {
  SmallVector<Value> sizes = {count};
  SmallVector<int64_t> binding;
  SmallVector<Value> begins, own = k.e.dims(op.getDest());
  const Value *size = own.begin();
  for (auto [range, loop] : llvm::zip_equal(box, k.updates.getBinding())) {
    if (loop != kKeyDim) {
      binding.push_back(static_cast<int64_t>(sizes.size()));
      sizes.push_back(*size++);
      begins.push_back(range.begin);
    } else if (!isOneRow()) {
      binding.push_back(kKeyDim);
      ++size;
    }
  }
  return combine(k.updates.getReduction(), sizes, binding, [&](ValueRange at) {
    SmallVector<Value> values = getEntry(k.e(at.front()));
    SmallVector<Value> point = k.getPoint(values.front());
    for (auto [loop, step, begin] :
         llvm::zip_equal(k.roles.rowLoops, at.drop_front(), begins))
      point[loop] = k.e(step) + begin;
    values.front() = BodyCloner(k.updates, point).getUpdate(k.e);
    return values;
  });
}

Piece &Piece::reading(Value table, Value packed) {
  Block *body = op.getUpdatesOp().getBody();
  for (auto load : body->getOps<memref::LoadOp>())
    if (load.getMemRef() == table)
      load->setOperands(
          {packed, load.getIndices().front(), body->getArguments().back()});
  return *this;
}
