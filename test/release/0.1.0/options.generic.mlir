"builtin.module"() ({
  "func.func"() <{function_type = (tensor<2x3xf16>, tensor<2x2xf16>, tensor<2x2x1xi16>) -> (tensor<2x3xf16>, tensor<2x3xi64>), sym_name = "nd"}> ({
  ^bb0(%arg26: tensor<2x3xf16>, %arg27: tensor<2x2xf16>, %arg28: tensor<2x2x1xi16>):
    %31 = "tensor.empty"() : () -> tensor<2x3xi64>
    %32:2 = "scatter.nd"(%arg27, %arg28, %arg26, %31) <{batch_dims = 1 : i64, bounds = #scatter<bounds assume>, include_self = false, reduction = #scatter<reduction min>, schedule = #scatter<schedule split>, sorted, unique, wrap_negative = false}> : (tensor<2x2xf16>, tensor<2x2x1xi16>, tensor<2x3xf16>, tensor<2x3xi64>) -> (tensor<2x3xf16>, tensor<2x3xi64>)
    "func.return"(%32#0, %32#1) : (tensor<2x3xf16>, tensor<2x3xi64>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<4xbf16>, tensor<3xbf16>, tensor<3xi8>) -> tensor<4xbf16>, sym_name = "elements"}> ({
  ^bb0(%arg23: tensor<4xbf16>, %arg24: tensor<3xbf16>, %arg25: tensor<3xi8>):
    %30 = "scatter.elements"(%arg24, %arg25, %arg23) <{accumulate_f32, axis = 0 : si64, bounds = #scatter<bounds error>, include_self = true, reassoc, reduction = #scatter<reduction mul>, schedule = #scatter<schedule sequential>, sorted, unique, wrap_negative = false}> : (tensor<3xbf16>, tensor<3xi8>, tensor<4xbf16>) -> tensor<4xbf16>
    "func.return"(%30) : (tensor<4xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3xf16>, tensor<?xf16>, tensor<?xui32>) -> tensor<3xf16>, sym_name = "rows"}> ({
  ^bb0(%arg20: tensor<3xf16>, %arg21: tensor<?xf16>, %arg22: tensor<?xui32>):
    %29 = "scatter.rows"(%arg21, %arg22, %arg20) <{accumulate_f32, axis = -1 : si64, bounds = #scatter<bounds drop>, include_self = false, reduction = #scatter<reduction add>, schedule = #scatter<schedule segments>, wrap_negative = true}> : (tensor<?xf16>, tensor<?xui32>, tensor<3xf16>) -> tensor<3xf16>
    "func.return"(%29) : (tensor<3xf16>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<3xui8>, memref<4xui8>, memref<4xi64>) -> (), sym_name = "in_place"}> ({
  ^bb0(%arg17: memref<3xui8>, %arg18: memref<4xui8>, %arg19: memref<4xi64>):
    "scatter.rows"(%arg18, %arg19, %arg17) <{axis = 0 : si64, bounds = #scatter<bounds error>, include_self = true, reassoc, reduction = #scatter<reduction sub>, schedule = #scatter<schedule privatized>, wrap_negative = true}> : (memref<4xui8>, memref<4xi64>, memref<3xui8>) -> ()
    "scatter.rows"(%arg18, %arg19, %arg17) <{axis = 0 : si64, bounds = #scatter<bounds error>, include_self = true, reduction = #scatter<reduction div>, schedule = #scatter<schedule auto>, wrap_negative = true}> : (memref<4xui8>, memref<4xi64>, memref<3xui8>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<2x3xf64>, tensor<2x2xf64>, tensor<2xi32>) -> tensor<2x3xf64>, sym_name = "overwrites"}> ({
  ^bb0(%arg14: tensor<2x3xf64>, %arg15: tensor<2x2xf64>, %arg16: tensor<2xi32>):
    %27 = "scatter.window"(%arg15, %arg16, %arg14) <{axis = 1 : si64, circular}> : (tensor<2x2xf64>, tensor<2xi32>, tensor<2x3xf64>) -> tensor<2x3xf64>
    %28 = "scatter.rows"(%arg15, %arg16, %27) <{axis = 1 : si64, bounds = #scatter<bounds drop>, include_self = true, reduction = #scatter<reduction none>, schedule = #scatter<schedule auto>, wrap_negative = true}> : (tensor<2x2xf64>, tensor<2xi32>, tensor<2x3xf64>) -> tensor<2x3xf64>
    "func.return"(%28) : (tensor<2x3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3xi16>, tensor<3x1xi64>, tensor<3xi64>) -> (tensor<3xi16>, tensor<3xi16>, tensor<3xi16>), sym_name = "reads"}> ({
  ^bb0(%arg11: tensor<3xi16>, %arg12: tensor<3x1xi64>, %arg13: tensor<3xi64>):
    %23 = "tensor.empty"() : () -> tensor<3xi16>
    %24 = "scatter.gather_nd"(%arg11, %arg12, %23) <{batch_dims = 0 : i64, bounds = #scatter<bounds drop>, wrap_negative = false}> : (tensor<3xi16>, tensor<3x1xi64>, tensor<3xi16>) -> tensor<3xi16>
    %25 = "scatter.gather_elements"(%arg11, %arg13, %23) <{axis = 0 : si64, bounds = #scatter<bounds clamp>, wrap_negative = false}> : (tensor<3xi16>, tensor<3xi64>, tensor<3xi16>) -> tensor<3xi16>
    %26 = "scatter.gather_rows"(%arg11, %arg13, %23) <{axis = 0 : si64, bounds = #scatter<bounds drop>, wrap_negative = true}> : (tensor<3xi16>, tensor<3xi64>, tensor<3xi16>) -> tensor<3xi16>
    "func.return"(%24, %25, %26) : (tensor<3xi16>, tensor<3xi16>, tensor<3xi16>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?xi8>, index, index) -> tensor<?xi8>, sym_name = "errors"}> ({
  ^bb0(%arg8: tensor<?xi8>, %arg9: index, %arg10: index):
    %13 = "arith.constant"() <{value = 1 : index}> : () -> index
    %14 = "arith.constant"() <{value = 2 : index}> : () -> index
    %15 = "arith.constant"() <{value = 3 : index}> : () -> index
    %16 = "arith.constant"() <{value = 5 : index}> : () -> index
    %17 = "arith.cmpi"(%arg10, %13) <{predicate = 1 : i64}> : (index, index) -> i1
    %18 = "arith.cmpi"(%arg10, %14) <{predicate = 1 : i64}> : (index, index) -> i1
    %19 = "arith.cmpi"(%arg10, %15) <{predicate = 1 : i64}> : (index, index) -> i1
    %20 = "arith.cmpi"(%arg10, %16) <{predicate = 1 : i64}> : (index, index) -> i1
    "scatter.require"(%17, %arg10) <{kind = #scatter<error_kind index>, message = "kind {}"}> : (i1, index) -> ()
    "scatter.require"(%18, %arg10) <{kind = #scatter<error_kind shape>, message = "kind {u}"}> : (i1, index) -> ()
    "scatter.require"(%19) <{kind = #scatter<error_kind zero_division>, message = "no numbers"}> : (i1) -> ()
    "scatter.require"(%20, %arg10, %arg9) <{kind = #scatter<error_kind memory>, message = "kinds {} and {}"}> : (i1, index, index) -> ()
    %21 = "scatter.check"(%arg8, %arg9) <{axis = 0 : i64, clamp, wrap_negative = true}> : (tensor<?xi8>, index) -> tensor<?xi8>
    %22 = "scatter.check"(%21, %arg9) <{axis = 2 : i64, is_unsigned, wrap_negative = false}> : (tensor<?xi8>, index) -> tensor<?xi8>
    "func.return"(%22) : (tensor<?xi8>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3xi32>, tensor<4xi32>, tensor<4xi8>) -> (tensor<3xi32>, tensor<3xi32>), sym_name = "normal_form"}> ({
  ^bb0(%arg3: tensor<3xi32>, %arg4: tensor<4xi32>, %arg5: tensor<4xi8>):
    %2 = "arith.constant"() <{value = 3 : index}> : () -> index
    %3 = "arith.constant"() <{value = 4 : index}> : () -> index
    %4 = "tensor.empty"() : () -> tensor<4xi32>
    %5 = "tensor.empty"() : () -> tensor<4xi32>
    %6:2 = "scatter.sort"(%arg5, %4, %5) <{if_profitable, is_unsigned}> : (tensor<4xi8>, tensor<4xi32>, tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>)
    %7 = "scatter.generic"(%arg3, %3, %6#0, %6#1) <{binding = array<i64: -1>, drop, is_unsigned, operandSegmentSizes = array<i32: 1, 1, 2>, reassoc, reduction = #scatter<reduction max>, schedule = #scatter<schedule atomic>, sorted, unique}> ({
    ^bb0(%arg7: index):
      %10 = "tensor.extract"(%arg5, %arg7) : (tensor<4xi8>, index) -> i8
      %11 = "scatter.key"(%10, %2) <{is_unsigned}> : (i8, index) -> index
      %12 = "tensor.extract"(%arg4, %arg7) : (tensor<4xi32>, index) -> i32
      "scatter.yield"(%12, %11) : (i32, index) -> ()
    }) : (tensor<3xi32>, index, tensor<4xi32>, tensor<4xi32>) -> tensor<3xi32>
    %8 = "scatter.generic"(%arg3) <{binding = array<i64: 0>, operandSegmentSizes = array<i32: 1, 0, 0>, reduction = #scatter<reduction none>, schedule = #scatter<schedule auto>}> ({
    ^bb0(%arg6: index):
      %9 = "arith.index_cast"(%arg6) : (index) -> i32
      "scatter.yield"(%9) : (i32) -> ()
    }) : (tensor<3xi32>) -> tensor<3xi32>
    "func.return"(%7, %8) : (tensor<3xi32>, tensor<3xi32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<2xcomplex<f64>>, tensor<2xui64>, tensor<2xindex>) -> (tensor<2xcomplex<f64>>, tensor<2xui64>), sym_name = "defaults"}> ({
  ^bb0(%arg0: tensor<2xcomplex<f64>>, %arg1: tensor<2xui64>, %arg2: tensor<2xindex>):
    %0 = "scatter.rows"(%arg0, %arg2, %arg0) <{axis = 0 : si64, bounds = #scatter<bounds error>, include_self = true, reduction = #scatter<reduction mul>, schedule = #scatter<schedule auto>, wrap_negative = true}> : (tensor<2xcomplex<f64>>, tensor<2xindex>, tensor<2xcomplex<f64>>) -> tensor<2xcomplex<f64>>
    %1 = "scatter.rows"(%arg1, %arg2, %arg1) <{axis = 0 : si64, bounds = #scatter<bounds error>, include_self = true, reduction = #scatter<reduction mean>, schedule = #scatter<schedule auto>, wrap_negative = true}> : (tensor<2xui64>, tensor<2xindex>, tensor<2xui64>) -> tensor<2xui64>
    "func.return"(%0, %1) : (tensor<2xcomplex<f64>>, tensor<2xui64>) -> ()
  }) : () -> ()
}) : () -> ()
