//===- Emit.h - Loops and arithmetic, tersely -------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_BUILDERS_EMIT_H
#define SCATTER_BUILDERS_EMIT_H

#include "mlir/IR/Builders.h"
#include "scatter/IR/KernelOps.h"

namespace mlir::scatter {

class Emitter;
class Val;

/// The right-hand side of an operator: a value, or a literal that takes the
/// type of the left-hand side.
struct Term {
  Term(Value value) : value(value) {}
  Term(int64_t literal) : literal(literal) {}
  Term(int literal) : literal(literal) {}

  Value value;
  int64_t literal = 0;
};

/// A scalar or vector whose operators emit ops at the emitter's insertion
/// point. Integers are signed, and a scalar beside a vector is broadcast.
/// Floats and complex numbers have `+`, `-`, `*`, `/`, `conj`, `eq` and
/// `select`.
class Val : public Value {
public:
  Val() = default;
  Val(Emitter &emitter, Value value) : Value(value), emitter(&emitter) {}

  Val operator+(Term rhs) const;
  Val operator-(Term rhs) const;
  Val operator*(Term rhs) const;
  Val operator/(Term rhs) const;
  Val operator%(Term rhs) const;
  Val operator&(Term rhs) const;
  Val operator|(Term rhs) const;
  Val operator<<(Term rhs) const;
  Val operator>>(Term rhs) const;
  Val operator~() const;
  Val operator-() const;
  Val conj() const;
  Val operator<(Term rhs) const;
  Val operator<=(Term rhs) const;
  Val operator>(Term rhs) const;
  Val operator>=(Term rhs) const;
  Val eq(Term rhs) const;
  Val ne(Term rhs) const;
  /// Unsigned `<`, which for a position means `0 <= this < rhs`.
  Val below(Term rhs) const;
  Val min(Term rhs) const;
  Val max(Term rhs) const;
  /// Division of a value that is not negative, rounding up.
  Val ceilDiv(Term rhs) const;
  /// `this ? onTrue : onFalse`. One of the two must be a value.
  Val select(Term onTrue, Term onFalse) const;
  /// Converts the elements to another integer or index type.
  Val to(Type elementType, bool isUnsigned = false) const;
  Val toIndex(bool isUnsigned = false) const;

private:
  template <typename OpTy, typename... Leading>
  Val emit(Term rhs, Leading... leading) const;
  template <typename IntegerOp, typename FloatOp, typename ComplexOp>
  Val emitByType(Term rhs) const;

  Emitter *emitter = nullptr;
};

/// A builder with helpers for structured control flow. Callbacks run with the
/// insertion point inside the new region.
class Emitter : public ImplicitLocOpBuilder {
public:
  Emitter(Location loc, const OpBuilder &builder)
      : ImplicitLocOpBuilder(loc, builder) {}
  /// Inserts before `op`, with its location.
  explicit Emitter(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Val operator()(Value value) { return {*this, value}; }
  /// A whole number in a scalar or vector type.
  Val constant(Type type, int64_t value);
  /// Zero, of the type and shape of a scalar or a tensor.
  Value zerosLike(Value value);
  Val index(int64_t value) { return constant(getIndexType(), value); }
  Val boolean(bool value) { return constant(getI1Type(), value); }
  /// `value` in the lanes of `like`, if that is a vector and `value` is not.
  Val broadcastLike(Value value, Type like);

  /// A size that may be static, as a value.
  Val size(OpFoldResult size);
  Val dim(Value shaped, int64_t dim);
  SmallVector<Value> dims(Value shaped);
  Val product(ValueRange factors);
  /// The row-major rank of `position` within `sizes`, and its inverse.
  Val linearize(ValueRange position, ValueRange sizes);
  SmallVector<Value> delinearize(Value flat, ValueRange sizes);

  /// An element of a tensor or memref.
  Val read(Value shaped, ValueRange position = {});
  void store(Value value, Value buffer, ValueRange position = {});
  /// `tensor` with one element replaced.
  Value write(Value value, Value tensor, ValueRange position);
  /// A stack buffer, placed where no loop can repeat it.
  Value stackBuffer(ArrayRef<int64_t> shape, Type elementType);

  void loop(Term begin, Term end, function_ref<void(Val)> body);
  void loop(Term begin, Term end, Term step, function_ref<void(Val)> body);
  /// A loop that carries values from one iteration to the next.
  SmallVector<Value>
  fold(Term begin, Term end, Term step, ValueRange initial,
       function_ref<SmallVector<Value>(Val, ValueRange)> body);
  /// One loop from 0 for each size, the first outermost.
  void loopNest(ValueRange sizes, function_ref<void(ValueRange)> body);
  /// The same, with values carried through all the loops.
  SmallVector<Value>
  foldNest(ValueRange sizes, ValueRange initial,
           function_ref<SmallVector<Value>(ValueRange, ValueRange)> body);
  /// `update()` if `condition` holds, and otherwise `values`.
  SmallVector<Value> updateIf(Value condition, ValueRange values,
                              function_ref<SmallVector<Value>()> update);
  /// Emits only the branch that is taken if `condition` is a constant.
  void when(Value condition, function_ref<void()> onTrue,
            function_ref<void()> onFalse = nullptr);
  Val choose(Value condition, function_ref<Value()> onTrue,
             function_ref<Value()> onFalse);

  void require(Value condition, ErrorKind kind, const Twine &message,
               ValueRange args = {});

  /// A `scatter.generic` map; `element` gives the value at a position.
  GenericOp map(Value dest, function_ref<Value(ValueRange)> element);
  /// A `scatter.generic`; `update` gives the value and then the keys.
  GenericOp generic(Reduction reduction, Value dest, ValueRange sizes,
                    ArrayRef<int64_t> binding,
                    function_ref<SmallVector<Value>(ValueRange)> update,
                    Region *combiner = nullptr);
  /// Reduces a value over a loop nest, through a `scatter.generic` into a
  /// tensor of rank 0 or, with `onBuffer`, a stack buffer.
  Val reduce(Reduction reduction, Value initial, ValueRange sizes,
             function_ref<Value(ValueRange)> element, bool onBuffer = false);

private:
  Value materialize(Term term) {
    return term.value ? term.value : index(term.literal);
  }
};

/// Promises the alignment of a `vector.load` or `vector.store`. LLVM 21 has no
/// such attribute, and ignores it.
inline void setAlignment(Operation *access, int64_t bytes) {
  access->setAttr("alignment", Builder(access).getI64IntegerAttr(bytes));
}

/// The block in which a stack buffer that `block` uses is allocated once: that
/// of the function or of the parallel loop around it.
Block *getStackBlock(Block *block);

/// `[{}, {}]`: the text of `count` numbers in a `scatter.require` message.
std::string formatPlaceholders(size_t count);

} // namespace mlir::scatter

#endif // SCATTER_BUILDERS_EMIT_H
