// REQUIRES: mlir-22
// RUN: mlir-opt %load_plugin %s --pass-pipeline='builtin.module(func.func(sharding-propagation,shard-partition),canonicalize)' \
// RUN:   | FileCheck %s --implicit-check-not=shard.all_

shard.grid @grid(shape = 2)

// CHECK-LABEL: func @a_sharded_destination_drops_what_it_does_not_own
// CHECK:       shard.process_multi_index
// CHECK:       scatter.check
// CHECK:       scatter.rows add {{.*}} bounds drop {{.*}} tensor<6x4xf32> into tensor<4x4xf32>
func.func @a_sharded_destination_drops_what_it_does_not_own(%data: tensor<8x4xf32>, %indices: tensor<6xi64>, %updates: tensor<6x4xf32>) -> tensor<8x4xf32> {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %block = shard.shard %data to %rows : tensor<8x4xf32>
  %out = scatter.rows add %updates into %block[%indices] axis 0
      : tensor<6x4xf32> into tensor<8x4xf32>[tensor<6xi64>]
  return %out : tensor<8x4xf32>
}

// CHECK-LABEL: func @a_window_splits_along_its_batch
// CHECK:       scatter.window {{.*}} tensor<2x1xf32> into tensor<2x9xf32>[tensor<2xi64>]
func.func @a_window_splits_along_its_batch(%cache: tensor<4x9xf32>, %starts: tensor<4xi64>, %new: tensor<4x1xf32>) -> tensor<4x9xf32> {
  %batch = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %block = shard.shard %cache to %batch : tensor<4x9xf32>
  %out = scatter.window %new into %block[%starts] axis 1
      : tensor<4x1xf32> into tensor<4x9xf32>[tensor<4xi64>]
  return %out : tensor<4x9xf32>
}

// CHECK-LABEL: func @sharded_updates_are_gathered_in_rank_order
// CHECK-COUNT-2: shard.all_gather
// CHECK:       scatter.rows add {{.*}} tensor<6xf32> into tensor<8xf32>
func.func @sharded_updates_are_gathered_in_rank_order(%data: tensor<8xf32>, %indices: tensor<6xi64>, %updates: tensor<6xf32>) -> tensor<8xf32> {
  %edges = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %own = shard.shard %updates to %edges : tensor<6xf32>
  %out = scatter.rows add %own into %data[%indices] axis 0
      : tensor<6xf32> into tensor<8xf32>[tensor<6xi64>]
  return %out : tensor<8xf32>
}
