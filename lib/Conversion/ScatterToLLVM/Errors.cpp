//===- Errors.cpp - What a failed scatter.require does --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/IR/Rewriting.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_ERRORSTORUNTIMEPASS
#define GEN_PASS_DEF_REQUIRETOASSERTPASS
#include "scatter/Conversion/ScatterToLLVM/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

/// Marks a `scatter.require` whose argument is the address of a C string.
constexpr StringLiteral kTextArgument = "scatter.text_argument";

namespace {
/// Literal text, or a placeholder and its value.
struct Piece {
  std::string text;
  Value argument;
};
using Message = SmallVector<Piece>;
} // namespace

static void appendName(Message &message, Location loc) {
  if (auto name = loc->findInstanceOf<NameLoc>())
    message.push_back({(" (in '" + name.getName().strref() + "')").str(), {}});
}

/// With a `builder`, each number in `text` becomes a value, so that an error
/// reports the same values whether or not they were known to the compiler.
static void appendText(Message &message, StringRef text,
                       ImplicitLocOpBuilder *builder) {
  static const llvm::Regex number("(^|[[ ])(0|-?[1-9][0-9]*)($|[], ])");
  SmallVector<StringRef> groups;
  for (int64_t value = 0; builder && number.match(text, &groups) &&
                          llvm::to_integer(groups[2], value);) {
    message.push_back({{text.begin(), groups[2].begin()}, {}});
    message.push_back({"{}", buildIndex(*builder, value)});
    text = text.drop_front(groups[2].end() - text.begin());
  }
  message.push_back({text.str(), {}});
}

static Message getMessage(RequireOp op,
                          ImplicitLocOpBuilder *builder = nullptr) {
  Message message;
  StringRef rest = op.getMessage();
  for (Value argument : op.getArgs()) {
    size_t start = std::min(rest.find("{}"), rest.find("{u}"));
    size_t end = rest.find('}', start) + 1;
    StringRef placeholder =
        op->hasAttr(kTextArgument) ? "{s}" : rest.slice(start, end);
    appendText(message, rest.take_front(start), builder);
    message.push_back({placeholder.str(), argument});
    rest = rest.drop_front(end);
  }
  appendText(message, rest, builder);
  appendName(message, op.getLoc());
  return message;
}

void scatter::lowerToAssert(RequireOp op) {
  std::string text;
  for (const Piece &piece : getMessage(op))
    text += piece.argument ? "?" : piece.text;
  if (auto place = op.getLoc()->findInstanceOf<FileLineColRange>())
    text += llvm::formatv(" at {0}:{1}:{2}", place.getFilename().strref(),
                          place.getStartLine(), place.getStartColumn());
  OpBuilder builder(op);
  cf::AssertOp::create(builder, op.getLoc(), op.getCondition(), text);
  op.erase();
}

namespace {
struct RequireToAssertPass
    : scatter::impl::RequireToAssertPassBase<RequireToAssertPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->walk(
        [&](RequireOp op) { assume ? op.erase() : lowerToAssert(op); });
  }
};

class RaiseBuilder {
public:
  RaiseBuilder(ModuleOp module, LLVM::LLVMFuncOp raise)
      : builder(module.getContext()), symbols(module), raise(raise) {}

  /// Replaces `op` by a branch to a call of `scatter_rt_raise`.
  void replace(Operation *op, Value condition, ErrorKind kind,
               const Message &message) {
    Location loc = op->getLoc();
    Block *before = op->getBlock();
    Block *after = before->splitBlock(op);
    Block *failure = builder.createBlock(before->getParent());
    LLVM::CallOp::create(builder, loc, raise,
                         buildOperands(loc, kind, message));
    LLVM::UnreachableOp::create(builder, loc);
    builder.setInsertionPointToEnd(before);
    cf::CondBranchOp::create(builder, loc, condition, after, failure);
    op->erase();
  }

private:
  SmallVector<Value> buildOperands(Location loc, ErrorKind kind,
                                   const Message &message) {
    SmallVector<Value> operands(2);
    std::string format;
    for (const auto &[text, argument] : message) {
      if (argument) {
        format += text;
        operands.push_back(arith::IndexCastOp::create(
            builder, loc, builder.getI64Type(), argument));
      } else if (StringRef(text).contains('{')) {
        // A user's text must not be read as a placeholder.
        format += "{s}";
        operands.push_back(buildString(loc, text));
      } else {
        format += text;
      }
    }
    operands[0] = arith::ConstantOp::create(
        builder, loc, builder.getI32IntegerAttr(static_cast<int32_t>(kind)));
    operands[1] = buildString(loc, format);
    return operands;
  }

  Value buildString(Location loc, StringRef text) {
    std::string bytes = text.str();
    llvm::replace(bytes, '\0', ' ');
    bytes.push_back('\0');
    LLVM::GlobalOp &global = strings[bytes];
    if (!global) {
      OpBuilder detached(builder.getContext());
      global = LLVM::GlobalOp::create(
          detached, loc,
          LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
          /*isConstant=*/true, LLVM::Linkage::Private, "scatter_message",
          builder.getStringAttr(bytes));
      symbols.insert(global);
    }
    return LLVM::AddressOfOp::create(builder, loc, global);
  }

  OpBuilder builder;
  SymbolTable symbols;
  LLVM::LLVMFuncOp raise;
  llvm::StringMap<LLVM::GlobalOp> strings;
};

struct ErrorsToRuntimePass
    : scatter::impl::ErrorsToRuntimePassBase<ErrorsToRuntimePass> {
  void runOnOperation() override {
    SmallVector<Operation *> checks;
    for (auto function : getOperation().getOps<FunctionOpInterface>())
      for (Operation &op : function.getFunctionBody().getOps())
        if (isa<RequireOp, cf::AssertOp>(op))
          checks.push_back(&op);
    if (checks.empty())
      return;

    MLIRContext *context = &getContext();
    OpBuilder builder(context);
    FailureOr<LLVM::LLVMFuncOp> raise = LLVM::lookupOrCreateFn(
        builder, getOperation(), "scatter_rt_raise",
        {builder.getI32Type(), LLVM::LLVMPointerType::get(context)},
        LLVM::LLVMVoidType::get(context), /*isVarArg=*/true);
    if (failed(raise))
      return signalPassFailure();

    RaiseBuilder raises(getOperation(), *raise);
    for (Operation *op : checks) {
      if (auto require = dyn_cast<RequireOp>(op)) {
        ImplicitLocOpBuilder before(op->getLoc(), op);
        raises.replace(op, require.getCondition(), require.getKind(),
                       getMessage(require, &before));
        continue;
      }
      auto assertion = cast<cf::AssertOp>(op);
      Message message{{assertion.getMsg().str(), {}}};
      appendName(message, op->getLoc());
      raises.replace(op, assertion.getArg(), ErrorKind::Value, message);
    }
  }
};
} // namespace
