// RUN: sed s/SCHEDULE/split/ %s | scatter-opt --scatter-apply-schedules --canonicalize \
// RUN:   | FileCheck %s --check-prefix=SPLIT --implicit-check-not=scatter.compact --implicit-check-not=scatter.sort
// RUN: sed s/SCHEDULE/ownership/ %s | scatter-opt --scatter-apply-schedules --canonicalize \
// RUN:   | FileCheck %s --check-prefix=OWNERSHIP --implicit-check-not=scatter.sort
// RUN: sed s/SCHEDULE/segments/ %s | scatter-opt --scatter-apply-schedules --canonicalize \
// RUN:   | FileCheck %s --check-prefix=SEGMENTS --implicit-check-not=scatter.compact
// RUN: sed s/SCHEDULE/privatized/ %s | scatter-opt --scatter-apply-schedules --canonicalize \
// RUN:   | FileCheck %s --check-prefix=PRIVATIZED --implicit-check-not=scatter.compact --implicit-check-not=scatter.sort
// RUN: sed 's/SCHEDULE/privatized/; s/i32/f32/g' %s | not scatter-opt --scatter-apply-schedules 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ILLEGAL

// SPLIT:      scf.forall
// SPLIT:        %[[COLUMNS:.+]] = memref.subview %arg0[0, %{{.+}}] [100, %{{.+}}]
// SPLIT:        scatter.kernel %[[COLUMNS]] sequential

// OWNERSHIP:  scf.forall
// OWNERSHIP:    %[[COUNT:.+]] = scatter.compact
// OWNERSHIP:    scatter.kernel %{{.+}} sequential
// OWNERSHIP:      scatter.generic add {{.+}} to (%[[COUNT]], %c16) into %{{.+}}[key, %

// SEGMENTS:   scatter.sort
// SEGMENTS:   scf.forall
// SEGMENTS:     scatter.kernel %{{.+}} sequential {{.*}}: memref<16xi32

// PRIVATIZED: %[[COPIES:.+]] = memref.alloc
// PRIVATIZED: scf.forall
// PRIVATIZED:   %[[OWN:.+]] = memref.reinterpret_cast %[[COPIES]]
// PRIVATIZED:   scatter.kernel %[[OWN]] sequential
// PRIVATIZED: scatter.kernel %{{.+}} sequential
// PRIVATIZED: memref.dealloc %[[COPIES]]

// ILLEGAL: cannot take the schedule 'privatized', as
func.func @sum_rows(%sums: memref<100x16xi32>, %rows: memref<?xindex>, %u: memref<?x16xi32>,
                    %edges: index, %tasks: index) {
  %c16 = arith.constant 16 : index
  scatter.kernel %sums SCHEDULE (tasks = %tasks) : memref<100x16xi32> updates(%d) {
    scatter.generic add (%e, %f) to (%edges, %c16) into %d[key, %f] : memref<100x16xi32> {
      %row = memref.load %rows[%e] : memref<?xindex>
      %value = memref.load %u[%e, %f] : memref<?x16xi32>
      scatter.yield %value at [%row] : i32
    }
  }
  return
}
