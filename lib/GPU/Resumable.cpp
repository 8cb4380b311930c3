//===- Resumable.cpp - Rewrite a kernel so that it can be paused ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SimulatedKernel.h"

#include "scatter/Conversion/ScatterToGPU/Memory.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace mlir::scatter;

namespace {
class ResumableBuilder {
public:
  ResumableBuilder(Function &kernel, SimulatedKernel &info);
  /// `accesses` are the kernel's accesses to global and shared memory.
  Error rewrite(ArrayRef<Instruction *> accesses);
  Function *getStep() { return step; }

private:
  Value *getField(size_t offset) {
    return builder.CreatePtrAdd(step->getArg(0), builder.getInt64(offset));
  }
  Value *loadPointer(size_t offset) {
    return builder.CreateLoad(builder.getPtrTy(), getField(offset));
  }
  /// Records where to continue, just ahead of the split that comes later.
  void markPause(Pause reason) {
    Instruction *store =
        builder.CreateStore(builder.getInt32(pauses.size() + 1),
                            getField(offsetof(SimulatedThread, resumeAt)));
    pauses.emplace_back(store, reason);
  }
  Value *reserve(size_t field, size_t &used, Type *type, Align alignment);
  void placeSharedMemory();
  Error replaceIntrinsic(CallInst *call);
  void instrument(Instruction *access);
  void insertPauses();

  SimulatedKernel &info;
  Module &module;
  Function *step;
  /// Runs on every call, before the jump to where the thread paused.
  SwitchInst *dispatch;
  IRBuilder<> builder;
  SmallVector<std::pair<Instruction *, Pause>> pauses;
};
} // namespace

ResumableBuilder::ResumableBuilder(Function &kernel, SimulatedKernel &info)
    : info(info), module(*kernel.getParent()), builder(kernel.getContext()) {
  step = Function::Create(
      FunctionType::get(builder.getInt8Ty(), builder.getPtrTy(), false),
      GlobalValue::ExternalLinkage, "step", module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", step));
  dispatch = builder.CreateSwitch(
      builder.CreateLoad(builder.getInt32Ty(),
                         getField(offsetof(SimulatedThread, resumeAt))),
      &kernel.getEntryBlock());
  step->splice(step->end(), &kernel);

  // Loading a parameter at each use keeps it out of the frame.
  info.numParameters = kernel.arg_size();
  for (Argument &argument : kernel.args()) {
    for (Use &use : make_early_inc_range(argument.uses())) {
      auto *user = cast<Instruction>(use.getUser());
      auto *phi = dyn_cast<PHINode>(user);
      builder.SetInsertPoint(phi ? dispatch : user);
      use.set(builder.CreateLoad(
          argument.getType(),
          builder.CreateConstGEP1_64(
              builder.getInt64Ty(),
              loadPointer(offsetof(SimulatedThread, parameters)),
              argument.getArgNo())));
    }
  }
  kernel.eraseFromParent();
}

/// Makes room for a `type` in the memory that `field` points to.
Value *ResumableBuilder::reserve(size_t field, size_t &used, Type *type,
                                 Align alignment) {
  size_t offset = alignTo(used, alignment);
  used = offset + module.getDataLayout().getTypeAllocSize(type);
  builder.SetInsertPoint(dispatch);
  return builder.CreatePtrAdd(loadPointer(field), builder.getInt64(offset));
}

void ResumableBuilder::placeSharedMemory() {
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    if (global.getAddressSpace() != kSharedAddressSpace)
      continue;
    convertUsersOfConstantsToInstructions(&global);
    global.removeDeadConstantUsers();
    if (!global.use_empty()) {
      Value *memory =
          reserve(offsetof(SimulatedThread, shared), info.sharedBytes,
                  global.getValueType(), Align(16));
      global.replaceAllUsesWith(
          builder.CreateAddrSpaceCast(memory, global.getType()));
    }
    global.eraseFromParent();
  }
}

Error ResumableBuilder::replaceIntrinsic(CallInst *call) {
  StringRef name = call->getCalledFunction()->getName();
  builder.SetInsertPoint(call);
  if (name == "llvm.nvvm.barrier.cta.sync.aligned.all") {
    markPause(Pause::Barrier);
    call->eraseFromParent();
    return Error::success();
  }

  auto [prefix, axis] = name.rsplit('.');
  prefix.consume_front("llvm.nvvm.read.ptx.sreg.");
  auto field = StringSwitch<std::optional<size_t>>(prefix)
                   .Case("tid", offsetof(SimulatedThread, threadId))
                   .Case("ntid", offsetof(SimulatedThread, blockSize))
                   .Case("ctaid", offsetof(SimulatedThread, blockId))
                   .Case("nctaid", offsetof(SimulatedThread, gridSize))
                   .Default(std::nullopt);
  size_t dim = StringRef("xyz").find(axis);
  if (!field || dim == StringRef::npos)
    return createStringError("the simulator does not implement " + name);
  call->replaceAllUsesWith(builder.CreateLoad(
      call->getType(), getField(*field + dim * sizeof(uint32_t))));
  call->eraseFromParent();
  return Error::success();
}

void ResumableBuilder::instrument(Instruction *access) {
  auto *load = dyn_cast<LoadInst>(access);
  auto *store = dyn_cast<StoreInst>(access);
  Use &address = access->getOperandUse(store ? 1 : 0);
  Type *type = load ? load->getType() : access->getOperand(!store)->getType();
  auto bytes =
      static_cast<uint32_t>(module.getDataLayout().getTypeStoreSize(type));
  auto alignment = static_cast<uint32_t>(
      load || store ? getLoadStoreAlignment(access).value() : bytes);
  AccessKind kind = access->isAtomic() ? AccessKind::Atomic
                    : load             ? AccessKind::Read
                                       : AccessKind::Write;

  builder.SetInsertPoint(access);
  if (!load)
    markPause(Pause::Preempted);
  Value *hook = loadPointer(offsetof(SimulatedThread, access));
  Type *ptr = builder.getPtrTy(), *i32 = builder.getInt32Ty();
  bool isShared =
      address->getType()->getPointerAddressSpace() == kSharedAddressSpace;
  address.set(builder.CreateCall(
      FunctionType::get(ptr, {ptr, ptr, i32, i32, i32}, false), hook,
      {step->getArg(0), builder.CreateAddrSpaceCast(address, ptr),
       builder.getInt32(bytes), builder.getInt32(alignment),
       builder.getInt32(static_cast<uint32_t>(kind))}));

  auto *update = dyn_cast<AtomicRMWInst>(access);
  if (update && update->getOperation() == AtomicRMWInst::FAdd &&
      type->isFloatTy() && !isShared) {
    update->replaceAllUsesWith(
        builder.CreateCall(FunctionType::get(type, {ptr, type}, false),
                           loadPointer(offsetof(SimulatedThread, addFlushing)),
                           {address, update->getValOperand()}));
    update->eraseFromParent();
  } else if (access->isAtomic()) {
    setAtomicSyncScopeID(access, SyncScope::System);
  }
}

/// Splits the code at each pause, and moves every value that crosses blocks
/// into the frame, so that the dispatch can jump to any block.
void ResumableBuilder::insertPauses() {
  SmallVector<std::pair<BasicBlock *, Pause>> resumptions;
  for (auto [mark, reason] : pauses)
    resumptions.emplace_back(
        mark->getParent()->splitBasicBlock(mark->getNextNode()), reason);

  SmallVector<Instruction *> escaping;
  SmallVector<PHINode *> phis;
  for (Instruction &instruction : instructions(step)) {
    BasicBlock *block = instruction.getParent();
    if (auto *phi = dyn_cast<PHINode>(&instruction))
      phis.push_back(phi);
    if (!block->isEntryBlock() && !isa<AllocaInst>(instruction) &&
        any_of(instruction.users(), [&](User *user) {
          return isa<PHINode>(user) ||
                 cast<Instruction>(user)->getParent() != block;
        }))
      escaping.push_back(&instruction);
  }
  for (Instruction *instruction : escaping)
    DemoteRegToStack(*instruction);
  for (PHINode *phi : phis)
    DemotePHIToStack(phi);

  SmallVector<AllocaInst *> slots;
  for (Instruction &instruction : instructions(step))
    if (auto *slot = dyn_cast<AllocaInst>(&instruction))
      slots.push_back(slot);
  for (AllocaInst *slot : slots) {
    uint64_t count = cast<ConstantInt>(slot->getArraySize())->getZExtValue();
    slot->replaceAllUsesWith(reserve(
        offsetof(SimulatedThread, frame), info.frameBytes,
        ArrayType::get(slot->getAllocatedType(), count), slot->getAlign()));
    slot->eraseFromParent();
  }

  for (auto [number, resumption] : enumerate(resumptions)) {
    auto [block, reason] = resumption;
    BasicBlock *before = block->getSinglePredecessor();
    before->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(before);
    builder.CreateRet(builder.getInt8(static_cast<uint8_t>(reason)));
    dispatch->addCase(builder.getInt32(number + 1), block);
  }
}

Error ResumableBuilder::rewrite(ArrayRef<Instruction *> accesses) {
  placeSharedMemory();
  SmallVector<CallInst *> intrinsics;
  SmallVector<Instruction *> returns;
  for (Instruction &instruction : instructions(step)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    auto *slot = dyn_cast<AllocaInst>(&instruction);
    if (slot && !isa<ConstantInt>(slot->getArraySize()))
      return createStringError("the simulator has no dynamic stack");
    if (call && call->getCalledFunction() &&
        call->getCalledFunction()->getName().starts_with("llvm.nvvm."))
      intrinsics.push_back(call);
    else if (isa<ReturnInst>(instruction))
      returns.push_back(&instruction);
  }
  for (Instruction *instruction : returns) {
    builder.SetInsertPoint(instruction);
    builder.CreateRet(builder.getInt8(static_cast<uint8_t>(Pause::Finished)));
    instruction->eraseFromParent();
  }
  for (Instruction *access : accesses)
    instrument(access);
  for (CallInst *call : intrinsics)
    if (Error error = replaceIntrinsic(call))
      return error;
  insertPauses();
  return Error::success();
}

Expected<Function *> mlir::scatter::makeResumable(Function &kernel,
                                                  SimulatedKernel &info) {
  SmallVector<Instruction *> accesses;
  for (Instruction &instruction : instructions(kernel)) {
    if (!isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(
            instruction))
      continue;
    llvm::Value *address = instruction.getOperand(isa<StoreInst>(instruction));
    if (!isa<AllocaInst>(getUnderlyingObject(address)))
      accesses.push_back(&instruction);
  }
  ResumableBuilder builder(kernel, info);
  if (Error error = builder.rewrite(accesses))
    return std::move(error);
  return builder.getStep();
}
