// RUN: scatter-opt %s --split-input-file --verify-diagnostics | scatter-opt --split-input-file \
// RUN:   --cse --canonicalize --verify-roundtrip | FileCheck %s

// CHECK-LABEL: func.func @kernel(
// CHECK:         scatter.kernel %{{.+}} ownership (tasks = %{{.+}}, stream = %{{.+}} : i1) : memref<?xf32>
// CHECK-SAME:    init(%[[D:.+]]) {
// CHECK-NEXT:      scatter.generic none {{.+}} into %[[D]]
// CHECK:         } updates(
// CHECK:         } finish(%[[D:.+]]) {
// CHECK:           memref.load %[[D]]
func.func @kernel(%sums: memref<?xf32>, %rows: memref<?xindex>, %n: index, %x: f32, %flag: i1) {
  scatter.kernel %sums ownership (tasks = %n, stream = %flag : i1) : memref<?xf32>
  init(%d) {
    scatter.generic none (%i) into %d[%i] : memref<?xf32> { scatter.yield %x : f32 }
  } updates(%d) {
    scatter.generic add (%e) to (%n) into %d[key] : memref<?xf32> {
      %row = memref.load %rows[%e] : memref<?xindex>
      scatter.yield %x at [%row] : f32
    }
  } finish(%d) {
    scatter.generic none (%i) into %d[%i] : memref<?xf32> {
      %sum = memref.load %d[%i] : memref<?xf32>
      %root = math.sqrt %sum : f32
      scatter.yield %root : f32
    }
  }
  return
}

// CHECK-LABEL: func.func @choose_and_compact(
// CHECK:         %schedule, %tasks, {{.+}} = scatter.choose [#scatter<schedule split>] to (%arg0) into (%arg0)
// CHECK:         scatter.compact %arg1 from %arg0 to %tasks into %arg2 : memref<?xi32> into memref<8xi32>
func.func @choose_and_compact(%n: index, %keys: memref<?xi32>, %positions: memref<8xi32>) -> index {
  %c:7 = scatter.choose [#scatter<schedule split>] to (%n) into (%n)
      {binding = array<i64: 0>, element_bytes = 4}
  %count = scatter.compact %keys from %n to %c#1 into %positions : memref<?xi32> into memref<8xi32>
  return %count : index
}

// -----

func.func @finish_reads_a_neighbour(%sums: memref<?xf32>, %other: index) {
  scatter.kernel %sums : memref<?xf32> finish(%d) {
    scatter.generic none (%i) into %d[%i] : memref<?xf32> {
      // expected-error @+1 {{only 'finish' may, to load the element that it writes}}
      %sum = memref.load %d[%other] : memref<?xf32>
      scatter.yield %sum : f32
    }
  }
  return
}

// -----

func.func @updates_read_the_destination(%sums: memref<?xf32>, %n: index) {
  scatter.kernel %sums : memref<?xf32> updates(%d) {
    scatter.generic add (%e) to (%n) into %d[key] : memref<?xf32> {
      // expected-error @+1 {{in 'updates' reads the destination}}
      %sum = memref.load %sums[%e] : memref<?xf32>
      scatter.yield %sum at [%n] : f32
    }
  }
  return
}

// -----

func.func @init_is_a_scatter(%sums: memref<?xf32>, %n: index, %x: f32) {
  // expected-error @+1 {{expected 'init' to be a map}}
  scatter.kernel %sums : memref<?xf32> init(%d) {
    scatter.generic add (%e) to (%n) into %d[key] : memref<?xf32> { scatter.yield %x at [%e] : f32 }
  }
  return
}

// -----

func.func @another_destination(%sums: memref<?xf32>, %other: memref<?xf32>, %x: f32) {
  // expected-error @+1 {{expected 'init' to be one 'scatter.generic' into its argument}}
  scatter.kernel %sums : memref<?xf32> init(%d) {
    scatter.generic none (%i) into %other[%i] : memref<?xf32> { scatter.yield %x : f32 }
  }
  return
}

// -----

func.func @no_part(%sums: memref<?xf32>) {
  // expected-error @+1 {{expected 'init', 'updates' or 'finish'}}
  scatter.kernel %sums : memref<?xf32>
  return
}

// -----

func.func @unknown_parameter(%sums: memref<?xf32>, %n: index, %x: f32) {
  // expected-error @+1 {{has an unknown or repeated parameter 'threads'}}
  scatter.kernel %sums split (threads = %n) : memref<?xf32> init(%d) {
    scatter.generic none (%i) into %d[%i] : memref<?xf32> { scatter.yield %x : f32 }
  }
  return
}

// -----

func.func @nothing_to_force(%n: index) {
  // expected-error @+1 {{expected one candidate to force}}
  %c:7 = scatter.choose [] to (%n) into (%n) {binding = array<i64: 0>, element_bytes = 4, forced}
  return
}

// -----

func.func @no_room(%n: index, %keys: memref<9xi32>, %positions: memref<8xi32>) {
  // expected-error @+1 {{expected room for 9 positions, but got 8}}
  %count = scatter.compact %keys from %n to %n into %positions : memref<9xi32> into memref<8xi32>
  return
}
