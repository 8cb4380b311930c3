// RUN: scatter-opt %s --split-input-file --transform-interpreter --verify-diagnostics | FileCheck %s

// CHECK: scatter.rows add {{.*}} schedule segments
func.func @named(%data: tensor<4xf32>, %at: tensor<2xi64>, %new: tensor<2xf32>) -> tensor<4xf32> {
  %out = scatter.rows add %new into %data[%at] axis 0 : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return %out : tensor<4xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.rows"]} in %root : (!transform.any_op) -> !transform.any_op
    %same = transform.scatter.schedule %op "segments" : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @named(%data: tensor<4xf32>, %at: tensor<2xi64>, %new: tensor<2xf32>) -> tensor<4xf32> {
  // expected-note @below {{the payload op}}
  %out = scatter.rows add %new into %data[%at] axis 0 : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return %out : tensor<4xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.rows"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{only a kernel on memrefs has parameters}}
    %same = transform.scatter.schedule %op "split" with {tasks = 2} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @named(%data: tensor<4xf32>, %at: tensor<2xi64>, %new: tensor<2xf32>) -> tensor<4xf32> {
  // expected-note @below {{the payload op}}
  %out = scatter.rows add %new into %data[%at] axis 0 : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return %out : tensor<4xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.rows"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{it must first be bufferized}}
    transform.scatter.lower %op : !transform.any_op
    transform.yield
  }
}

// -----

func.func @named(%data: tensor<4xf32>, %at: tensor<2xi64>, %new: tensor<2xf32>) -> tensor<4xf32> {
  // expected-note @below {{the payload op}}
  %out = scatter.rows add %new into %data[%at] axis 0 : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return %out : tensor<4xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.rows"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{it is neither a function nor a module}}
    %same = transform.scatter.fuse %op : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @sum(%data: memref<4xf32>, %at: memref<9xindex>, %one: f32, %count: index) {
  // expected-note @below {{the payload op}}
  scatter.generic add (%e) to (%count) into %data[key] : memref<4xf32> {
    %key = memref.load %at[%e] : memref<9xindex>
    scatter.yield %one at [%key] : f32
  }
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["scatter.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{it would reorder floats}}
    %kernel = transform.scatter.schedule %op "privatized" : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    // expected-error @below {{has the unknown parameter 'threads'}}
    %kernel = transform.scatter.schedule %root "split" with {threads = 2} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
