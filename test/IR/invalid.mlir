// RUN: scatter-opt %s --split-input-file --verify-diagnostics

func.func @mixed_operands(%u: tensor<2xf32>, %d: memref<4xf32>, %i: tensor<2xi64>) {
  // expected-error @below {{expected all tensors or all memrefs, but got both}}
  scatter.rows add %u into %d[%i] axis 0 : tensor<2xf32> into memref<4xf32>[tensor<2xi64>]
  return
}

// -----

func.func @mixed_elements(%u: tensor<2xf16>, %d: tensor<4xf32>, %i: tensor<2xi64>) {
  // expected-error @below {{all of {data, updates} have same element type}}
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<2xf16> into tensor<4xf32>[tensor<2xi64>]
  return
}

// -----

func.func @float_indices(%u: tensor<2xf32>, %d: tensor<4xf32>, %i: tensor<2xf32>) {
  // expected-error @below {{operand #1 must be tensor or memref of integer or index values}}
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<2xf32> into tensor<4xf32>[tensor<2xf32>]
  return
}

// -----

func.func @bool_mean(%u: tensor<2xi1>, %d: tensor<4xi1>, %i: tensor<2xi64>) {
  // expected-error @below {{reduction 'mean' is not defined for element type 'i1'}}
  %0 = scatter.rows mean %u into %d[%i] axis 0 : tensor<2xi1> into tensor<4xi1>[tensor<2xi64>]
  return
}

// -----

func.func @complex_max(%u: tensor<2xcomplex<f32>>, %d: tensor<4xcomplex<f32>>, %i: tensor<2xi64>) {
  // expected-error @below {{reduction 'max' is not defined for element type 'complex<f32>'}}
  %0 = scatter.rows max %u into %d[%i] axis 0 : tensor<2xcomplex<f32>> into tensor<4xcomplex<f32>>[tensor<2xi64>]
  return
}

// -----

func.func @sub_without_self(%u: tensor<2xf32>, %d: tensor<4xf32>, %i: tensor<2xi64>) {
  // expected-error @below {{include_self = false is not allowed with 'sub'}}
  %0 = scatter.rows sub %u into %d[%i] axis 0 {include_self = false} : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return
}

// -----

func.func @rows_rank(%u: tensor<2x1xf32>, %d: tensor<4xf32>, %i: tensor<2x1xi64>) {
  // expected-error @below {{expected 'indices' of rank 1, but got shape [2, 1]}}
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<2x1xf32> into tensor<4xf32>[tensor<2x1xi64>]
  return
}

// -----

func.func @rows_axis(%u: tensor<2xf32>, %d: tensor<4xf32>, %i: tensor<2xi64>) {
  // expected-error @below {{axis -2 is out of range for 'data' of rank 1}}
  %0 = scatter.rows add %u into %d[%i] axis -2 : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return
}

// -----

func.func @rows_updates(%u: tensor<2x5xf32>, %d: tensor<4x3xf32>, %i: tensor<?xi64>) {
  // expected-error @below {{expected 'updates' of shape [?, 3], but got [2, 5]}}
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<2x5xf32> into tensor<4x3xf32>[tensor<?xi64>]
  return
}

// -----

func.func @arg_reduction(%u: tensor<2xf32>, %d: tensor<4xf32>, %i: tensor<2xi64>, %a: tensor<4xi64>) {
  // expected-error @below {{'arg' needs 'min' or 'max', but got 'add'}}
  %0:2 = scatter.rows add %u into %d[%i] axis 0 arg(%a : tensor<4xi64>) : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return
}

// -----

func.func @arg_shape(%u: tensor<2xf32>, %d: tensor<4xf32>, %i: tensor<2xi64>, %a: tensor<2xi64>) {
  // expected-error @below {{expected 'arg' of shape [4], but got [2]}}
  %0:2 = scatter.rows min %u into %d[%i] axis 0 arg(%a : tensor<2xi64>) : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return
}

// -----

func.func @nd_indices_rank(%u: tensor<f32>, %d: tensor<4xf32>, %i: tensor<i64>) {
  // expected-error @below {{expected 'indices' of rank above 0, but got shape []}}
  %0 = scatter.nd none %u into %d[%i] : tensor<f32> into tensor<4xf32>[tensor<i64>]
  return
}

// -----

func.func @nd_data_rank(%u: tensor<2x2xf32>, %d: tensor<2xf32>, %i: tensor<2x2x0xi64>) {
  // expected-error @below {{expected 'data' of rank at least 2, but got shape [2]}}
  %0 = scatter.nd none %u into %d[%i] batch_dims 2 : tensor<2x2xf32> into tensor<2xf32>[tensor<2x2x0xi64>]
  return
}

// -----

func.func @nd_values_rank(%u: tensor<2x3x4xf32>, %d: tensor<4xf32>, %i: tensor<2x?xi64>) {
  // expected-error @below {{expected values of rank 1 to 2, but got shape [2, 3, 4]}}
  %0 = scatter.nd none %u into %d[%i] : tensor<2x3x4xf32> into tensor<4xf32>[tensor<2x?xi64>]
  return
}

// -----

func.func @nd_depth(%u: tensor<2xf32>, %d: tensor<4xf32>, %i: tensor<2x2xi64>) {
  // expected-error @below {{expected index tuples of at most 1 components for 'data' of shape [4], but got 'indices' of shape [2, 2]}}
  %0 = scatter.nd none %u into %d[%i] : tensor<2xf32> into tensor<4xf32>[tensor<2x2xi64>]
  return
}

// -----

func.func @nd_batch(%u: tensor<3xf32>, %d: tensor<2x4xf32>, %i: tensor<3x1xi64>) {
  // expected-error @below {{expected 'indices' as large as 'data' of shape [2, 4] in dimension 0, but got shape [3, 1]}}
  %0 = scatter.nd none %u into %d[%i] batch_dims 1 : tensor<3xf32> into tensor<2x4xf32>[tensor<3x1xi64>]
  return
}

// -----

func.func @nd_updates(%u: tensor<2xf32>, %d: tensor<4x3xf32>, %i: tensor<2x1xi64>) {
  // expected-error @below {{expected 'updates' of shape [2, 3], but got [2]}}
  %0 = scatter.nd none %u into %d[%i] : tensor<2xf32> into tensor<4x3xf32>[tensor<2x1xi64>]
  return
}

// -----

func.func @elements_rank(%u: tensor<2xf32>, %d: tensor<4x3xf32>, %i: tensor<2xi64>) {
  // expected-error @below {{expected 'indices' of the rank of 'data' (shape [4, 3]), but got shape [2]}}
  %0 = scatter.elements add %u into %d[%i] axis 0 : tensor<2xf32> into tensor<4x3xf32>[tensor<2xi64>]
  return
}

// -----

func.func @elements_indices(%u: tensor<2x5xf32>, %d: tensor<4x3xf32>, %i: tensor<2x5xi64>) {
  // expected-error @below {{expected 'indices' no larger than 'data' of shape [4, 3] in dimension 1, but got shape [2, 5]}}
  %0 = scatter.elements add %u into %d[%i] axis 0 : tensor<2x5xf32> into tensor<4x3xf32>[tensor<2x5xi64>]
  return
}

// -----

func.func @elements_updates(%u: tensor<1x3xf32>, %d: tensor<4x3xf32>, %i: tensor<2x3xi64>) {
  // expected-error @below {{expected 'updates' of shape at least [2, 3], but got [1, 3]}}
  %0 = scatter.elements add %u into %d[%i] axis 0 : tensor<1x3xf32> into tensor<4x3xf32>[tensor<2x3xi64>]
  return
}

// -----

func.func @window_axis(%u: tensor<2x1xf32>, %d: tensor<2x8xf32>, %i: tensor<2xi64>) {
  // expected-error @below {{expected an axis after the batch dimension of 'data' of rank 2, but got 0}}
  %0 = scatter.window %u into %d[%i] axis 0 : tensor<2x1xf32> into tensor<2x8xf32>[tensor<2xi64>]
  return
}

// -----

func.func @window_starts(%u: tensor<2x1xf32>, %d: tensor<2x8xf32>, %i: tensor<3xi64>) {
  // expected-error @below {{expected 'starts' of shape [2], but got [3]}}
  %0 = scatter.window %u into %d[%i] axis 1 : tensor<2x1xf32> into tensor<2x8xf32>[tensor<3xi64>]
  return
}

// -----

func.func @window_updates(%u: tensor<2x9xf32>, %d: tensor<2x8xf32>, %i: tensor<2xi64>) {
  // expected-error @below {{expected 'updates' of shape [2, 8], or shorter along axis 1, but got [2, 9]}}
  %0 = scatter.window %u into %d[%i] axis 1 : tensor<2x9xf32> into tensor<2x8xf32>[tensor<2xi64>]
  return
}

// -----

func.func @gather_init(%d: tensor<4x3xf32>, %i: tensor<2xi64>, %o: tensor<2x4xf32>) {
  // expected-error @below {{expected 'init' of shape [2, 3], but got [2, 4]}}
  %0 = scatter.gather_rows %d[%i] into %o axis 0 : tensor<4x3xf32>[tensor<2xi64>] into tensor<2x4xf32>
  return
}

// -----

func.func @check_rank(%i: tensor<*xi64>, %n: index) {
  // expected-error @below {{expected ranked 'indices'}}
  %0 = scatter.check %i in [%n] axis 0 : tensor<*xi64>
  return
}

// -----

func.func @check_sizes(%i: tensor<5x2xi64>, %n: index) {
  // expected-error @below {{expected 2 sizes, but got 1}}
  %0 = scatter.check tuples %i in [%n] axis 0 : tensor<5x2xi64>
  return
}

// -----

func.func @check_position(%i: tensor<5xi64>, %n: index) {
  // expected-error @below {{expected a 'position' of 1 dimensions and no symbols}}
  %0 = scatter.check %i in [%n] axis 0 {position = affine_map<(a, b) -> (a)>} : tensor<5xi64>
  return
}

// -----

func.func @require_arguments(%ok: i1, %n: index) {
  // expected-error @below {{expected 2 arguments for the message, but got 1}}
  scatter.require %ok, shape "{} and {u}"(%n)
  return
}

// -----

func.func @generic_binding(%d: tensor<4xf32>, %n: index, %x: f32) {
  // expected-error @below {{expected a loop or a key for each dimension of 'tensor<4xf32>', but got 2}}
  %0 = scatter.generic add (%i) to (%n) into %d[%i, key] : tensor<4xf32> {
    scatter.yield %x : f32
  }
  return
}

// -----

func.func @generic_loop_name(%d: tensor<4xf32>, %n: index, %x: f32) {
  // expected-error @below {{expected 'key' or a loop}}
  %0 = scatter.generic add (%i) to (%n) into %d[%n] : tensor<4xf32> {
    scatter.yield %x : f32
  }
  return
}

// -----

func.func @generic_diagonal(%d: tensor<4x4xf32>, %n: index, %x: f32) {
  // expected-error @below {{expected dimensions bound to distinct loops}}
  %0 = scatter.generic add (%i) to (%n) into %d[%i, %i] : tensor<4x4xf32> {
    scatter.yield %x : f32
  }
  return
}

// -----

func.func @generic_sizes(%d: tensor<4xf32>, %n: index, %x: f32) {
  // expected-error @below {{expected 2 loop sizes, but got 1}}
  %0 = scatter.generic add (%i, %j) to (%n) into %d[%i] : tensor<4xf32> {
    scatter.yield %x : f32
  }
  return
}

// -----

func.func @generic_terminator(%d: tensor<4xf32>, %n: index, %x: f32) {
  // expected-error @below {{expected the body to end in 'scatter.yield'}}
  %0 = scatter.generic add (%i) to (%n) into %d[%i] : tensor<4xf32> {
    llvm.unreachable
  }
  return
}

// -----

func.func @generic_mean(%d: tensor<4xf32>, %n: index, %x: f32) {
  // expected-error @below {{'mean' is not a combiner}}
  %0 = scatter.generic mean (%i) to (%n) into %d[%i] : tensor<4xf32> {
    scatter.yield %x : f32
  }
  return
}

// -----

func.func @generic_value(%d: tensor<4xf32>, %n: index, %x: f32) {
  // expected-error @below {{expected a value of type 'f32', but got 'index'}}
  %0 = scatter.generic add (%i) to (%n) into %d[%i] : tensor<4xf32> {
    scatter.yield %n : index
  }
  return
}

// -----

func.func @generic_keys(%d: tensor<4xf32>, %n: index, %x: f32) {
  // expected-error @below {{expected 1 keys, but got 0}}
  %0 = scatter.generic add (%i) to (%n) into %d[key] : tensor<4xf32> {
    scatter.yield %x : f32
  }
  return
}

// -----

func.func @generic_plan(%d: tensor<4xf32>, %n: index, %x: f32, %p: tensor<?xi32>) {
  // expected-error @below {{expected a plan of two vectors, for one key}}
  %0 = scatter.generic add (%i) to (%n) into %d[%i] plan(%p, %p : tensor<?xi32>, tensor<?xi32>) : tensor<4xf32> {
    scatter.yield %x : f32
  }
  return
}

// -----

func.func @generic_effect(%d: tensor<4xf32>, %n: index, %x: f32, %m: memref<f32>) {
  %0 = scatter.generic add (%i) to (%n) into %d[%i] : tensor<4xf32> {
    // expected-error @below {{in 'scatter.generic' may only read memory}}
    memref.store %x, %m[] : memref<f32>
    scatter.yield %x : f32
  }
  return
}

// -----

func.func @generic_loop_type(%d: tensor<4xf32>, %n: index, %x: f32) {
  // expected-error @below {{expected loop variables of type 'index'}}
  %0 = "scatter.generic"(%d, %n) <{binding = array<i64: 0>, operandSegmentSizes = array<i32: 1, 1, 0>, reduction = #scatter<reduction add>}> ({
  ^bb0(%i: i32):
    scatter.yield %x : f32
  }) : (tensor<4xf32>, index) -> tensor<4xf32>
  return
}

// -----

func.func @sort_rank(%i: tensor<2x2xi64>, %p: tensor<4xi32>) {
  // expected-error @below {{expected operands of rank 1, but got 'tensor<2x2xi64>'}}
  %0:2 = scatter.sort %i into %p, %p : tensor<2x2xi64> into tensor<4xi32>, tensor<4xi32>
  return
}

// -----

func.func @sort_order(%i: tensor<2xi64>, %p: tensor<4xi32>) {
  // expected-error @below {{expected 'order' of shape [2], but got [4]}}
  %0:2 = scatter.sort %i into %p, %p : tensor<2xi64> into tensor<4xi32>, tensor<4xi32>
  return
}

// -----

func.func @float8_sum(%u: tensor<2xf8E5M2>, %d: tensor<4xf8E5M2>, %i: tensor<2xi64>) {
  // expected-error @below {{reduction 'add' is not defined for element type 'f8E5M2', which can only be overwritten and gathered}}
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<2xf8E5M2> into tensor<4xf8E5M2>[tensor<2xi64>]
  return
}

// -----

func.func @int4_max(%u: tensor<2xui4>, %d: tensor<4xui4>, %i: tensor<2xi64>) {
  // expected-error @below {{reduction 'max' is not defined for element type 'ui4'}}
  %0 = scatter.rows max %u into %d[%i] axis 0 : tensor<2xui4> into tensor<4xui4>[tensor<2xi64>]
  return
}
