//===- ScatterBase.td - The dialect, its enums and types ---*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_SCATTERBASE_TD
#define SCATTER_IR_SCATTERBASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Scatter_Dialect : Dialect {
  let name = "scatter";
  let cppNamespace = "::mlir::scatter";
  let summary = "Scatters and gathers with one exact meaning";
  let description = [{
    A scatter walks its updates in row-major order and combines each into its
    destination element. Every lowering keeps that order for each destination
    element, so results have the same bits on every back end and thread count.

    An index error is raised before the op writes anything. An op that can
    raise one has a side effect, so that no rewrite drops the error.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = [{
  private:
    void registerKernelOps();
    void registerNamedOps();
    void registerViewOps();
  }];
}

class Scatter_Op<string mnemonic, list<Trait> traits = []>
    : Op<Scatter_Dialect, mnemonic, traits>;

class Scatter_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::mlir::scatter";
  let genSpecializedAttr = 0;
}

class Scatter_EnumAttr<EnumInfo enumInfo, string name>
    : EnumAttr<Scatter_Dialect, enumInfo, name>;

def Scatter_Reduction : Scatter_Enum<"Reduction", "how updates combine", [
  I32EnumAttrCase<"None", 0, "none">, I32EnumAttrCase<"Add", 1, "add">,
  I32EnumAttrCase<"Sub", 2, "sub">, I32EnumAttrCase<"Mul", 3, "mul">,
  I32EnumAttrCase<"Div", 4, "div">, I32EnumAttrCase<"Min", 5, "min">,
  I32EnumAttrCase<"Max", 6, "max">, I32EnumAttrCase<"Mean", 7, "mean">,
  I32EnumAttrCase<"Custom", 8, "custom">]>;
def Scatter_ReductionAttr : Scatter_EnumAttr<Scatter_Reduction, "reduction">;

def Scatter_Form : Scatter_Enum<"Form", "how indices name places", [
  I32EnumAttrCase<"Nd", 0, "nd">, I32EnumAttrCase<"Elements", 1, "elements">,
  I32EnumAttrCase<"Rows", 2, "rows">]>;
def Scatter_FormAttr : Scatter_EnumAttr<Scatter_Form, "form">;

def Scatter_Bounds : Scatter_Enum<"Bounds", "what a bad index does", [
  I32EnumAttrCase<"Error", 0, "error">, I32EnumAttrCase<"Drop", 1, "drop">,
  I32EnumAttrCase<"Clamp", 2, "clamp">,
  I32EnumAttrCase<"Assume", 3, "assume">]>;
def Scatter_BoundsAttr : Scatter_EnumAttr<Scatter_Bounds, "bounds">;
def Scatter_DefaultBoundsAttr
    : DefaultValuedAttr<Scatter_BoundsAttr, "::mlir::scatter::Bounds::Error">;

def Scatter_Schedule : Scatter_Enum<"Schedule", "how work is divided", [
  I32EnumAttrCase<"Auto", 0, "auto">,
  I32EnumAttrCase<"Sequential", 1, "sequential">,
  I32EnumAttrCase<"Split", 2, "split">,
  I32EnumAttrCase<"Ownership", 3, "ownership">,
  I32EnumAttrCase<"Segments", 4, "segments">,
  I32EnumAttrCase<"Privatized", 5, "privatized">,
  I32EnumAttrCase<"Atomic", 6, "atomic">]>;
def Scatter_ScheduleAttr : Scatter_EnumAttr<Scatter_Schedule, "schedule">;
def Scatter_DefaultScheduleAttr : DefaultValuedAttr<Scatter_ScheduleAttr,
    "::mlir::scatter::Schedule::Auto">;

def Scatter_ErrorKind : Scatter_Enum<"ErrorKind", "the class of an error", [
  I32EnumAttrCase<"Index", 1, "index">, I32EnumAttrCase<"Shape", 2, "shape">,
  I32EnumAttrCase<"ZeroDivision", 3, "zero_division">,
  I32EnumAttrCase<"Value", 4, "value">,
  I32EnumAttrCase<"Memory", 5, "memory">]>;
def Scatter_ErrorKindAttr : Scatter_EnumAttr<Scatter_ErrorKind, "error_kind">;

def Scatter_NarrowElement : Type<
    CPred<"::mlir::scatter::isNarrowType($_self)">,
    "float of at most 8 bits, or integer of 2 or 4 bits">;
def Scatter_ValueElement : AnyTypeOf<
    [I1, AnyI8, AnyI16, AnyI32, AnyI64, Index, F16, BF16, F32, F64,
     Complex<F32>, Complex<F64>, Scatter_NarrowElement],
    "bool, integer, float or complex">;
def Scatter_QuantizedElement : Type<
    CPred<"::mlir::scatter::getQuantizedStorage($_self)">,
    "per-tensor quantized">;
// Holds the results of a combiner side by side.
def Scatter_PackedElement : Type<
    CPred<"::mlir::scatter::isPackedType($_self)">, "wide integer">;
def Scatter_KernelElement : AnyTypeOf<
    [Scatter_ValueElement, Scatter_PackedElement], Scatter_ValueElement.summary>;
def Scatter_IndexElement : AnyTypeOf<
    [AnyI8, AnyI16, AnyI32, AnyI64, Index], "integer or index">;

class Scatter_ShapedOf<Type element> : AnyTypeOf<
    [TensorOf<[element]>, MemRefOf<[element]>],
    "tensor or memref of " # element.summary # " values", "::mlir::ShapedType">;
def Scatter_Values : Scatter_ShapedOf<AnyTypeOf<
    [Scatter_ValueElement, Scatter_QuantizedElement],
    Scatter_ValueElement.summary>>;
def Scatter_Indices : Scatter_ShapedOf<Scatter_IndexElement>;

#endif // SCATTER_IR_SCATTERBASE_TD
