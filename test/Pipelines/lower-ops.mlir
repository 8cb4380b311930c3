// RUN: scatter-opt %s --allow-unregistered-dialect --scatter-lower-ops \
// RUN:   | FileCheck %s --implicit-check-not=scatter_ --implicit-check-not=memref.alloc\(
// RUN: scatter-opt %s --allow-unregistered-dialect \
// RUN:   --pass-pipeline='builtin.module(func.func(scatter-lower-ops{to=vector vector-bits=256}))' \
// RUN:   | FileCheck %s --check-prefix=VECTOR --implicit-check-not=scatter_

!data = memref<4x8xf32>
!at = memref<3xi64>
!new = memref<3x8xf32>

// Nothing around the op is folded, merged, moved or freed.
// CHECK-LABEL: func.func private @guest(
// CHECK:         %[[OWN:.+]] = memref.alloc() : memref<3x8xf32>
// CHECK-NEXT:    "foreign.fill"(%[[OWN]])
// CHECK-NEXT:    %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK-NEXT:    arith.addi %[[ZERO]], %[[ZERO]]
// CHECK:         cf.assert {{.*}} at model.py:7:3"
// CHECK:         arith.addf {{.*}} : f32
// CHECK:         "foreign.free"(%[[OWN]])
// CHECK-NEXT:    return
// VECTOR-LABEL: func.func private @guest(
// VECTOR:         arith.addf {{.*}} : vector<8xf32>
func.func private @guest(%data: !data {llvm.noalias}, %at: !at) {
  %own = memref.alloc() : !new
  "foreign.fill"(%own) : (!new) -> ()
  %zero = arith.constant 0 : i32
  %dead = arith.addi %zero, %zero : i32
  scatter.rows add %own into %data[%at] axis 0 : !new into !data[!at] loc("model.py":7:3)
  "foreign.free"(%own) : (!new) -> ()
  return
}

// CHECK-LABEL: func.func @scratch_is_on_the_stack_outside_the_loop(
// CHECK-NEXT:    memref.alloca
// CHECK:         scf.for %{{.+}} = %arg3
// CHECK-NOT:       memref.alloca
// CHECK:         return
func.func @scratch_is_on_the_stack_outside_the_loop(%data: !data {llvm.noalias}, %at: !at, %new: !new, %n: index) {
  scf.for %i = %n to %n step %n {
    scatter.rows mean %new into %data[%at] axis 0 : !new into !data[!at]
  }
  return
}

// CHECK-LABEL: func.func @tensors_stay(
// CHECK-NEXT:    scatter.extent
func.func @tensors_stay(%at: tensor<3xi64>) -> index {
  %size = scatter.extent %at : tensor<3xi64>
  return %size : index
}

!shared = memref<4xi32, #gpu.address_space<workgroup>>
// CHECK-LABEL: gpu.module @device
// CHECK:         arith.maxsi
// CHECK:         memref.store {{.*}} #gpu.address_space<workgroup>
// CHECK-NEXT:  }
gpu.module @device {
  gpu.func @bins(%at: memref<9xi32>, %new: memref<9xi32>, %bins: !shared {llvm.noalias}) {
    scatter.rows max %new into %bins[%at] axis 0 bounds drop : memref<9xi32> into !shared[memref<9xi32>]
    gpu.return
  }
}
