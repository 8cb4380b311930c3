// RUN: scatter-opt %s --scatter-generalize --scatter-fuse | FileCheck %s
// RUN: scatter-opt %s --scatter-generalize --scatter-fuse=remarks -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

!nodes = tensor<4x8xf32>
!edges = tensor<5x8xf32>
!list = tensor<5xi64>

// REMARK-DAG: remark: fused the producer{{s?}} of its operands, which are never stored
// REMARK-DAG: remark: fused the initialization of its destination
// REMARK-DAG: remark: fused an element-wise epilogue
// REMARK-DAG: remark: 2 scatters on this index share one sort

// CHECK-LABEL: func.func @messages_are_never_stored(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<4x8xf32>
// CHECK-NOT:     tensor<5x8xf32>
// CHECK:         %[[ZEROS:.+]] = scatter.generic none
// CHECK:         %[[SUM:.+]] = scatter.generic add {{.+}} into %[[ZEROS]][key,
// CHECK:           tensor.extract %[[X]]
// CHECK:           arith.mulf
// CHECK:         scatter.generic none {{.+}} into %[[SUM]][
// CHECK:           math.tanh
func.func @messages_are_never_stored(%x: !nodes, %from: !list, %to: !list, %w: tensor<5xf32>)
    -> !nodes {
  %edges = tensor.empty() : !edges
  %rows = scatter.gather_rows %x[%from] into %edges axis 0 : !nodes[!list] into !edges
  %wide = linalg.broadcast ins(%w : tensor<5xf32>) outs(%edges : !edges) dimensions = [1]
  %messages = linalg.mul ins(%rows, %wide : !edges, !edges) outs(%edges : !edges) -> !edges
  %zero = arith.constant 0.0 : f32
  %nodes = tensor.empty() : !nodes
  %zeros = linalg.fill ins(%zero : f32) outs(%nodes : !nodes) -> !nodes
  %sum = scatter.rows add %messages into %zeros[%to] axis 0 : !edges into !nodes[!list]
  %out = linalg.tanh ins(%sum : !nodes) outs(%nodes : !nodes) -> !nodes
  return %out : !nodes
}

// A gather would compute each row of the producer once for every edge.
// CHECK-LABEL: func.func @costly_producer_of_a_gather_is_stored(
// CHECK:         %[[POWERS:.+]] = scatter.generic none {{.+}} : tensor<4x8xf32>
// CHECK:           math.exp
// CHECK:         scatter.generic none {{.+}} : tensor<5x8xf32>
// CHECK-NOT:       math.exp
// CHECK:           tensor.extract %[[POWERS]]
func.func @costly_producer_of_a_gather_is_stored(%x: !nodes, %from: !list) -> !edges {
  %nodes = tensor.empty() : !nodes
  %powers = linalg.exp ins(%x : !nodes) outs(%nodes : !nodes) -> !nodes
  %edges = tensor.empty() : !edges
  %rows = scatter.gather_rows %powers[%from] into %edges axis 0 : !nodes[!list] into !edges
  return %rows : !edges
}

// CHECK-LABEL: func.func @result_with_another_reader_is_not_overwritten(
// CHECK:         %[[SUM:.+]] = scatter.generic add
// CHECK-NOT:     into %[[SUM]][
// CHECK:         return %[[SUM]],
func.func @result_with_another_reader_is_not_overwritten(%x: !nodes, %to: !list, %u: !edges)
    -> (!nodes, !nodes) {
  %sum = scatter.rows add %u into %x[%to] axis 0 : !edges into !nodes[!list]
  %nodes = tensor.empty() : !nodes
  %out = linalg.tanh ins(%sum : !nodes) outs(%nodes : !nodes) -> !nodes
  return %sum, %out : !nodes, !nodes
}

// CHECK-LABEL: func.func @one_index_has_one_check_and_one_sort(
// CHECK:         scatter.check
// CHECK-NOT:     scatter.check
// CHECK:         %[[PLAN:.+]]:2 = scatter.sort {{.+}}if_profitable
// CHECK-NOT:     scatter.{{check|sort}}
// CHECK:         scatter.generic add {{.+}}plan(%[[PLAN]]#0, %[[PLAN]]#1
// CHECK-NOT:     scatter.{{check|sort}}
// CHECK:         scatter.generic max {{.+}}plan(%[[PLAN]]#0, %[[PLAN]]#1
func.func @one_index_has_one_check_and_one_sort(%x: !nodes, %to: !list, %u: !edges)
    -> (!nodes, !nodes) {
  %sum = scatter.rows add %u into %x[%to] axis 0 : !edges into !nodes[!list]
  %max = scatter.rows max %u into %x[%to] axis 0 : !edges into !nodes[!list]
  return %sum, %max : !nodes, !nodes
}

// CHECK-LABEL: func.func @another_size_needs_its_own_check(
// CHECK:         scatter.check %{{.+}} in [%c4]
// CHECK-NOT:     scatter.sort
// CHECK:         scatter.check %{{.+}} in [%c3]
func.func @another_size_needs_its_own_check(%x: !nodes, %y: tensor<3x8xf32>, %to: !list,
                                            %u: !edges) -> (!nodes, tensor<3x8xf32>) {
  %0 = scatter.rows add %u into %x[%to] axis 0 : !edges into !nodes[!list]
  %1 = scatter.rows add %u into %y[%to] axis 0 : !edges into tensor<3x8xf32>[!list]
  return %0, %1 : !nodes, tensor<3x8xf32>
}

// CHECK-LABEL: func.func @plan_reaches_the_scatter(
// CHECK-SAME:    %[[STARTS:[^ :]+]]: tensor<5xi32>, %[[ORDER:[^:]+]]: tensor<5xi32>)
// CHECK-NOT:     scatter.sort
// CHECK:         scatter.generic add {{.+}}plan(%[[STARTS]], %[[ORDER]]
func.func @plan_reaches_the_scatter(%x: !nodes, %to: !list, %u: !edges, %starts: tensor<5xi32>,
                                    %order: tensor<5xi32>) -> !nodes {
  %planned = scatter.planned %to by %starts, %order : !list by tensor<5xi32>, tensor<5xi32>
  %sum = scatter.rows add %u into %x[%planned] axis 0 : !edges into !nodes[!list]
  return %sum : !nodes
}
