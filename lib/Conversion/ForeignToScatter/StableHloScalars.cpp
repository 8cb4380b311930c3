//===- StableHloScalars.cpp - StableHLO's arithmetic on scalars -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "StableHlo.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/Builders/Combine.h"
#include "scatter/IR/ElementTypes.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

/// Bounds the calls within calls that are inlined, and so a recursion.
constexpr unsigned kMaxCallDepth = 16;

namespace {
/// One element of an element-wise op. Each rule gives null for a type that it
/// does not know.
struct Element {
  Val operator[](size_t number) const { return e(in[number]); }
  Type getType() const { return in.back().getType(); }
  bool isFloat() const { return isa<FloatType>(getType()); }
  bool isInteger() const { return getType().isInteger(); }

  Emitter &e;
  Operation *op;
  ValueRange in;
  /// Of the last input. A bool counts as unsigned.
  bool isUnsigned;
};

struct Rule {
  size_t arity = 0;
  Value (*build)(const Element &) = nullptr;
};
} // namespace

template <Reduction reduction>
static Value combine(const Element &x) {
  bool isOrdered = reduction == Reduction::Min || reduction == Reduction::Max;
  if (isa<ComplexType>(x.getType())) {
    if (isOrdered)
      return nullptr;
    return reduction == Reduction::Mul   ? x[0] * x[1]
           : reduction == Reduction::Add ? x[0] + x[1]
                                         : x[0] - x[1];
  }
  if (x.getType().isInteger(1) && reduction == Reduction::Sub)
    return nullptr;
  return emitCombine(x.e, reduction, x.isUnsigned, x[0], x[1]);
}

template <typename OpTy>
static Value onFloats(const Element &x) {
  return x.isFloat() ? OpTy::create(x.e, x.getType(), x.in) : Value();
}

template <typename OpTy>
static Value onIntegers(const Element &x) {
  return x.isInteger() ? OpTy::create(x.e, x.getType(), x.in) : Value();
}

/// As in XLA, an integer divided by 0 has all bits set.
static Value divide(const Element &x) {
  if (!x.isInteger())
    return x[0] / x[1];
  return x[1].eq(0).select(
      -1, emitCombine(x.e, Reduction::Div, x.isUnsigned, x[0], x[1]));
}

static Value takeRemainder(const Element &x) {
  if (!x.isInteger())
    return onFloats<arith::RemFOp>(x);
  return x[0] - x.e(divide(x)) * x[1];
}

/// A shift by the width or more, which is poison in `arith`, shifts all out.
template <typename OpTy>
static Value shift(const Element &x) {
  if (!x.isInteger())
    return nullptr;
  auto width = static_cast<int64_t>(x.getType().getIntOrFloatBitWidth());
  Val fits = x[1].below(width);
  Value shifted = OpTy::create(x.e, x[0], fits.select(x[1], width - 1));
  return std::is_same_v<OpTy, arith::ShRSIOp> ? shifted
                                              : fits.select(shifted, 0);
}

static Value compare(const Element &x) {
  // These print as `#stablehlo<comparison_direction LT>`.
  Attribute direction = x.op->getAttr("comparison_direction"),
            kind = x.op->getAttr("compare_type");
  if (!direction || (kind && StringRef(print(kind)).contains("TOTALORDER")))
    return nullptr;
  std::string name =
      StringRef(print(direction)).rtrim('>').take_back(2).lower();
  if (x.isFloat()) {
    auto test =
        arith::symbolizeCmpFPredicate((name == "ne" ? "u" : "o") + name);
    return test ? arith::CmpFOp::create(x.e, *test, x[0], x[1]) : Value();
  }
  if (!x.isInteger())
    return name == "eq" ? x[0].eq(x[1]) : name == "ne" ? ~x[0].eq(x[1]) : Val();
  if (name != "eq" && name != "ne")
    name.insert(0, x.isUnsigned ? "u" : "s");
  auto test = arith::symbolizeCmpIPredicate(name);
  return test ? arith::CmpIOp::create(x.e, *test, x[0], x[1]) : Value();
}

static Value clamp(const Element &x) {
  if (isa<ComplexType>(x.getType()))
    return nullptr;
  return emitCombine(x.e, Reduction::Min, x.isUnsigned,
                     emitCombine(x.e, Reduction::Max, x.isUnsigned, x[0], x[1]),
                     x[2]);
}

static Value takeSign(const Element &x) {
  if (x.isInteger())
    return x.isUnsigned ? x[0].eq(0).select(x[0], 1) : x[0].min(1).max(-1);
  if (!x.isFloat())
    return nullptr;
  Value isNonzero = arith::CmpFOp::create(x.e, arith::CmpFPredicate::ONE, x[0],
                                          x.e.constant(x.getType(), 0));
  Value one = math::CopySignOp::create(x.e, x.e.constant(x.getType(), 1), x[0]);
  return x.e(isNonzero).select(one, x[0]);
}

static Value raise(const Element &x) {
  return x.isInteger() && !x.isUnsigned ? onIntegers<math::IPowIOp>(x)
                                        : onFloats<math::PowFOp>(x);
}

static Value convertFloat(Emitter &e, Value value, Type type) {
  unsigned from = value.getType().getIntOrFloatBitWidth(),
           to = type.getIntOrFloatBitWidth();
  if (value.getType() == type)
    return value;
  if (from == to)
    return convertFloat(e, convertFloat(e, value, e.getF32Type()), type);
  return from < to ? Value(arith::ExtFOp::create(e, type, value))
                   : arith::TruncFOp::create(e, type, value);
}

/// Saturates, and takes NaN to 0, as XLA does. In `arith` both are poison.
static Value truncate(Emitter &e, Value value, Type type, bool isUnsigned) {
  unsigned bits = type.getIntOrFloatBitWidth() - (isUnsigned ? 0 : 1);
  Value wide = convertFloat(e, value, e.getF64Type());
  auto is = [&](arith::CmpFPredicate test, double limit) {
    return e(arith::CmpFOp::create(
        e, test, wide, arith::ConstantOp::create(e, e.getF64FloatAttr(limit))));
  };
  double end = std::ldexp(1.0, static_cast<int>(bits));
  Val result = e(isUnsigned ? Value(arith::FPToUIOp::create(e, type, wide))
                            : arith::FPToSIOp::create(e, type, wide));
  result =
      is(arith::CmpFPredicate::OGE, end)
          .select(emitIdentity(e, Reduction::Min, isUnsigned, type), result);
  result =
      is(arith::CmpFPredicate::OLE, isUnsigned ? 0 : -end)
          .select(emitIdentity(e, Reduction::Max, isUnsigned, type), result);
  return is(arith::CmpFPredicate::UNO, 0).select(0, result);
}

static Value convert(const Element &x) {
  Type wanted = getElementTypeOrSelf(x.op->getResult(0)),
       type = getSignless(wanted);
  if (type == x.getType())
    return x[0];
  if (!type.isIntOrFloat() || !x.getType().isIntOrFloat())
    return nullptr;
  if (type.isInteger(1))
    return ~x[0].eq(0);
  if (x.isFloat())
    return type.isInteger()
               ? truncate(x.e, x[0], type, wanted.isUnsignedInteger())
               : convertFloat(x.e, x[0], type);
  if (type.isInteger())
    return x[0].to(type, x.isUnsigned);
  return x.isUnsigned ? Value(arith::UIToFPOp::create(x.e, type, x[0]))
                      : arith::SIToFPOp::create(x.e, type, x[0]);
}

static Rule findArithmetic(StringRef name) {
  using X = const Element &;
  return llvm::StringSwitch<Rule>(name.consume_front("stablehlo.") ? name : "")
      .Case("add", {2, combine<Reduction::Add>})
      .Case("subtract", {2, combine<Reduction::Sub>})
      .Case("multiply", {2, combine<Reduction::Mul>})
      .Case("minimum", {2, combine<Reduction::Min>})
      .Case("maximum", {2, combine<Reduction::Max>})
      .Case("divide", {2, divide})
      .Case("remainder", {2, takeRemainder})
      .Case("power", {2, raise})
      .Case("log", {1, onFloats<math::LogOp>})
      .Case("and", {2, onIntegers<arith::AndIOp>})
      .Case("or", {2, onIntegers<arith::OrIOp>})
      .Case("xor", {2, onIntegers<arith::XOrIOp>})
      .Case("shift_left", {2, shift<arith::ShLIOp>})
      .Case("shift_right_logical", {2, shift<arith::ShRUIOp>})
      .Case("shift_right_arithmetic", {2, shift<arith::ShRSIOp>})
      .Case("not",
            {1, [](X x) -> Value { return x.isInteger() ? ~x[0] : Val(); }})
      .Case("negate", {1, [](X x) -> Value { return -x[0]; }})
      .Case("abs", {1,
                    [](X x) -> Value {
                      return x.isInteger() ? x[0].max(-x[0])
                                           : onFloats<math::AbsFOp>(x);
                    }})
      .Case("sign", {1, takeSign})
      .Case("compare", {2, compare})
      .Case("clamp", {3, clamp})
      .Case("select", {3, [](X x) -> Value { return x[0].select(x[1], x[2]); }})
      .Case("convert", {1, convert})
      .Default({});
}

/// What only a combiner may hold.
static Rule findFunction(StringRef name) {
  using X = const Element &;
  return llvm::StringSwitch<Rule>(name.consume_front("stablehlo.") ? name : "")
      .Case("exponential", {1, onFloats<math::ExpOp>})
      .Case("exponential_minus_one", {1, onFloats<math::ExpM1Op>})
      .Case("log_plus_one", {1, onFloats<math::Log1pOp>})
      .Case("sqrt", {1, onFloats<math::SqrtOp>})
      .Case("rsqrt", {1, onFloats<math::RsqrtOp>})
      .Case("sine", {1, onFloats<math::SinOp>})
      .Case("cosine", {1, onFloats<math::CosOp>})
      .Case("tan", {1, onFloats<math::TanOp>})
      .Case("tanh", {1, onFloats<math::TanhOp>})
      .Case("atan2", {2, onFloats<math::Atan2Op>})
      .Case("floor", {1, onFloats<math::FloorOp>})
      .Case("ceil", {1, onFloats<math::CeilOp>})
      .Case("round_nearest_even", {1, onFloats<math::RoundEvenOp>})
      .Case("round_nearest_afz", {1, onFloats<math::RoundOp>})
      .Case("popcnt", {1, onIntegers<math::CtPopOp>})
      .Case("is_finite", {1, [](X x) -> Value { return (x[0] - x[0]).eq(0); }})
      .Case("broadcast_in_dim", {1, [](X x) -> Value { return x[0]; }})
      .Case("reshape", {1, [](X x) -> Value { return x[0]; }})
      .Default({});
}

bool foreign::isStableHloArithmetic(StringRef name) {
  return findArithmetic(name).build;
}

Value foreign::buildStableHloScalar(Emitter &e, Operation *op,
                                    ValueRange inputs) {
  StringRef name = op->getName().getStringRef();
  Rule rule =
      isStableHloArithmetic(name) ? findArithmetic(name) : findFunction(name);
  if (!rule.build || inputs.size() != rule.arity || op->getNumResults() != 1)
    return nullptr;
  bool selects = name == "stablehlo.select";
  Type type = getElementTypeOrSelf(op->getOperands().back()),
       result = getSignless(getElementTypeOrSelf(op->getResult(0)));
  auto isComputable = [](Type type) {
    return isValueType(type) && !isNarrowType(type) && !type.isIndex();
  };
  if (!llvm::all_equal(TypeRange(inputs.drop_front(selects))) ||
      (selects ? !inputs[0].getType().isInteger(1)
               : !isComputable(type) || !isComputable(result)))
    return nullptr;
  Value value = rule.build(
      {e, op, inputs, type.isUnsignedInteger() || type.isInteger(1)});
  return value && value.getType() == result ? value : nullptr;
}

static bool isScalarTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getRank() == 0;
}

/// The scalars that `block` returns, given those of its arguments.
static Replacements convertBlock(Converter &b, Block &block,
                                 ValueRange arguments, unsigned depth) {
  if (block.empty() || block.getNumArguments() != arguments.size() ||
      depth > kMaxCallDepth)
    return b.refuse("the combiner does not fit the operands");
  IRMapping scalars;
  scalars.map(block.getArguments(), arguments);
  auto get = [&](Value tensor) -> Value {
    if (Value scalar = scalars.lookupOrNull(tensor))
      return scalar;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(b.op);
    return b.read(tensor);
  };
  for (Operation &op : block) {
    auto refuse = [&] {
      return b.refuse("'" + op.getName().getStringRef() +
                      "' in the combiner has no known scalar form");
    };
    if (!llvm::all_of(op.getOperandTypes(), isScalarTensor) ||
        !llvm::all_of(op.getResultTypes(), isScalarTensor))
      return refuse();
    Replacements values = llvm::map_to_vector(op.getOperands(), get);
    if (&op == &block.back())
      return values;

    if (auto call = dyn_cast<func::CallOp>(op)) {
      auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
          b.op->getParentOp(), call.getCalleeAttr());
      if (!callee || !callee.getBody().hasOneBlock())
        return refuse();
      values = convertBlock(b, callee.front(), *values, depth + 1);
    } else if (op.getName().getStringRef() == "stablehlo.constant" &&
               op.getNumResults() == 1) {
      auto type = cast<TensorType>(op.getResult(0).getType());
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(b.op);
      Value constant = buildConstant(b, op.getAttr("value"), type);
      if (!constant)
        return refuse();
      values = SmallVector<Value>{b.read(constant)};
    } else if (Value value = buildStableHloScalar(b, &op, *values)) {
      values = SmallVector<Value>{value};
    } else {
      return refuse();
    }
    if (failed(values))
      return failure();
    scalars.map(op.getResults(), *values);
  }
  llvm_unreachable("the last op returns");
}

LogicalResult foreign::convertStableHloRegion(Converter &b, TypeRange types,
                                              Region &target) {
  if (b.op->getNumRegions() != 1 || !b.op->getRegion(0).hasOneBlock())
    return b.refuse("expected one combiner");
  Block &source = b.op->getRegion(0).front();
  if (source.getNumArguments() != 2 * types.size())
    return b.refuse("the combiner does not fit the operands");
  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&target);
  for (BlockArgument argument : source.getArguments()) {
    Type type = types[argument.getArgNumber() % types.size()];
    if (argument.getType() != RankedTensorType::get({}, type))
      return b.refuse("the combiner works in another element type");
    block->addArgument(getSignless(type), argument.getLoc());
  }
  Replacements results = convertBlock(b, source, block->getArguments(), 0);
  if (failed(results))
    return failure();
  if (!llvm::equal(TypeRange(*results),
                   TypeRange(block->getArguments().take_front(types.size()))))
    return b.refuse("the combiner does not fit the operands");
  ReturnOp::create(b, *results);
  return success();
}
