"builtin.module"() ({
  "func.func"() <{function_type = (tensor<4x8xf16>, tensor<?x8xf16>, tensor<?x1xi32>, tensor<?x8xui8>, tensor<?xindex>, tensor<4x8xi64>) -> (tensor<4x8xf16>, tensor<4x8xi64>), sym_name = "scatters"}> ({
  ^bb0(%arg19: tensor<4x8xf16>, %arg20: tensor<?x8xf16>, %arg21: tensor<?x1xi32>, %arg22: tensor<?x8xui8>, %arg23: tensor<?xindex>, %arg24: tensor<4x8xi64>):
    %15 = "scatter.nd"(%arg20, %arg21, %arg19) <{accumulate_f32, batch_dims = 0 : i64, bounds = #scatter<bounds drop>, include_self = true, reassoc, reduction = #scatter<reduction add>, schedule = #scatter<schedule ownership>, wrap_negative = true}> : (tensor<?x8xf16>, tensor<?x1xi32>, tensor<4x8xf16>) -> tensor<4x8xf16>
    %16 = "scatter.elements"(%arg20, %arg22, %15) <{axis = -2 : si64, bounds = #scatter<bounds clamp>, include_self = false, reduction = #scatter<reduction mean>, schedule = #scatter<schedule auto>, wrap_negative = true}> : (tensor<?x8xf16>, tensor<?x8xui8>, tensor<4x8xf16>) -> tensor<4x8xf16>
    %17:2 = "scatter.rows"(%arg20, %arg23, %16, %arg24) <{axis = 0 : si64, bounds = #scatter<bounds error>, include_self = true, reduction = #scatter<reduction max>, schedule = #scatter<schedule auto>, sorted, unique, wrap_negative = false}> : (tensor<?x8xf16>, tensor<?xindex>, tensor<4x8xf16>, tensor<4x8xi64>) -> (tensor<4x8xf16>, tensor<4x8xi64>)
    "func.return"(%17#0, %17#1) : (tensor<4x8xf16>, tensor<4x8xi64>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<2x4xi1>, memref<2x1xi64>, memref<i64>, memref<2xi1>, memref<2x1xi1>) -> (), sym_name = "gathers"}> ({
  ^bb0(%arg14: memref<2x4xi1>, %arg15: memref<2x1xi64>, %arg16: memref<i64>, %arg17: memref<2xi1>, %arg18: memref<2x1xi1>):
    "scatter.gather_nd"(%arg14, %arg15, %arg17) <{batch_dims = 1 : i64, bounds = #scatter<bounds error>, wrap_negative = true}> : (memref<2x4xi1>, memref<2x1xi64>, memref<2xi1>) -> ()
    "scatter.gather_elements"(%arg14, %arg15, %arg18) <{axis = 1 : si64, bounds = #scatter<bounds assume>, wrap_negative = true}> : (memref<2x4xi1>, memref<2x1xi64>, memref<2x1xi1>) -> ()
    "scatter.gather_rows"(%arg14, %arg16, %arg17) <{axis = 1 : si64, bounds = #scatter<bounds error>, wrap_negative = false}> : (memref<2x4xi1>, memref<i64>, memref<2xi1>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<2x8xcomplex<f32>>, tensor<*xcomplex<f32>>, tensor<2xi64>) -> tensor<2x8xcomplex<f32>>, sym_name = "window"}> ({
  ^bb0(%arg11: tensor<2x8xcomplex<f32>>, %arg12: tensor<*xcomplex<f32>>, %arg13: tensor<2xi64>):
    %14 = "scatter.window"(%arg12, %arg13, %arg11) <{axis = 1 : si64, circular}> : (tensor<*xcomplex<f32>>, tensor<2xi64>, tensor<2x8xcomplex<f32>>) -> tensor<2x8xcomplex<f32>>
    "func.return"(%14) : (tensor<2x8xcomplex<f32>>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?x2xi64>, i1) -> tensor<?x2xi64>, sym_name = "checks"}> ({
  ^bb0(%arg9: tensor<?x2xi64>, %arg10: i1):
    %12 = "scatter.extent"(%arg9) : (tensor<?x2xi64>) -> index
    "scatter.require"(%arg10, %12) <{kind = #scatter<error_kind value>, message = "bad size {}"}> : (i1, index) -> ()
    %13 = "scatter.check"(%arg9, %12, %12) <{axis = 1 : i64, position = affine_map<(d0, d1) -> (d0 * 4, d1 + 1)>, tuples, wrap_negative = true}> : (tensor<?x2xi64>, index, index) -> tensor<?x2xi64>
    "func.return"(%13) : (tensor<?x2xi64>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?xf32>, tensor<?xf32>, tensor<?xi32>, index, index) -> (tensor<?xf32>, tensor<?xi32>), sym_name = "kernels"}> ({
  ^bb0(%arg3: tensor<?xf32>, %arg4: tensor<?xf32>, %arg5: tensor<?xi32>, %arg6: index, %arg7: index):
    %6:2 = "scatter.sort"(%arg5, %arg5, %arg5) : (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>)
    %7 = "scatter.planned"(%arg5, %6#0, %6#1) : (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    %8 = "scatter.generic"(%arg3, %arg7) <{binding = array<i64: -1>, operandSegmentSizes = array<i32: 1, 1, 0>, reduction = #scatter<reduction add>, schedule = #scatter<schedule auto>}> ({
    ^bb0(%arg8: index):
      %9 = "tensor.extract"(%arg5, %arg8) : (tensor<?xi32>, index) -> i32
      %10 = "scatter.key"(%9, %arg6) <{clamp, wrap}> : (i32, index) -> index
      %11 = "tensor.extract"(%arg4, %arg8) : (tensor<?xf32>, index) -> f32
      "scatter.yield"(%11, %10) : (f32, index) -> ()
    }) : (tensor<?xf32>, index) -> tensor<?xf32>
    "func.return"(%8, %7) : (tensor<?xf32>, tensor<?xi32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<3x4xf32>, index, tensor<12xi64>) -> i1, sym_name = "views"}> ({
  ^bb0(%arg0: memref<3x4xf32>, %arg1: index, %arg2: tensor<12xi64>):
    %0 = "scatter.view"(%arg0, %arg1) <{static_sizes = array<i64: -9223372036854775808, -1, 2>}> : (memref<3x4xf32>, index) -> memref<?x?x2xf32>
    %1 = "scatter.view_as"(%arg0, %arg2) : (memref<3x4xf32>, tensor<12xi64>) -> memref<12xf32>
    %2 = "scatter.transpose"(%arg0) <{permutation = array<i64: 1, 0>}> : (memref<3x4xf32>) -> memref<4x3xf32, strided<[1, 4]>>
    %3 = "scatter.reshape"(%2) <{static_sizes = array<i64: -1>}> : (memref<4x3xf32, strided<[1, 4]>>) -> memref<12xf32>
    %4 = "scatter.contiguous"(%2) : (memref<4x3xf32, strided<[1, 4]>>) -> memref<4x3xf32>
    %5 = "scatter.is_contiguous"(%2) : (memref<4x3xf32, strided<[1, 4]>>) -> i1
    "func.return"(%5) : (i1) -> ()
  }) : () -> ()
}) : () -> ()
