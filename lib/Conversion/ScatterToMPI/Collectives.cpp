//===- Collectives.cpp - Calls of MPI for shard collectives ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MPI/IR/MPI.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Dialect/Shard/Transforms/Simplifications.h"
#include "mlir/Dialect/Shard/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "scatter/Builders/Emit.h"
#include "scatter/Conversion/ScatterToGPU/Memory.h"
#include "scatter/Conversion/ScatterToMPI/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_COLLECTIVESTOMPIPASS
#include "scatter/Conversion/ScatterToMPI/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;
using shard::GridAxis;

constexpr StringLiteral kImplementation = "MPI:Implementation";
constexpr int64_t kMpichByte = 0x4c00010d;
constexpr StringLiteral kOpenMpiByte = "ompi_mpi_byte";

namespace {
/// Calls a library whose handles are integers (MPICH) or pointers (Open MPI).
class Library {
public:
  Library(Emitter &e, ModuleOp module) : e(e), module(module) {
    FailureOr<Attribute> name = dlti::query(module, {kImplementation});
    isOpenMpi = succeeded(name) && *name == e.getStringAttr("OpenMPI");
  }

  Value getByteType();
  Value toHandle(Value communicator);
  void call(StringRef name, ValueRange arguments);

private:
  Type getPointerType() { return e.getType<LLVM::LLVMPointerType>(); }

  Emitter &e;
  ModuleOp module;
  bool isOpenMpi;
};

/// The ranks that differ from this one only along `axes`.
struct Group {
  shard::GridOp grid;
  ArrayRef<GridAxis> axes;
};
} // namespace

Value Library::getByteType() {
  if (!isOpenMpi)
    return e.constant(e.getI32Type(), kMpichByte);
  if (!module.lookupSymbol(kOpenMpiByte)) {
    auto top = OpBuilder::atBlockBegin(module.getBody());
    LLVM::GlobalOp::create(top, e.getLoc(), e.getI8Type(), /*isConstant=*/false,
                           LLVM::Linkage::External, kOpenMpiByte, Attribute());
  }
  return LLVM::AddressOfOp::create(e, getPointerType(), kOpenMpiByte);
}

Value Library::toHandle(Value communicator) {
  Value word =
      UnrealizedConversionCastOp::create(e, e.getI64Type(), communicator)
          .getResult(0);
  if (isOpenMpi)
    return LLVM::IntToPtrOp::create(e, getPointerType(), word);
  return e(word).to(e.getI32Type());
}

/// By default MPI ends the job on an error, so the status is not read.
void Library::call(StringRef name, ValueRange arguments) {
  FailureOr<LLVM::LLVMFuncOp> function = LLVM::lookupOrCreateFn(
      e, module, name, llvm::to_vector(arguments.getTypes()), e.getI32Type());
  if (succeeded(function))
    LLVM::CallOp::create(e, *function, arguments);
}

/// The body of a function of the two buffers. In it, bufferization sees a use
/// of them, where a call with their addresses would show none.
static void emitCall(Emitter &e, ModuleOp module, StringRef name, Group group,
                     Value sent, Value received) {
  Library library(e, module);
  Type i32 = e.getI32Type(), pointer = e.getType<LLVM::LLVMPointerType>();
  auto getAddress = [&](Value buffer) -> Value {
    Value word = memref::ExtractAlignedPointerAsIndexOp::create(e, buffer);
    return LLVM::IntToPtrOp::create(e, pointer, e(word).to(e.getI64Type()));
  };
  Val bytes = e.product(ArrayRef<Value>(e.dims(received)).drop_front()) *
              getElementBytes(getElementTypeOrSelf(received));
  e.require(bytes <= INT32_MAX, ErrorKind::Value,
            "a rank sends less than 2 GiB at once, but has {} bytes",
            Value(bytes));

  SmallVector<GridAxis> all, others;
  for (GridAxis axis : llvm::seq(static_cast<GridAxis>(group.grid.getRank()))) {
    all.push_back(axis);
    if (!llvm::is_contained(group.axes, axis))
      others.push_back(axis);
  }
  auto getPlace = [&](ArrayRef<GridAxis> axes) {
    if (axes.empty())
      return e.constant(i32, 0);
    return e(shard::createProcessLinearIndex(group.grid.getSymName(), axes, e))
        .to(i32);
  };
  bool isWorld = group.axes == ArrayRef(all);
  Type type = e.getType<mpi::CommType>();
  Value communicator = mpi::CommWorldOp::create(e, type);
  if (!isWorld)
    communicator =
        mpi::CommSplitOp::create(e, type, communicator, getPlace(others),
                                 getPlace(group.axes))
            .getNewcomm();
  Value handle = library.toHandle(communicator), byte = library.getByteType();
  library.call(name, {getAddress(sent), bytes.to(i32), byte,
                      getAddress(received), bytes.to(i32), byte, handle});
  if (isWorld)
    return;
  Value cell =
      LLVM::AllocaOp::create(e, pointer, handle.getType(), e.constant(i32, 1));
  LLVM::StoreOp::create(e, handle, cell);
  library.call("MPI_Comm_free", cell);
}

static Value generate(Emitter &e, Type element, ValueRange sizes,
                      function_ref<Value(SmallVector<Value>)> at) {
  return e
      .map(tensor::EmptyOp::create(e, getAsOpFoldResult(sizes), element),
           [&](ValueRange position) { return at(position); })
      .getResult(0);
}

static Value allocate(Emitter &e, Type element, ValueRange sizes) {
  return memref::AllocOp::create(e, getAsOpFoldResult(sizes), element);
}

/// Replaces `op` by the collective `name` on `input`, which gives a block of
/// `shape` from each rank. They are joined along `axis`.
static void exchange(Operation *op, StringRef name, Group group, Value input,
                     SmallVector<Value> shape, int64_t axis) {
  Emitter e(op);
  Type element = getElementTypeOrSelf(input);
  Val count =
      e(shard::createCollectiveProcessGroupSize(group.grid, group.axes, e));
  Value sent = allocate(e, element, e.dims(input));
  bufferization::MaterializeInDestinationOp::create(e, input, sent)
      .setWritable(true);
  SmallVector<Value> stacked = {count};
  stacked.append(shape);
  Value received = allocate(e, element, stacked);

  auto module = op->getParentOfType<ModuleOp>();
  auto function = func::FuncOp::create(
      e.getLoc(), "scatter_collective",
      e.getFunctionType({sent.getType(), received.getType()}, {}));
  function.setPrivate();
  function.setNoInline(true);
  SymbolTable(module).insert(function);
  Block *body = function.addEntryBlock();
  Emitter inner(e.getLoc(), OpBuilder::atBlockEnd(body));
  emitCall(inner, module, name, group, body->getArgument(0),
           body->getArgument(1));
  func::ReturnOp::create(inner);
  func::CallOp::create(e, function, ValueRange{sent, received});

  Value blocks = bufferization::ToTensorOp::create(
      e, memref::getTensorTypeFromMemRefType(received.getType()), received,
      /*restrict=*/true);
  Val length = e(shape[axis]);
  shape[axis] = length * count;
  Value joined = generate(e, element, shape, [&](SmallVector<Value> at) {
    Val along = e(at[axis]);
    at[axis] = along % length;
    at.insert(at.begin(), along / length);
    return e.read(blocks, at);
  });
  op->getResult(0).replaceAllUsesWith(
      e.createOrFold<tensor::CastOp>(op->getResult(0).getType(), joined));
  op->erase();
}

static void lower(shard::AllGatherOp op, Group group) {
  Emitter e(op);
  exchange(op, "MPI_Allgather", group, op.getInput(), e.dims(op.getInput()),
           op.getGatherAxis().getSExtValue());
}

static void lower(shard::AllToAllOp op, Group group) {
  Emitter e(op);
  int64_t axis = op.getSplitAxis().getSExtValue();
  Value count =
      shard::createCollectiveProcessGroupSize(group.grid, group.axes, e);
  SmallVector<Value> shape = e.dims(op.getInput()), stacked = {count};
  Val length = e(shape[axis]) / count;
  shape[axis] = length;
  stacked.append(shape);
  Value blocks =
      generate(e, getElementTypeOrSelf(op.getInput()), stacked,
               [&](SmallVector<Value> at) {
                 at[axis + 1] = length * at.front() + at[axis + 1];
                 return e.read(op.getInput(), ArrayRef(at).drop_front());
               });
  exchange(op, "MPI_Alltoall", group, blocks, shape,
           op.getConcatAxis().getSExtValue());
}

namespace {
struct CollectivesToMPIPass
    : scatter::impl::CollectivesToMPIPassBase<CollectivesToMPIPass> {
  template <typename OpTy>
  void lowerAll(SymbolTableCollection &symbols) {
    SmallVector<OpTy> ops;
    getOperation().walk([&](OpTy op) { ops.push_back(op); });
    for (OpTy op : ops)
      lower(op, {shard::getGrid(op, symbols), op.getGridAxes()});
  }

  void runOnOperation() final {
    // Upstream assumes the same, but reports an error for each op.
    if (Builder b(&getContext());
        failed(dlti::query(getOperation(), {kImplementation})))
      getOperation()->setAttr(
          "mpi.dlti",
          MapAttr::get(&getContext(), {DataLayoutEntryAttr::get(
                                          b.getStringAttr(kImplementation),
                                          b.getStringAttr("MPICH"))}));
    SymbolTableCollection symbols;
    lowerAll<shard::AllGatherOp>(symbols);
    lowerAll<shard::AllToAllOp>(symbols);
    // So that `symbol-dce` removes them once nothing is left on them.
    for (auto grid : getOperation().getOps<shard::GridOp>())
      grid.setPrivate();
    RewritePatternSet patterns(&getContext());
    shard::populateAllOpLoweringPatterns(patterns, symbols);
    shard::populateFoldingPatterns(patterns, symbols);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
