//===- Describe.cpp - The ops of a text, as data --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/AsmState.h"
#include "scatter/IR/ScatterDialect.h"
#include "scatter/JIT/Session.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::scatter;
using llvm::json::fixUTF8;

static OpSummary summarize(Operation *op, const AsmParserState &state) {
  OpSummary summary;
  summary.name = fixUTF8(op->getName().getStringRef());
  summary.location = fixUTF8(describeLocation(op->getLoc()));
  for (NamedAttribute attribute : op->getAttrDictionary()) {
    auto set = [&](auto value) {
      summary.attributes[fixUTF8(attribute.getName())] = std::move(value);
    };
    if (auto text = dyn_cast<StringAttr>(attribute.getValue()))
      set(fixUTF8(text));
    else if (auto reduction = dyn_cast<ReductionAttr>(attribute.getValue()))
      set(stringifyReduction(reduction.getValue()).str());
    else if (auto numbers = dyn_cast<DenseI64ArrayAttr>(attribute.getValue()))
      set(numbers.asArrayRef().vec());
  }
  if (op->getNumRegions() == 0 || op->getRegion(0).empty())
    return summary;
  if (const auto *block = state.getBlockDef(&op->getRegion(0).front()))
    for (const auto &argument : block->arguments)
      summary.arguments.emplace_back(
          StringRef(argument.loc.Start.getPointer(),
                    argument.loc.End.getPointer() -
                        argument.loc.Start.getPointer())
              .drop_front());
  return summary;
}

llvm::Expected<std::vector<OpSummary>> scatter::describeOps(StringRef given) {
  using Summaries = std::vector<OpSummary>;
  given.consume_front("\xEF\xBB\xBF");
  return isolate<Summaries>([text =
                                 given.str()]() -> llvm::Expected<Summaries> {
    Summaries ops;
    // Only a parser that keeps its state knows where each op was written.
    auto work = [&](ModuleOp module) {
      llvm::SourceMgr source;
      source.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, "input"),
                                {});
      Block block;
      AsmParserState state;
      if (failed(parseAsmSourceFile(source, &block,
                                    ParserConfig(module.getContext()), &state)))
        return failure();
      for (const auto &definition : state.getOpDefs()) {
        if (!definition.loc.isValid())
          continue;
        ops.push_back(summarize(definition.op, state));
        ops.back().line = source.FindLineNumber(definition.loc.Start);
      }
      return success();
    };
    std::vector<Remark> remarks;
    if (llvm::Error error =
            withModule(text, /*allowUnregistered=*/true, remarks, work))
      return error;
    llvm::sort(ops, [](const OpSummary &a, const OpSummary &b) {
      return a.line < b.line;
    });
    return ops;
  });
}
