//===- DescribeIndices.cpp - The index analysis as JSON -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/IR/Matchers.h"
#include "scatter/Analysis/IndexStructure.h"
#include "scatter/Optimize/Passes.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_SCATTERDESCRIBEINDICES
#include "scatter/Optimize/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;
namespace json = llvm::json;

namespace {
/// Writes expressions in terms of the function's arguments. Whatever cannot be
/// written so is null.
class ExprWriter {
public:
  json::Value write(const Expr &expr) {
    if (expr.isUnknown() || !fits(expr.getOffset()))
      return nullptr;
    auto offset = static_cast<int64_t>(expr.getOffset());
    if (expr.getTerms().empty())
      return offset;
    if (const Atom *atom = expr.getAtom())
      return write(*atom);
    json::Array sum{"sum", offset};
    for (auto [atom, factor] : expr.getTerms())
      sum.push_back(json::Array{"product", write(Expr(factor)), write(*atom)});
    return sum;
  }

private:
  static bool fits(WideInt value) {
    return Interval().contains({value, value});
  }

  /// An argument's number, or a constant's shape and values.
  static json::Value writeSource(Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      return argument.getArgNumber();
    DenseIntElementsAttr table;
    if (!matchPattern(value, m_Constant(&table)) ||
        Interval::of(table.getElementType()).lo == 0)
      return nullptr;
    json::Array values;
    for (const APInt &element : table)
      values.push_back(element.getSExtValue());
    return json::Object{{"shape", json::Array(table.getType().getShape())},
                        {"values", std::move(values)}};
  }

  static json::Array writeHead(const Atom &atom) {
    switch (atom.kind) {
    case Atom::Loop:
      return json::Array{"loop", atom.number};
    case Atom::Size:
      return json::Array{"size", writeSource(atom.value), atom.number};
    case Atom::Scalar:
      return json::Array{"scalar", writeSource(atom.value)};
    case Atom::Element:
      return json::Array{"element", writeSource(atom.value)};
    case Atom::Literal:
      return json::Array{"literal"};
    case Atom::Computed:
      if (auto comparison = atom.getComputedBy<arith::CmpIOp>())
        return json::Array{
            arith::stringifyCmpIPredicate(comparison.getPredicate())};
      return json::Array{atom.value.getDefiningOp()->getName().getStringRef()};
    case Atom::Min:
      return json::Array{"min"};
    case Atom::Max:
      return json::Array{"max"};
    case Atom::Product:
      return json::Array{"product"};
    case Atom::FloorDiv:
      return json::Array{"floordiv"};
    case Atom::Mod:
      return json::Array{"mod"};
    }
    llvm_unreachable("unknown kind of atom");
  }

  json::Value write(const Atom &atom) {
    if (--budget < 0)
      return nullptr;
    if (atom.definition)
      return write(*atom.definition);
    json::Array list = writeHead(atom);
    if (atom.kind != Atom::Loop)
      for (const Expr &operand : atom.operands)
        list.push_back(write(operand));
    return list;
  }

  /// Atoms share operands, so their tree can be exponentially large.
  int64_t budget = 1024;
};
} // namespace

static json::Value describe(const Expr &expr) {
  return ExprWriter().write(expr);
}

static json::Value describe(const DimAccess &access) {
  json::Value stripe = nullptr;
  if (access.stripe)
    stripe = json::Object{{"offset", describe(access.stripe->offset)},
                          {"loop", access.stripe->loop},
                          {"stride", access.stripe->stride}};
  return json::Object{
      {"index", describe(access.index)},
      {"loops", json::Array(listLoops(access.index.getLoops()))},
      {"stripe", std::move(stripe)},
      {"whole", access.isWhole}};
}

static json::Value describe(const IndexStructure &structure) {
  json::Array loops, dims;
  for (const ReassociationIndices &parts : structure.parts) {
    json::Array sizes;
    for (int64_t part : parts)
      sizes.push_back(describe(structure.loopSizes[part]));
    loops.push_back(std::move(sizes));
  }
  for (const DimAccess &access : structure.dims)
    dims.push_back(describe(access));
  return json::Object{{"summary", structure.describe()},
                      {"loops", std::move(loops)},
                      {"dims", std::move(dims)}};
}

namespace {
struct DescribeIndices
    : scatter::impl::ScatterDescribeIndicesBase<DescribeIndices> {
  void runOnOperation() override {
    SymbolicEvaluator evaluator;
    getOperation()->walk([&](IndexedOpInterface op) {
      FailureOr<IndexStructure> structure =
          IndexStructure::analyze(op, evaluator);
      json::Value description =
          failed(structure) ? json::Value(nullptr) : describe(*structure);
      emitRemark(op.getLoc()) << llvm::formatv("{0}", description).str();
    });
    markAllAnalysesPreserved();
  }
};
} // namespace
