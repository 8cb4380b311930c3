// Makes attributes through the C API, and lowers a module with it.
// RUN: scatter-capi-test | FileCheck %s
// CHECK: namespace scatter

#include "scatter-c/Dialect.h"
#include "mlir-c/Dialect/Func.h"
#include "mlir-c/Pass.h"
#include "scatter-c/Passes.h"

#include <stdio.h>

static MlirStringRef text(const char *string) {
  return mlirStringRefCreateFromCString(string);
}

static void print(MlirStringRef chunk, void *unused) {
  (void)unused;
  (void)fwrite(chunk.data, 1, chunk.length, stdout);
}

static void testAttributes(MlirContext context) {
  MlirAttribute drop = mlirScatterBoundsAttrGet(context, MlirScatterBoundsDrop);
  // CHECK: #scatter<bounds drop> 1 0 1 1
  mlirAttributePrint(drop, print, NULL);
  printf(" %d %d %d %d\n", mlirAttributeIsAScatterBounds(drop),
         mlirAttributeIsAScatterReduction(drop),
         mlirScatterBoundsAttrGetValue(drop) == MlirScatterBoundsDrop,
         mlirTypeIDEqual(mlirAttributeGetTypeID(drop),
                         mlirScatterBoundsAttrGetTypeID()));
  // CHECK: #scatter<form rows>#scatter<schedule segments>#scatter<error_kind
  // shape>
  mlirAttributePrint(mlirScatterFormAttrGet(context, MlirScatterFormRows),
                     print, NULL);
  mlirAttributePrint(
      mlirScatterScheduleAttrGet(context, MlirScatterScheduleSegments), print,
      NULL);
  mlirAttributePrint(
      mlirScatterErrorKindAttrGet(context, MlirScatterErrorKindShape), print,
      NULL);
  // CHECK: unknown is null: 1
  printf("\nunknown is null: %d\n",
         mlirAttributeIsNull(mlirScatterBoundsAttrGet(
             context, (MlirScatterBounds)MlirScatterReductionCustom)));
}

static int testLowering(MlirContext context) {
  MlirModule module = mlirModuleCreateParse(
      context, text("func.func @f(%d: tensor<4xf32>, %i: tensor<2xi64>, %u: "
                    "tensor<2xf32>) -> tensor<4xf32> {"
                    "  %r = scatter.rows add %u into %d[%i] axis 0"
                    "      : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]"
                    "  return %r : tensor<4xf32>"
                    "}"));
  MlirOperation function =
      mlirBlockGetFirstOperation(mlirModuleGetBody(module));
  MlirOperation scatter = mlirBlockGetFirstOperation(
      mlirRegionGetFirstBlock(mlirOperationGetFirstRegion(function)));
  mlirOperationSetAttributeByName(
      scatter, text("reduction"),
      mlirScatterReductionAttrGet(context, MlirScatterReductionMax));

  MlirPassManager passes = mlirPassManagerCreate(context);
  int failed = mlirLogicalResultIsFailure(mlirOpPassManagerAddPipeline(
                   mlirPassManagerGetAsOpPassManager(passes),
                   text("scatter-lower-to-linalg"), print, NULL)) ||
               mlirLogicalResultIsFailure(mlirPassManagerRunOnOp(
                   passes, mlirModuleGetOperation(module)));
  // CHECK: cf.assert
  // CHECK: scf.for
  // CHECK: arith.maximumf
  mlirOperationPrint(mlirModuleGetOperation(module), print, NULL);
  mlirPassManagerDestroy(passes);
  mlirModuleDestroy(module);
  return failed;
}

int main(void) {
  MlirDialectHandle handle = mlirGetDialectHandle__scatter__();
  printf("namespace %s\n", mlirDialectHandleGetNamespace(handle).data);

  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirDialectHandleInsertDialect(handle, registry);
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__func__(), registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirRegisterScatterPasses();
  mlirRegisterScatterPasses();

  testAttributes(context);
  int failed = testLowering(context);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);
  return failed;
}
