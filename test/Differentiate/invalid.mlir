// RUN: scatter-opt %s --scatter-differentiate --split-input-file --verify-diagnostics

func.func @no_rule(%x: f32) -> f32 {
  // expected-error @+1 {{cannot differentiate 'math.atan': it has no rule}}
  %y = math.atan %x : f32
  return %y : f32
}

// -----

func.func @no_sum(%x: tensor<4xf32>, %init: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{cannot differentiate 'linalg.reduce': it has a reduction that is no sum}}
  %y = linalg.reduce { arith.mulf } ins(%x : tensor<4xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %y : tensor<f32>
}

// -----

func.func @through_memory(%x: f32) -> f32 {
  %cell = memref.alloca() : memref<f32>
  // expected-error @+1 {{gradients do not pass through memrefs}}
  memref.store %x, %cell[] : memref<f32>
  %y = memref.load %cell[] : memref<f32>
  return %y : f32
}

// -----

func.func private @callee(f32) -> f32

func.func @calls(%x: f32) -> f32 {
  // expected-error @+1 {{cannot differentiate 'func.call': it has no rule}}
  %y = call @callee(%x) : (f32) -> f32
  return %y : f32
}

// -----

func.func @float8(%x: tensor<4xf8E5M2>, %i: tensor<2xi64>) -> tensor<2xf8E5M2> {
  %init = tensor.empty() : tensor<2xf8E5M2>
  // expected-error @+1 {{floats of 8 bits or fewer can only be moved}}
  %y = scatter.gather_rows %x[%i] into %init axis 0 : tensor<4xf8E5M2>[tensor<2xi64>] into tensor<2xf8E5M2>
  return %y : tensor<2xf8E5M2>
}
