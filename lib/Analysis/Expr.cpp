//===- Expr.cpp - Linear forms over atoms ---------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Analysis/Expr.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::scatter;

// Within these limits, and with atoms of 64 bits, `WideInt` cannot overflow.
static constexpr size_t kMaxTerms = 16;
static constexpr WideInt kMaxFactor = WideInt(1) << 56;
static constexpr WideInt kMaxConstant = WideInt(1) << 66;

static bool exceeds(WideInt value, WideInt limit) {
  return value > limit || value < -limit;
}

Interval Interval::of(Type type) {
  auto integer = dyn_cast<IntegerType>(type);
  if (!integer || integer.getWidth() >= 64 || integer.getWidth() == 0)
    return {};
  WideInt count = WideInt(1) << integer.getWidth();
  if (integer.isUnsigned() || integer.getWidth() == 1)
    return {0, count - 1};
  return {-count / 2, count / 2 - 1};
}

Expr Expr::unknown() {
  Expr expr;
  expr.known = false;
  return expr;
}

std::optional<int64_t> Expr::getConstant() const {
  if (!known || !terms.empty() || !Interval().contains({constant, constant}))
    return std::nullopt;
  return static_cast<int64_t>(constant);
}

const Atom *Expr::getAtom() const {
  return terms.size() == 1 && terms[0].factor == 1 && constant == 0
             ? terms[0].atom
             : nullptr;
}

Interval Expr::getRange() const {
  if (!known)
    return {-kMaxConstant, kMaxConstant};
  Interval range{constant, constant};
  for (auto [atom, factor] : terms) {
    range.lo += factor * (factor > 0 ? atom->range.lo : atom->range.hi);
    range.hi += factor * (factor > 0 ? atom->range.hi : atom->range.lo);
  }
  return range;
}

LoopSet Expr::getLoops() const {
  LoopSet loops = known ? 0 : ~LoopSet(0);
  for (Summand term : terms)
    loops |= term.atom->loops;
  return loops;
}

bool Expr::isAffine() const {
  return known && llvm::all_of(terms, [](Summand term) {
           return term.atom->kind == Atom::Loop || term.atom->loops == 0;
         });
}

bool Expr::isShapeArithmetic() const {
  return known && llvm::all_of(terms, [](Summand term) {
           return term.atom->isShapeArithmetic;
         });
}

Expr Expr::lookThrough() const {
  const Atom *atom = getAtom();
  return atom && atom->definition ? atom->definition->lookThrough() : *this;
}

Expr Expr::operator+(const Expr &other) const {
  Expr sum = *this;
  sum.constant += other.constant;
  for (Summand term : other.terms) {
    Summand *slot = llvm::partition_point(sum.terms, [&](Summand existing) {
      return existing.atom->serial < term.atom->serial;
    });
    if (slot == sum.terms.end() || slot->atom != term.atom) {
      sum.terms.insert(slot, term);
      continue;
    }
    slot->factor += term.factor;
    if (exceeds(slot->factor, kMaxFactor))
      return unknown();
    if (slot->factor == 0)
      sum.terms.erase(slot);
  }
  if (!known || !other.known || sum.terms.size() > kMaxTerms ||
      exceeds(sum.constant, kMaxConstant))
    return unknown();
  return sum;
}

Expr Expr::operator*(WideInt factor) const {
  if (!known || factor == 0)
    return known ? Expr(0) : unknown();
  auto overflows = [&](WideInt &value, WideInt limit) {
    return __builtin_mul_overflow(value, factor, &value) ||
           exceeds(value, limit);
  };
  Expr scaled = *this;
  for (Summand &term : scaled.terms)
    if (overflows(term.factor, kMaxFactor))
      return unknown();
  return overflows(scaled.constant, kMaxConstant) ? unknown() : scaled;
}

bool Expr::operator==(const Expr &other) const {
  return known && other.known && constant == other.constant &&
         llvm::equal(terms, other.terms, [](Summand lhs, Summand rhs) {
           return lhs.atom == rhs.atom && lhs.factor == rhs.factor;
         });
}

void Expr::profile(llvm::FoldingSetNodeID &id) const {
  id.AddInteger(static_cast<int64_t>(constant));
  id.AddInteger(static_cast<int>(constant >> 64));
  id.AddInteger(static_cast<unsigned>(terms.size()));
  for (auto [atom, factor] : terms) {
    id.AddInteger(atom->serial);
    id.AddInteger(static_cast<int64_t>(factor));
  }
}

raw_ostream &scatter::operator<<(raw_ostream &os, const Expr &expr) {
  StringRef separator = "";
  auto printNumber = [&](WideInt number, bool isFactor) {
    os << (separator.empty() ? (number < 0 ? "-" : "")
                             : (number < 0 ? " - " : " + "));
    auto magnitude = static_cast<uint64_t>(number < 0 ? -number : number);
    if (!isFactor || magnitude != 1)
      os << magnitude << (isFactor ? " * " : "");
    separator = " ";
  };
  for (auto [atom, factor] : expr.getTerms()) {
    printNumber(factor, /*isFactor=*/true);
    atom->kind == Atom::Loop ? os << 'i' << atom->number : os << '?';
  }
  if (expr.getOffset() != 0 || expr.getTerms().empty())
    printNumber(expr.getOffset(), /*isFactor=*/false);
  return os;
}

Type Atom::getType() const {
  if (kind == Literal)
    return cast<TypedAttr>(literal).getType();
  if (kind == Scalar || kind == Element || kind == Computed)
    return getElementTypeOrSelf(value);
  return {};
}

void Atom::Profile(llvm::FoldingSetNodeID &id) const {
  id.AddInteger(static_cast<unsigned>(kind));
  id.AddInteger(number);
  id.AddPointer(literal ? literal.getAsOpaquePointer()
                        : value.getAsOpaquePointer());
  for (const Expr &operand : operands)
    operand.profile(id);
}
