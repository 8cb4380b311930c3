//===- ScatterInterfaces.td - What the named ops share -----*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_SCATTERINTERFACES_TD
#define SCATTER_IR_SCATTERINTERFACES_TD

include "mlir/IR/OpBase.td"

class Scatter_Getter<string type, string name, string summary>
    : InterfaceMethod<summary, type, name>;
class Scatter_Setter<string type, string name>
    : InterfaceMethod<"Sets the option.", "void", name, (ins type:$value)>;
defvar Operand = "::mlir::OpOperand &";
defvar Shaped = "::mlir::TypedValue<::mlir::ShapedType>";

def IndexedOpInterface : OpInterface<"IndexedOpInterface"> {
  let cppNamespace = "::mlir::scatter";
  let description = [{
    A scatter or a gather: it moves `values` to or from the places in `data`
    that `indices` names.
  }];
  let methods = [
    Scatter_Getter<Shaped, "getData", "The array that is indexed.">,
    Scatter_Getter<Shaped, "getIndices", "The indices.">,
    Scatter_Getter<Shaped, "getValues",
                   "The updates of a scatter or the destination of a gather.">,
    Scatter_Getter<"::mlir::scatter::Bounds", "getBounds", "The bounds mode.">,
    Scatter_Getter<"bool", "getWrapNegative", "Whether negative indices wrap.">,
    Scatter_Getter<"::mlir::FailureOr<::mlir::scatter::Addressing>",
                   "getAddressing",
                   "The op's shape rule. Fails while an operand is unranked.">,
    Scatter_Getter<Operand, "getDataMutable", "The operand of `getData`.">,
    Scatter_Getter<Operand, "getIndicesMutable", "The operand of `getIndices`.">,
    Scatter_Getter<Operand, "getValuesMutable", "The operand of `getValues`.">,
    Scatter_Setter<"::mlir::scatter::Bounds", "setBounds">,
    Scatter_Setter<"bool", "setWrapNegative">
  ];
}

def ScatterOpInterface : OpInterface<"ScatterOpInterface",
                                     [IndexedOpInterface]> {
  let cppNamespace = "::mlir::scatter";
  let description = [{ `scatter.nd`, `scatter.elements` or `scatter.rows`. }];
  let methods = [
    Scatter_Getter<"::mlir::scatter::Reduction", "getReduction",
                   "How updates combine.">,
    Scatter_Getter<Shaped, "getArg",
                   "The destination of the winners' positions, or null.">,
    Scatter_Getter<"bool", "getIncludeSelf", "Whether old values take part.">,
    Scatter_Getter<"bool", "getUnique", "The promise of no duplicates.">,
    Scatter_Getter<"bool", "getSorted", "The promise of ascending indices.">,
    Scatter_Getter<"bool", "getReassoc", "Whether floats may be reordered.">,
    Scatter_Getter<"bool", "getAccumulateF32",
                   "Whether f16 and bf16 accumulate in f32.">,
    Scatter_Getter<"::mlir::scatter::Schedule", "getSchedule",
                   "The forced schedule, or `Auto`.">,
    Scatter_Setter<"::mlir::scatter::Reduction", "setReduction">,
    Scatter_Setter<"bool", "setIncludeSelf">,
    Scatter_Setter<"bool", "setUnique">,
    Scatter_Setter<"bool", "setSorted">,
    Scatter_Setter<"::mlir::scatter::Schedule", "setSchedule">,
    Scatter_Setter<"bool", "setAccumulateF32">
  ];
}

#endif // SCATTER_IR_SCATTERINTERFACES_TD
