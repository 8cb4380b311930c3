// RUN: scatter-opt %s --scatter-loops-to-llvm \
// RUN: | FileCheck %s --implicit-check-not=fpext \
// RUN:     --implicit-check-not=fptrunc --implicit-check-not=intr.exp

// CHECK-LABEL: llvm.func @bf16_is_carried_as_integers(
// CHECK-SAME:    vector<8xi16>) -> vector<8xi16>
// CHECK:         llvm.fadd {{.*}} : vector<8xf32>
// CHECK:         llvm.trunc {{.*}} to vector<8xi16>
// CHECK:         llvm.fmul {{.*}} : vector<8xf32>
// CHECK:         llvm.trunc {{.*}} to vector<8xi16>
func.func @bf16_is_carried_as_integers(%x: vector<8xbf16>) -> vector<8xbf16> {
  %sum = arith.addf %x, %x : vector<8xbf16>
  %product = arith.mulf %sum, %x : vector<8xbf16>
  return %product : vector<8xbf16>
}

// CHECK-LABEL: llvm.func @exp_is_a_polynomial(
// CHECK:         llvm.intr.fma{{.*}}vector<8xf32>
func.func @exp_is_a_polynomial(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.exp %x : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: llvm.func @the_rest_is_in_libm(
// CHECK-COUNT-2: llvm.call @cbrtf
func.func @the_rest_is_in_libm(%x: vector<2xf32>) -> vector<2xf32> {
  %y = math.cbrt %x : vector<2xf32>
  return %y : vector<2xf32>
}
