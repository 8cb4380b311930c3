// RUN: scatter-opt %s --scatter-vectorize=vector-bits=256 --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=scatter. --implicit-check-not=fastmath --implicit-check-not=vector.fma
// RUN: scatter-opt %s --scatter-vectorize=prefetch-level=1 | FileCheck %s --check-prefix=FIRST
// RUN: not scatter-opt %s --scatter-vectorize=prefetch-level=3 2>&1 | FileCheck %s --check-prefix=THIRD

// THIRD: expected a prefetch-level of 1 or 2, but got 3

// CHECK-LABEL: func.func @stream(
// CHECK:         vector.store {{.+}}nontemporal = true
func.func @stream(%out: memref<?xf32>, %x: f32) {
  %true = arith.constant true
  scatter.kernel %out sequential (stream = %true : i1) : memref<?xf32> init(%d) {
    scatter.generic none (%i) into %d[%i] : memref<?xf32> { scatter.yield %x : f32 }
  }
  return
}

// CHECK-LABEL: func.func @ahead(
// CHECK-NOT:     nontemporal
// CHECK:         memref.prefetch {{.+}} locality<2>
// FIRST:         memref.prefetch {{.+}} locality<3>
// CHECK:         arith.addf {{.+}} : vector<8xf32>
func.func @ahead(%sums: memref<?x8xf32>, %rows: memref<?xindex>, %n: index, %x: f32) {
  %c8 = arith.constant 8 : index
  scatter.kernel %sums sequential (ahead = %c8, limit = %n) : memref<?x8xf32> updates(%d) {
    scatter.generic add (%e, %f) to (%n, %c8) into %d[key, %f] : memref<?x8xf32> {
      %row = memref.load %rows[%e] : memref<?xindex>
      scatter.yield %x at [%row] : f32
    }
  }
  return
}

// CHECK-LABEL: func.func @without_keys_a_row_stays_in_registers(
// CHECK:         scf.for {{.+}} iter_args({{.+}}) -> (vector<8xf32>
func.func @without_keys_a_row_stays_in_registers(%sum: memref<8xf32>, %u: memref<?x8xf32>, %n: index) {
  %c8 = arith.constant 8 : index
  scatter.kernel %sum sequential : memref<8xf32> updates(%d) {
    scatter.generic add (%e, %f) to (%n, %c8) into %d[%f] : memref<8xf32> {
      %value = memref.load %u[%e, %f] : memref<?x8xf32>
      scatter.yield %value : f32
    }
  }
  return
}
