// REQUIRES: mlir-22
// RUN: scatter-opt %s --split-input-file --scatter-lower-to-mpi --verify-diagnostics | FileCheck %s

shard.grid @grid(shape = 2)

// CHECK-LABEL: llvm.func @main
// CHECK:       llvm.call @MPI_Init
// CHECK:       llvm.call @MPI_Allreduce
// CHECK:       llvm.call @MPI_Finalize
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %started = mpi.init : !mpi.retval
  %sum = shard.all_reduce %x on @grid grid_axes = [0] : tensor<4xf32> -> tensor<4xf32>
  %ended = mpi.finalize : !mpi.retval
  return %sum : tensor<4xf32>
}

// -----

// CHECK-LABEL: llvm.func @open_mpi
// CHECK:       llvm.mlir.addressof @ompi_mpi_byte
// CHECK:       llvm.call @MPI_Allgather({{.*}}) : (!llvm.ptr, i32, !llvm.ptr, !llvm.ptr, i32, !llvm.ptr, !llvm.ptr)
module attributes {dlti.map = #dlti.map<"MPI:Implementation" = "OpenMPI">} {
  shard.grid @grid(shape = 2)
  func.func @open_mpi(%data: tensor<8xf32>, %to: tensor<6xi32>, %values: tensor<6xf32>) -> tensor<8xf32> {
    %split = shard.sharding @grid split_axes = [[0]] : !shard.sharding
    %share = shard.shard %values to %split : tensor<6xf32>
    %squares = arith.mulf %share, %share : tensor<6xf32>
    %out = scatter.rows add %squares into %data[%to] axis 0 : tensor<6xf32> into tensor<8xf32>[tensor<6xi32>]
    return %out : tensor<8xf32>
  }
}
