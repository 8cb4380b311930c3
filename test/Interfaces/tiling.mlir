// RUN: scatter-opt %s --transform-interpreter --canonicalize --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @updates_and_columns(
// CHECK-SAME:    %[[DATA:[^:]+]]: tensor<8x64xf32>, %[[INDICES:[^:]+]]: tensor<12xi64>, %[[UPDATES:[^:]+]]:
// CHECK:         scf.for %[[EDGE:.+]] = %c0 to %c12 step %c4
// CHECK:           scf.for %[[COLUMN:.+]] = %c0 to %c64 step %c16 iter_args(%[[SO_FAR:.+]] =
// CHECK-DAG:         %[[U:.+]] = tensor.extract_slice %[[UPDATES]][%[[EDGE]], %[[COLUMN]]] [4, 16]
// CHECK-DAG:         %[[I:.+]] = tensor.extract_slice %[[INDICES]][%[[EDGE]]] [4]
// CHECK-DAG:         %[[D:.+]] = tensor.extract_slice %[[SO_FAR]][0, %[[COLUMN]]] [8, 16]
// CHECK:             %[[TILE:.+]] = scatter.rows add %[[U]] into %[[D]][%[[I]]] axis 0
// CHECK:             tensor.insert_slice %[[TILE]] into %[[SO_FAR]][0, %[[COLUMN]]] [8, 16]
func.func @updates_and_columns(%data: tensor<8x64xf32>, %indices: tensor<12xi64>, %updates: tensor<12x64xf32>) -> tensor<8x64xf32> {
  %out = scatter.rows add %updates into %data[%indices] axis 0 : tensor<12x64xf32> into tensor<8x64xf32>[tensor<12xi64>]
  return %out : tensor<8x64xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.rows"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loops:2 = transform.structured.tile_using_for %op tile_sizes [4, 16]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// CHECK-LABEL: func.func @parallel_columns_of_a_dynamic_mean(
// CHECK:         scf.forall
// CHECK:           scatter.require %{{.+}}, shape
// CHECK:           scatter.rows mean
// CHECK:           tensor.parallel_insert_slice
func.func @parallel_columns_of_a_dynamic_mean(%data: tensor<?x?xf32>, %indices: tensor<?xi64>, %updates: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %out = scatter.rows mean %updates into %data[%indices] axis 0 : tensor<?x?xf32> into tensor<?x?xf32>[tensor<?xi64>]
  return %out : tensor<?x?xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.rows"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_forall %op tile_sizes [0, 16]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// CHECK-LABEL: func.func @a_gather_fuses_into_a_scatter(
// CHECK:         scf.for
// CHECK:           %[[ROWS:.+]] = scatter.gather_rows {{.*}} into tensor<4x64xf32>
// CHECK:           scatter.rows add %[[ROWS]]
func.func @a_gather_fuses_into_a_scatter(%data: tensor<8x64xf32>, %from: tensor<12xi64>, %to: tensor<12xi64>) -> tensor<8x64xf32> {
  %init = tensor.empty() : tensor<12x64xf32>
  %rows = scatter.gather_rows %data[%from] into %init axis 0 bounds clamp : tensor<8x64xf32>[tensor<12xi64>] into tensor<12x64xf32>
  %out = scatter.rows add %rows into %data[%to] axis 0 : tensor<12x64xf32> into tensor<8x64xf32>[tensor<12xi64>]
  return %out : tensor<8x64xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.rows"]} in %root : (!transform.any_op) -> !transform.any_op
    %gather = transform.structured.match ops{["scatter.gather_rows"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_for %op tile_sizes [4, 0]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %fused:2 = transform.structured.fuse_into_containing_op %gather into %loop
        : (!transform.any_op, !transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// CHECK-LABEL: func.func @window_on_memrefs(
// CHECK:         scf.for
// CHECK-COUNT-3:   memref.subview
// CHECK:           scatter.window {{.*}} : memref<2x1xf32, {{.*}} into memref<2x8xf32,
func.func @window_on_memrefs(%cache: memref<6x8xf32>, %starts: memref<6xi64>, %new: memref<6x1xf32>) {
  scatter.window %new into %cache[%starts] axis 1 : memref<6x1xf32> into memref<6x8xf32>[memref<6xi64>]
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.window"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loops:1 = transform.structured.tile_using_for %op tile_sizes [2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

func.func @a_mean_needs_all_updates(%data: tensor<8xf32>, %indices: tensor<12xi64>, %updates: tensor<12xf32>) -> tensor<8xf32> {
  // expected-error @below {{cannot be tiled: this op needs all the updates of an element at once}}
  // expected-error @below {{to tile operation}}
  // expected-error @below {{failed to generate tiling loops}}
  %out = scatter.rows mean %updates into %data[%indices] axis 0 : tensor<12xf32> into tensor<8xf32>[tensor<12xi64>]
  return %out : tensor<8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.rows"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loops:1 = transform.structured.tile_using_for %op tile_sizes [4]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

func.func @order_is_kept(%data: tensor<8xf32>, %indices: tensor<4x4x1xi64>, %updates: tensor<4x4xf32>) -> tensor<8xf32> {
  // expected-error @below {{cannot be tiled: tiles of an inner index dimension would reorder the updates}}
  // expected-error @below {{to tile operation}}
  // expected-error @below {{failed to generate tiling loops}}
  %out = scatter.nd add %updates into %data[%indices] : tensor<4x4xf32> into tensor<8xf32>[tensor<4x4x1xi64>]
  return %out : tensor<8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.nd"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loops:2 = transform.structured.tile_using_for %op tile_sizes [2, 2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}
