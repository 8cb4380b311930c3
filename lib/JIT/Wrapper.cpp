//===- Wrapper.cpp - A function as a scatter_entry ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Wrapper.h"

#include "scatter/Runtime/Boundary.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using mlir::scatter::Signature;
using mlir::scatter::ValueType;

static size_t countWords(ArrayRef<ValueType> types) {
  size_t words = 0;
  for (const ValueType &type : types)
    words += type.getNumWords();
  return words;
}

static Value *callRuntime(IRBuilder<> &b, StringRef name, Type *result,
                          ArrayRef<Value *> operands) {
  auto types = map_to_vector(operands, [](Value *v) { return v->getType(); });
  return b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(
                          name, FunctionType::get(result, types, false)),
                      operands);
}

/// Calls `name` with `words` and a table of the arrays among them.
static void passArrays(IRBuilder<> &b, StringRef name, Value *words,
                       ArrayRef<ValueType> types) {
  SmallVector<scatter_rt::ArrayWords> arrays;
  int64_t number = 0, word = 0;
  for (const ValueType &type : types) {
    if (type.kind != ValueType::Kind::Scalar)
      arrays.push_back({number, word, static_cast<int64_t>(type.shape.size()),
                        getByteWidth(type.element), type.written,
                        type.noalias});
    ++number;
    word += static_cast<int64_t>(type.getNumWords());
  }
  if (arrays.empty())
    return;
  GlobalVariable *table = b.CreateGlobalString(StringRef(
      reinterpret_cast<const char *>(arrays.data()), arrays.size_in_bytes()));
  table->setAlignment(Align::Of<scatter_rt::ArrayWords>());
  callRuntime(b, name, b.getVoidTy(),
              {words, table, b.getInt64(arrays.size())});
}

LogicalResult mlir::scatter::buildWrapper(Function &callee,
                                          const Signature &signature,
                                          StringRef symbol) {
  llvm::Module &module = *callee.getParent();
  IRBuilder<> b(module.getContext());
  auto *entry = Function::Create(
      llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getPtrTy()},
                              /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, symbol, module);
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", entry));
  if (any_of(signature.arguments,
             [](const ValueType &type) { return type.written; }))
    passArrays(b, "scatter_rt_check_arguments", entry->getArg(0),
               signature.arguments);

  size_t word = 0;
  auto takeWords = [&](llvm::Value *base, llvm::Type *type) {
    llvm::Value *address = b.CreateConstGEP1_64(b.getInt64Ty(), base, word);
    word += divideCeil(module.getDataLayout().getTypeAllocSize(type), 8);
    return address;
  };
  auto getStored = [&](llvm::Type *type) {
    bool isNarrow = type->isIntegerTy() && type->getIntegerBitWidth() < 8;
    return isNarrow ? b.getInt8Ty() : type;
  };
  SmallVector<llvm::Value *> operands;
  for (llvm::Type *type : callee.getFunctionType()->params()) {
    llvm::Value *value =
        b.CreateLoad(getStored(type), takeWords(entry->getArg(0), type));
    operands.push_back(type->isIntegerTy(1) ? b.CreateIsNotNull(value)
                                            : b.CreateTrunc(value, type));
  }
  if (word != countWords(signature.arguments))
    return failure();
  llvm::Value *returned = b.CreateCall(&callee, operands);

  word = 0;
  unsigned numResults = signature.results.size();
  for (unsigned i = 0; i < numResults; ++i) {
    llvm::Value *result =
        numResults == 1 ? returned : b.CreateExtractValue(returned, i);
    result = b.CreateZExt(result, getStored(result->getType()));
    b.CreateStore(result, takeWords(entry->getArg(1), result->getType()));
  }
  passArrays(b, "scatter_rt_deliver_results", entry->getArg(1),
             signature.results);
  b.CreateRetVoid();
  return success(word == countWords(signature.results) &&
                 entry->getName() == symbol);
}

/// A product as its constant part and its other factors, which can be compared.
static std::pair<uint64_t, SmallVector<Value *>>
factorize(uint64_t constant, ArrayRef<Value *> factors) {
  SmallVector<Value *> unknown;
  for (Value *factor : factors) {
    if (auto *known = dyn_cast<ConstantInt>(factor))
      constant *= known->getZExtValue();
    else
      unknown.push_back(factor);
  }
  sort(unknown);
  return {constant, unknown};
}

/// `getField` gives a member of the result's descriptor, or null.
static void allocateOnHost(int64_t number, const ValueType &type,
                           function_ref<Value *(ArrayRef<unsigned>)> getField,
                           const SmallPtrSetImpl<BasicBlock *> &blocksInLoops) {
  auto *call = dyn_cast_or_null<CallInst>(getField(1));
  if (!call || call->getCalledOperand()->getName() != "scatter_rt_alloc" ||
      blocksInLoops.contains(call->getParent()))
    return;
  SmallVector<Value *> sizes, allocated(drop_begin(call->args(), 2));
  allocated.push_back(call->getArgOperand(0));
  for (unsigned d = 0; d < type.shape.size(); ++d)
    sizes.push_back(getField({3, d}));
  int64_t width = getByteWidth(type.element);
  if (is_contained(sizes, nullptr) ||
      factorize(width, sizes) != factorize(1, allocated))
    return;

  IRBuilder<> b(&call->getFunction()->front().front());
  Value *shape = b.CreateAlloca(ArrayType::get(b.getInt64Ty(), sizes.size()));
  b.SetInsertPoint(call);
  for (auto [d, size] : enumerate(sizes))
    b.CreateStore(size, b.CreateConstGEP1_64(b.getInt64Ty(), shape, d));
  call->replaceAllUsesWith(callRuntime(b, "scatter_rt_alloc_result",
                                       b.getPtrTy(),
                                       {b.getInt64(number), b.getInt64(width),
                                        b.getInt64(sizes.size()), shape}));
  call->eraseFromParent();
}

void mlir::scatter::allocateResultsOnHost(Function &callee,
                                          const Signature &signature) {
  SmallPtrSet<BasicBlock *, 32> blocksInLoops;
  SmallVector<ReturnInst *> exits;
  for (auto blocks = scc_begin(&callee); !blocks.isAtEnd(); ++blocks) {
    if (blocks.hasCycle())
      blocksInLoops.insert_range(*blocks);
    else if (auto *exit =
                 dyn_cast<ReturnInst>(blocks->front()->getTerminator()))
      exits.push_back(exit);
  }
  if (exits.size() != 1 || !callee.hasOneUse())
    return;
  for (unsigned number = 0; number < signature.results.size(); ++number) {
    auto getField = [&](ArrayRef<unsigned> field) {
      SmallVector<unsigned> path(signature.results.size() > 1, number);
      append_range(path, field);
      return FindInsertedValue(exits.front()->getReturnValue(), path);
    };
    const ValueType &type = signature.results[number];
    if (type.kind != ValueType::Kind::Scalar && type.strides.empty())
      allocateOnHost(number, type, getField, blocksInLoops);
  }
}
