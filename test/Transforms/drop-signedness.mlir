// RUN: scatter-opt %s --split-input-file --allow-unregistered-dialect --scatter-generalize --scatter-drop-signedness \
// RUN:   | FileCheck %s
// RUN: scatter-opt %s --split-input-file --allow-unregistered-dialect --scatter-lower-to-linalg \
// RUN:   | FileCheck %s --check-prefix=PARTIAL

// CHECK-LABEL: func.func @unsigned_meaning_moves_to_the_ops(
// CHECK-SAME:    tensor<4xi8>, %{{.+}}: tensor<5xi8>, %{{.+}}: tensor<5xi8>) -> tensor<4xi8>
// CHECK:         scatter.check {{.+}}is_unsigned
// CHECK:         scatter.generic max {{.+}}is_unsigned
// CHECK-NOT:       unrealized_conversion_cast
// CHECK:           scatter.key {{.+}} unsigned
// CHECK-NOT:       unrealized_conversion_cast
// PARTIAL-LABEL: func.func @unsigned_meaning_moves_to_the_ops(
// PARTIAL-SAME:    tensor<4xui8>, %{{.+}}: tensor<5xui8>, %{{.+}}: tensor<5xui8>) -> tensor<4xui8>
// PARTIAL:         arith.maxui
func.func @unsigned_meaning_moves_to_the_ops(%data: tensor<4xui8>, %indices: tensor<5xui8>,
                                             %updates: tensor<5xui8>) -> tensor<4xui8> {
  %out = scatter.rows max %updates into %data[%indices] axis 0
      : tensor<5xui8> into tensor<4xui8>[tensor<5xui8>]
  return %out : tensor<4xui8>
}

// CHECK-LABEL: func.func @signed_stays_signed(
// CHECK-NOT:     {{si8|unsigned}}
// CHECK:         return
// PARTIAL-LABEL: func.func @signed_stays_signed(
// PARTIAL:         arith.maxsi
func.func @signed_stays_signed(%data: tensor<4xsi8>, %indices: tensor<5xsi8>,
                               %updates: tensor<5xsi8>) -> tensor<4xsi8> {
  %out = scatter.rows max %updates into %data[%indices] axis 0
      : tensor<5xsi8> into tensor<4xsi8>[tensor<5xsi8>]
  return %out : tensor<4xsi8>
}

// CHECK-LABEL: func.func @annotations_keep_their_types(
// CHECK-SAME:    tensor<2xi8>
// CHECK-SAME:    other.limit = dense<200> : tensor<ui8>
// CHECK-NEXT:    "other.note"() {limit = dense<200> : tensor<ui8>}
func.func @annotations_keep_their_types(%x: tensor<2xui8>) attributes {other.limit = dense<200> : tensor<ui8>} {
  "other.note"() {limit = dense<200> : tensor<ui8>} : () -> ()
  return
}

// -----

// CHECK-LABEL: func.func @foreign_ops_keep_their_types(
// CHECK:         %[[OUT:.+]] = scatter.generic max {{.+}}is_unsigned{{.*}} : tensor<4xui8>
// CHECK:         "other.divide"(%[[OUT]], %arg0) : (tensor<4xui8>, tensor<4xui8>) -> tensor<4xui8>
// PARTIAL-LABEL: func.func @foreign_ops_keep_their_types(
// PARTIAL:         "other.divide"({{.+}}) : (tensor<4xui8>, tensor<4xui8>) -> tensor<4xui8>
func.func @foreign_ops_keep_their_types(%data: tensor<4xui8>, %indices: tensor<5xi64>,
                                        %updates: tensor<5xui8>) -> tensor<4xui8> {
  %out = scatter.rows max %updates into %data[%indices] axis 0
      : tensor<5xui8> into tensor<4xui8>[tensor<5xi64>]
  %ratio = "other.divide"(%out, %data) : (tensor<4xui8>, tensor<4xui8>) -> tensor<4xui8>
  return %ratio : tensor<4xui8>
}

// -----

// CHECK-LABEL: func.func @an_upstream_op_that_reads_the_type(
// CHECK:         vector.print %{{.+}} : ui8
func.func @an_upstream_op_that_reads_the_type(%x: ui8) {
  vector.print %x : ui8
  return
}

// -----

// PARTIAL-LABEL: func.func @a_cast_that_stays_can_be_bufferized(
// PARTIAL-NOT:     tensor.bitcast
// PARTIAL:         linalg.map { builtin.unrealized_conversion_cast }
func.func @a_cast_that_stays_can_be_bufferized(%x: tensor<?xui8>) -> tensor<?xi8> {
  %y = tensor.bitcast %x : tensor<?xui8> to tensor<?xi8>
  return %y : tensor<?xi8>
}
