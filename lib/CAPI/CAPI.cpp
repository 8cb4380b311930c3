//===- CAPI.cpp - The C API -----------------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/CAPI/Support.h"
#include "scatter-c/Dialect.h"
#include "scatter-c/Passes.h"
#include "scatter/IR/ScatterDialect.h"
#include "scatter/Pipelines/Registration.h"

using namespace mlir;
using namespace mlir::scatter;

static Dialect *loadDialect(MLIRContext *context) {
  if (Dialect *dialect = context->getLoadedDialect<ScatterDialect>())
    return dialect;
  DialectRegistry registry;
  registerScatterDialect(registry);
  context->appendDialectRegistry(registry);
  return context->getOrLoadDialect<ScatterDialect>();
}

// Upstream's macro for this would leave out the models.
MlirDialectHandle mlirGetDialectHandle__scatter__() {
  static MlirDialectRegistrationHooks hooks = {
      [](MlirDialectRegistry registry) {
        registerScatterDialect(*unwrap(registry));
      },
      [](MlirContext context) { return wrap(loadDialect(unwrap(context))); },
      [] { return wrap(StringRef(ScatterDialect::getDialectNamespace())); }};
  return {&hooks};
}

void mlirRegisterScatterPasses() { registerScatterPasses(); }

/// C may pass any number as an enum, which C++ must not read as one.
template <typename Enum>
static uint32_t toNumber(const Enum &value) {
  return llvm::bit_cast<uint32_t>(value);
}

#define DEFINE_ENUM_ATTRIBUTE(Enum, Last)                                      \
  static_assert(MlirScatter##Enum##Last == getMaxEnumValFor##Enum(),           \
                "the C enum numbers its cases as the dialect does");           \
  bool mlirAttributeIsAScatter##Enum(MlirAttribute attr) {                     \
    return isa_and_present<Enum##Attr>(unwrap(attr));                          \
  }                                                                            \
  MlirAttribute mlirScatter##Enum##AttrGet(MlirContext ctx,                    \
                                           MlirScatter##Enum value) {          \
    loadDialect(unwrap(ctx));                                                  \
    std::optional<Enum> known = symbolize##Enum(toNumber(value));              \
    return wrap(known ? Enum##Attr::get(unwrap(ctx), *known) : Attribute());   \
  }                                                                            \
  MlirScatter##Enum mlirScatter##Enum##AttrGetValue(MlirAttribute attr) {      \
    return static_cast<MlirScatter##Enum>(                                     \
        cast<Enum##Attr>(unwrap(attr)).getValue());                            \
  }                                                                            \
  MlirTypeID mlirScatter##Enum##AttrGetTypeID() {                              \
    return wrap(Enum##Attr::getTypeID());                                      \
  }

DEFINE_ENUM_ATTRIBUTE(Reduction, Custom)
DEFINE_ENUM_ATTRIBUTE(Bounds, Assume)
DEFINE_ENUM_ATTRIBUTE(Form, Rows)
DEFINE_ENUM_ATTRIBUTE(Schedule, Atomic)
DEFINE_ENUM_ATTRIBUTE(ErrorKind, Memory)
