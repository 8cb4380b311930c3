// RUN: scatter-opt %s --split-input-file --verify-diagnostics

func.func @counts_differ(%base: memref<3x4xf32>) {
  // expected-error @+1 {{cannot view shape [3, 4] (12 elements) as shape [5, 2] (10 elements)}}
  %view = scatter.view %base as [5, 2] : memref<3x4xf32> to memref<5x2xf32>
  return
}

// -----

func.func @counts_differ_from_other(%base: memref<3x4xf32>, %other: memref<7xi8>) {
  // expected-error @+1 {{cannot view shape [3, 4] (12 elements) as shape [7] (7 elements)}}
  %view = scatter.view_as %base, %other : memref<3x4xf32>, memref<7xi8> to memref<7xf32>
  return
}

// -----

func.func @count_does_not_divide(%base: memref<3x4xf32>) {
  // expected-error @+1 {{(12 elements) as shape [5, -1] (a multiple of 5 elements)}}
  %view = scatter.reshape %base as [5, -1] : memref<3x4xf32> to memref<5x?xf32>
  return
}

// -----

func.func @count_would_wrap(%base: memref<0xf32>) {
  // expected-error @+1 {{(0 elements) as shape [4294967296, 4294967296]}}
  %view = scatter.view %base as [4294967296, 4294967296] : memref<0xf32> to memref<?x?xf32>
  return
}

// -----

func.func @two_sizes_to_infer(%base: memref<?xf32>) {
  // expected-error @+1 {{expected sizes of 0 or more and at most one -1, but got [-1, -1]}}
  %view = scatter.view %base as [-1, -1] : memref<?xf32> to memref<?x?xf32>
  return
}

// -----

func.func @any_size_would_do(%base: memref<0xf32>) {
  // expected-error @+1 {{cannot infer the -1 in shape [0, -1]}}
  %view = scatter.view %base as [0, -1] : memref<0xf32> to memref<0x?xf32>
  return
}

// -----

func.func @flattened_transpose(%columns: memref<4x3xf32, strided<[1, 4]>>) {
  // expected-error @+1 {{shape [4, 3] with strides [1, 4] as shape [12]: no strides express it; use 'contiguous' first}}
  %view = scatter.view %columns as [-1] : memref<4x3xf32, strided<[1, 4]>> to memref<12xf32>
  return
}

// -----

func.func @layout_is_not_proved(%base: memref<6xf32, strided<[?]>>) {
  // expected-error @+1 {{expected result type 'memref<2x3xf32, strided<[?, ?]>>' or a more dynamic one}}
  %view = scatter.view %base as [2, 3] : memref<6xf32, strided<[?]>> to memref<2x3xf32>
  return
}

// -----

func.func @repeated_dimension(%base: memref<3x4xf32>) {
  // expected-error @+1 {{expected a permutation of the 2 dimensions of 'source', but got [1, 1]}}
  %view = scatter.transpose %base by [1, 1] : memref<3x4xf32> to memref<4x4xf32>
  return
}
