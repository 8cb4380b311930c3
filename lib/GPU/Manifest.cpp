//===- Manifest.cpp - The host program as JSON ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Manifest.h"

#include "DeviceCode.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "scatter/IR/NamedOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Base64.h"

using namespace mlir;
using namespace mlir::scatter;
namespace json = llvm::json;

constexpr int kManifestVersion = 1;

/// JSON holds only valid UTF-8.
static std::string toText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

static std::string print(Type type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

static json::Array describeSizes(ArrayRef<int64_t> sizes) {
  json::Array array;
  for (int64_t size : sizes)
    array.push_back(ShapedType::isDynamic(size) ? json::Value(nullptr) : size);
  return array;
}

static json::Value describeType(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return json::Object{{"type", print(type)}};
  return json::Object{
      {"type", print(memref.getElementType())},
      {"shape", describeSizes(memref.getShape())},
      {"contiguous", memref.getLayout().isIdentity()},
      {"strides", describeSizes(memref.getStridesAndOffset().first)}};
}

static json::Array describeTypes(TypeRange types) {
  return json::Array(llvm::map_range(types, describeType));
}

static int64_t getWidth(Type type) {
  return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64;
}

/// The elements of a constant as they lie in memory.
static std::string getBytes(DenseElementsAttr elements) {
  if (elements.getElementType().isInteger(1)) {
    auto values = elements.getValues<bool>();
    return {values.begin(), values.end()};
  }
  std::string bytes;
  int64_t copies = elements.isSplat() ? elements.getNumElements() : 1;
  while (copies-- > 0)
    llvm::append_range(bytes, elements.getRawData());
  return bytes;
}

namespace {
class ManifestBuilder {
public:
  /// Sets `failed` at an op that the format has no step for.
  json::Value describe(Region &region);
  bool failed = false;

private:
  json::Value use(Value value);
  json::Array use(ValueRange values) {
    return json::Array(
        llvm::map_range(values, [&](Value value) { return use(value); }));
  }
  json::Array use(ArrayRef<OpFoldResult> values) {
    return json::Array(llvm::map_range(values, [&](OpFoldResult value) {
      std::optional<int64_t> constant = getConstantIntValue(value);
      return constant ? json::Value(*constant) : use(cast<Value>(value));
    }));
  }
  /// The name of the step for `op`, or nothing. Adds its fields to `step`.
  StringRef describe(Operation *op, json::Object &step);
  StringRef describeCopy(gpu::MemcpyOp op, json::Object &step);

  DenseMap<Value, size_t> numbers;
};
} // namespace

json::Value ManifestBuilder::use(Value value) {
  APInt integer;
  APFloat real(0.0);
  if (matchPattern(value, m_ConstantInt(&integer)))
    return integer.getSExtValue();
  if (matchPattern(value, m_ConstantFloat(&real)))
    return real.bitcastToAPInt().getSExtValue();
  size_t next = numbers.size();
  return "%" + std::to_string(numbers.try_emplace(value, next).first->second);
}

StringRef ManifestBuilder::describeCopy(gpu::MemcpyOp op, json::Object &step) {
  auto type = cast<MemRefType>(op.getSrc().getType());
  auto source = op.getSrc().getDefiningOp<memref::GetGlobalOp>();
  if (!source) {
    step["in"] = json::Array{use(op.getSrc())};
    step["out"] = json::Array{use(op.getDst())};
    step["bits"] = getWidth(type.getElementType());
    return type.getRank() == 0 ? "read" : "";
  }
  auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
      op, source.getNameAttr());
  auto elements =
      dyn_cast_if_present<DenseElementsAttr>(global.getConstantInitValue());
  if (!elements)
    return "";
  step["in"] = json::Array{use(op.getDst())};
  step["base64"] = llvm::encodeBase64(getBytes(elements));
  return "write";
}

StringRef ManifestBuilder::describe(Operation *op, json::Object &step) {
  using namespace arith;
  StringRef name = op->getName().stripDialect();
  return TypeSwitch<Operation *, StringRef>(op)
      .Case<AddIOp, SubIOp, MulIOp, DivSIOp, DivUIOp, RemSIOp, RemUIOp,
            CeilDivSIOp, CeilDivUIOp, FloorDivSIOp, AndIOp, OrIOp, XOrIOp,
            ShLIOp, ShRSIOp, ShRUIOp, MinSIOp, MaxSIOp, MinUIOp, MaxUIOp>(
          [&](auto binary) {
            step["bits"] = getWidth(binary.getType());
            return name;
          })
      .Case([&](CmpIOp compare) {
        step["bits"] = getWidth(compare.getLhs().getType());
        return stringifyCmpIPredicate(compare.getPredicate());
      })
      .Case<IndexCastOp, IndexCastUIOp, ExtSIOp, ExtUIOp, TruncIOp, BitcastOp>(
          [&](auto conversion) {
            step["from"] = getWidth(conversion.getIn().getType());
            step["bits"] = getWidth(conversion.getType());
            return isa<IndexCastUIOp, ExtUIOp>(op) ? "convertui" : "convertsi";
          })
      .Case<SelectOp, memref::DimOp, scf::IfOp, scf::ForOp, scf::WhileOp>(
          [&](auto) { return name; })
      .Case<scf::YieldOp, scf::ConditionOp, func::ReturnOp>(
          [](auto) { return "yield"; })
      .Case<memref::CastOp, memref::LoadOp, UnrealizedConversionCastOp>(
          [](auto) { return "alias"; })
      .Case([](memref::ExtractStridedMetadataOp) { return "metadata"; })
      .Case([](memref::ExtractAlignedPointerAsIndexOp) { return "address"; })
      .Case([&](memref::ReinterpretCastOp view) {
        step["in"] = json::Array{use(view.getSource()),
                                 use(view.getMixedOffsets()).front()};
        step["sizes"] = use(view.getMixedSizes());
        step["strides"] = use(view.getMixedStrides());
        return "view";
      })
      .Case([&](gpu::AllocOp alloc) {
        step["type"] = print(alloc.getType().getElementType());
        step["in"] =
            use(getMixedValues(alloc.getType().getShape(),
                               alloc.getDynamicSizes(), alloc.getContext()));
        return "allocate";
      })
      .Case([](gpu::DeallocOp) { return "free"; })
      .Case([&](gpu::MemcpyOp copy) { return describeCopy(copy, step); })
      .Case([&](gpu::LaunchFuncOp launch) {
        auto describeDims = [&](gpu::KernelDim3 dims) {
          return json::Array{use(dims.x), use(dims.y), use(dims.z)};
        };
        step["kernel"] = launch.getKernelName().str();
        step["grid"] = describeDims(launch.getGridSizeOperandValues());
        step["block"] = describeDims(launch.getBlockSizeOperandValues());
        step["in"] = use(launch.getKernelOperands());
        return "launch";
      })
      .Case([&](RequireOp require) {
        step["kind"] = stringifyErrorKind(require.getKind());
        step["message"] = toText(require.getMessage());
        return "require";
      })
      .Case([&](func::CallOp call) {
        step["function"] = toText(call.getCallee());
        return "call";
      })
      .Default(StringRef());
}

json::Value ManifestBuilder::describe(Region &region) {
  json::Array steps;
  json::Array arguments = use(ValueRange(region.getArguments()));
  for (Operation &op : region.getOps()) {
    // Constants appear at their uses, and host memory in `read` and `write`.
    if (isa<memref::AllocaOp, memref::GetGlobalOp>(op) ||
        (isa<arith::ConstantOp>(op) &&
         op.getResult(0).getType().isIntOrIndexOrFloat()))
      continue;
    json::Object step{{"in", use(op.getOperands())}};
    if (op.getNumResults() != 0)
      step["out"] = use(op.getResults());
    StringRef name = describe(&op, step);
    if (name.empty() && !std::exchange(failed, true))
      op.emitOpError("runs on the host, and a manifest has no step for it");
    step["op"] = name;
    if (op.getNumRegions() != 0)
      step["blocks"] = json::Array(llvm::map_range(
          op.getRegions(), [&](Region &nested) { return describe(nested); }));
    steps.push_back(std::move(step));
  }
  return json::Object{{"arguments", std::move(arguments)},
                      {"steps", std::move(steps)}};
}

FailureOr<json::Object> scatter::buildManifest(func::FuncOp entry) {
  auto module = entry->getParentOfType<ModuleOp>();
  json::Object functions, kernels;
  for (auto function : module.getOps<func::FuncOp>()) {
    ManifestBuilder builder;
    if (function.isExternal())
      return function.emitError("a manifest cannot call an external function");
    functions[toText(function.getName())] =
        builder.describe(function.getBody());
    if (builder.failed)
      return failure();
  }
  module.walk([&](gpu::LaunchFuncOp launch) {
    kernels[launch.getKernelName().str()] =
        describeTypes(launch.getKernelOperands().getTypes());
  });
  return json::Object{{"version", kManifestVersion},
                      {"entry", toText(entry.getName())},
                      {"arguments", describeTypes(entry.getArgumentTypes())},
                      {"results", describeTypes(entry.getResultTypes())},
                      {"kernels", std::move(kernels)},
                      {"functions", std::move(functions)}};
}
