// RUN: scatter-opt %s --scatter-cut-chains | FileCheck %s --implicit-check-not=alloc_tensor
// RUN: scatter-opt %s --scatter-lower-to-kernels --dump-pass-pipeline 2>&1 | FileCheck %s --check-prefix=ORDER

// ORDER: scatter-cut-chains,{{[[:space:]]*}}one-shot-bufferize

!t = tensor<4xf32>

// CHECK-LABEL:   func.func @a_long_chain_is_cut_for_free(
// CHECK-COUNT-7:   linalg.exp
// CHECK-NEXT:      %[[BUFFER:.+]] = bufferization.to_buffer
// CHECK-NEXT:      %[[FRESH:.+]] = bufferization.to_tensor %[[BUFFER]] restrict writable
// CHECK-NEXT:      linalg.exp ins(%[[FRESH]]
func.func @a_long_chain_is_cut_for_free() -> !t {
  %0 = tensor.empty() : !t
  %1 = linalg.exp ins(%0 : !t) outs(%0 : !t) -> !t
  %2 = linalg.exp ins(%1 : !t) outs(%1 : !t) -> !t
  %3 = linalg.exp ins(%2 : !t) outs(%2 : !t) -> !t
  %4 = linalg.exp ins(%3 : !t) outs(%3 : !t) -> !t
  %5 = linalg.exp ins(%4 : !t) outs(%4 : !t) -> !t
  %6 = linalg.exp ins(%5 : !t) outs(%5 : !t) -> !t
  %7 = linalg.exp ins(%6 : !t) outs(%6 : !t) -> !t
  %8 = linalg.exp ins(%7 : !t) outs(%7 : !t) -> !t
  return %8 : !t
}

// CHECK-LABEL: func.func @not_while_an_earlier_tensor_is_used(
// CHECK-NOT:     bufferization
func.func @not_while_an_earlier_tensor_is_used() -> (!t, !t) {
  %0 = tensor.empty() : !t
  %1 = linalg.exp ins(%0 : !t) outs(%0 : !t) -> !t
  %2 = linalg.exp ins(%1 : !t) outs(%1 : !t) -> !t
  %3 = linalg.exp ins(%2 : !t) outs(%2 : !t) -> !t
  %4 = linalg.exp ins(%3 : !t) outs(%3 : !t) -> !t
  %5 = linalg.exp ins(%4 : !t) outs(%4 : !t) -> !t
  %6 = linalg.exp ins(%5 : !t) outs(%5 : !t) -> !t
  %7 = linalg.exp ins(%6 : !t) outs(%6 : !t) -> !t
  %8 = linalg.exp ins(%7 : !t) outs(%7 : !t) -> !t
  return %1, %8 : !t, !t
}
