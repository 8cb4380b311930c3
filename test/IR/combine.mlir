// RUN: scatter-opt %s --split-input-file --verify-diagnostics --canonicalize | FileCheck %s
// RUN: scatter-opt %s --split-input-file --verify-diagnostics --scatter-generalize \
// RUN:   | scatter-opt --split-input-file | FileCheck %s --check-prefix=GENERIC

!bytes = tensor<4xui8>
!reals = tensor<4xf32>
!at = tensor<4xi64>

// CHECK-LABEL: func.func @known_reductions(
// CHECK-NEXT:    scatter.rows max %arg0 into %arg0[%arg2] axis 0 bounds drop {sorted}
// CHECK-NEXT:    scatter.rows sub %arg1 into %arg1[%arg2] axis 0 bounds drop {sorted}
func.func @known_reductions(%a: !bytes, %b: !reals, %at: !at) -> (!bytes, !reals) {
  %out:2 = scatter.combine rows %a, %b into %a, %b[%at] axis 0 bounds drop {sorted}
      : !bytes, !reals into !bytes, !reals[!at] {
  ^bb0(%old_a: i8, %old_b: f32, %new_a: i8, %new_b: f32):
    %most = arith.maxui %new_a, %old_a : i8
    %less = arith.subf %old_b, %new_b : f32
    scatter.return %most, %less : i8, f32
  }
  return %out#0, %out#1 : !bytes, !reals
}

// CHECK-LABEL: func.func @lookalikes_stay(
// CHECK-COUNT-2: scatter.combine
// GENERIC-LABEL: func.func @lookalikes_stay(
// GENERIC:         scatter.generic custom
// GENERIC:         scatter.yield {{.*}} : ui8 combiner {
// GENERIC:           arith.maxsi
func.func @lookalikes_stay(%a: !bytes, %b: !reals, %at: !at) -> (!bytes, !reals) {
  %signed = scatter.combine rows %a into %a[%at] axis 0 : !bytes into !bytes[!at] {
  ^bb0(%old: i8, %new: i8):
    %most = arith.maxsi %old, %new : i8
    scatter.return %most : i8
  }
  %reversed = scatter.combine rows %b into %b[%at] axis 0 : !reals into !reals[!at] {
  ^bb0(%old: f32, %new: f32):
    %less = arith.subf %new, %old : f32
    scatter.return %less : f32
  }
  return %signed, %reversed : !bytes, !reals
}

// -----

func.func @bad(%a: tensor<4xi32>, %b: tensor<5xi32>, %cell: memref<i32>) {
  // expected-error @below {{expected a combiner that takes ('i32', 'i32'), but got ('i32')}}
  %out = scatter.combine rows %a into %a[%a] axis 0 : tensor<4xi32> into tensor<4xi32>[tensor<4xi32>] {
  ^bb0(%old: i32):
    scatter.return %old : i32
  }
  return
}

// -----

func.func @bad(%a: tensor<4xi32>, %b: tensor<5xi32>, %cell: memref<i32>) {
  %out = scatter.combine rows %a into %a[%a] axis 0 : tensor<4xi32> into tensor<4xi32>[tensor<4xi32>] {
  ^bb0(%old: i32, %new: i32):
    // expected-error @below {{in a combiner must work on scalars and have no side effects}}
    memref.store %new, %cell[] : memref<i32>
    scatter.return %old : i32
  }
  return
}

// -----

func.func @bad(%a: tensor<4xi32>, %b: tensor<5xi32>, %cell: memref<i32>) {
  // expected-error @below {{expected destinations of one shape}}
  %out:2 = scatter.combine rows %a, %a into %a, %b[%a] axis 0
      : tensor<4xi32>, tensor<4xi32> into tensor<4xi32>, tensor<5xi32>[tensor<4xi32>] {
  ^bb0(%w: i32, %x: i32, %y: i32, %z: i32):
    scatter.return %w, %x : i32, i32
  }
  return
}

// -----

func.func @bad(%a: tensor<4xi32>, %b: tensor<5xi32>, %cell: memref<i32>) {
  // expected-error @below {{expected 'updates' of shape [4], but got [5]}}
  %out = scatter.combine rows %b into %a[%a] axis 0 : tensor<5xi32> into tensor<4xi32>[tensor<4xi32>] {
  ^bb0(%old: i32, %new: i32):
    scatter.return %old : i32
  }
  return
}

// -----

func.func @bad(%a: tensor<4xi32>, %b: tensor<5xi32>, %cell: memref<i32>) {
  // expected-error @below {{has no region; 'scatter.combine' takes one}}
  %out = scatter.rows custom %a into %a[%a] axis 0 : tensor<4xi32> into tensor<4xi32>[tensor<4xi32>]
  return
}
