//===- Query.cpp - Putting a kernel to the cost model ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Query.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/Schedule/Kernels.h"
#include "scatter/Schedule/Tasks.h"

using namespace mlir;
using namespace mlir::scatter;
using scatter_rt::Query;

static_assert(static_cast<int64_t>(Schedule::Privatized) ==
                  scatter_rt::Privatized,
              "the runtime numbers the schedules as the dialect does");

/// The place of a field among the words of a `Query`.
#define WORD(field)                                                            \
  static_cast<int64_t>(offsetof(Query, field) / sizeof(int64_t))

/// The words that follow from the sizes and the attributes of `op`.
static SmallVector<std::pair<int64_t, Value>> describe(Emitter &e,
                                                       ChooseOp op) {
  int64_t available = 0, forced = 0, keyDims = 0;
  for (auto candidate : op.getCandidates().getAsRange<ScheduleAttr>()) {
    available |= int64_t{1} << static_cast<int>(candidate.getValue());
    forced = op.getForced() ? static_cast<int64_t>(candidate.getValue()) : 0;
  }
  for (auto [dim, loop] : llvm::enumerate(op.getBinding()))
    keyDims |= int64_t{loop == kKeyDim} << dim;
  SmallVector<Value> updateSizes;
  for (auto [loop, size] : llvm::enumerate(op.getSizes()))
    if (!llvm::is_contained(op.getBinding(), loop))
      updateSizes.push_back(size);
  bool isMap = updateSizes.empty() && keyDims == 0;
  auto word = [&](uint64_t value) {
    return e.index(static_cast<int64_t>(value));
  };
  return {
      {WORD(workload.available), word(available)},
      {WORD(workload.forced), word(forced)},
      {WORD(workload.updates), isMap ? word(0) : e.product(updateSizes)},
      {WORD(workload.outerUpdates),
       updateSizes.empty() ? word(1) : updateSizes.front()},
      {WORD(workload.points), e.product(op.getSizes())},
      {WORD(workload.elementBytes), word(op.getElementBytes())},
      {WORD(workload.rank), word(op.getShape().size())},
      {WORD(workload.keyDims), word(keyDims)},
      {WORD(workload.writesAll), word(op.getWritesAll())},
      {WORD(workload.hasBatchLoops), word(op.getBatched())},
      {WORD(workload.isUnique), word(op.getUnique() && !updateSizes.empty())},
      {WORD(traits.isSorted), word(op.getSorted())},
      {WORD(traits.bodyCost), word(op.getBodyCost())},
      {WORD(traits.combineCost), word(op.getCombineCost())},
      {WORD(traits.gatheredBytes),
       op.getGathers() ? e(op.getGathers()) : word(0)}};
}

std::optional<Query> scatter::getStaticQuery(ChooseOp op,
                                             SmallVector<int64_t> &shape) {
  Block scratch;
  Emitter e(op);
  e.setInsertionPointToEnd(&scratch);
  std::array<int64_t, sizeof(Query) / sizeof(int64_t)> words = {};
  for (auto [word, value] : describe(e, op)) {
    std::optional<int64_t> known = getConstantIntValue(value);
    if (!known)
      return std::nullopt;
    words[word] = *known;
  }
  auto sizes = getConstantIntValues(getAsOpFoldResult(op.getShape()));
  if (!sizes)
    return std::nullopt;
  shape = *sizes;
  auto query = llvm::bit_cast<Query>(words);
  query.workload.shape = shape.data();
  return query;
}

void scatter::expandChoose(ChooseOp op) {
  Emitter e(op);
  // The shape follows the query.
  constexpr int64_t shapeWord = sizeof(Query) / sizeof(int64_t);
  Value words = e.stackBuffer(
      shapeWord + static_cast<int64_t>(op.getShape().size()), e.getIndexType());
  auto set = [&](int64_t word, Value value) {
    e.store(value, words, e.index(word));
  };
  auto getAddress = [&](Value buffer) {
    return e(memref::ExtractAlignedPointerAsIndexOp::create(e, buffer));
  };
  for (auto [word, value] : describe(e, op))
    set(word, value);
  for (auto [dim, size] : llvm::enumerate(op.getShape()))
    set(shapeWord + static_cast<int64_t>(dim), size);
  set(WORD(workload.shape), getAddress(words) + int64_t{sizeof(Query)});
  Val none = e.index(0), samples = none, numSamples = none;
  if (Value buffer = op.getSamples()) {
    auto layout = memref::ExtractStridedMetadataOp::create(e, buffer);
    samples = getAddress(buffer) + e(layout.getOffset()) * 4;
    numSamples = e.dim(buffer, 0);
  }
  set(WORD(workload.samples), samples);
  set(WORD(workload.numSamples), numSamples);
  set(WORD(workload.hasPlan),
      op.getPlanned() ? e(op.getPlanned()).toIndex(/*isUnsigned=*/true) : none);

  Val schedule = callRuntime(e, "scatter_rt_choose", getAddress(words));
  auto get = [&](int64_t word) { return e.read(words, e.index(word)); };
  if (Value cuts = op.getCuts())
    e.loop(0, e.dim(cuts, 0).min(scatter_rt::kMaxOwners + 1), [&](Val task) {
      e.store(e.read(words, task + WORD(choice.cuts)), cuts, task);
    });
  op.replaceAllUsesWith(
      ValueRange{schedule, get(WORD(choice.tasks)), get(WORD(choice.splitDim)),
                 get(WORD(choice.block)), get(WORD(choice.stage)).ne(0),
                 get(WORD(choice.stream)).ne(0), get(WORD(choice.ahead))});
  op.erase();
}
