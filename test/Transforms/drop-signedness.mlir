// RUN: scatter-opt %s --scatter-generalize --scatter-drop-signedness \
// RUN:   | FileCheck %s --implicit-check-not=ui8 --implicit-check-not=unrealized_conversion_cast

// CHECK-LABEL: func.func @unsigned_meaning_moves_to_the_ops(
// CHECK-SAME:    tensor<4xi8>, %{{.+}}: tensor<5xi8>, %{{.+}}: tensor<5xi8>) -> tensor<4xi8>
// CHECK:         scatter.check {{.+}}is_unsigned
// CHECK:         scatter.generic max {{.+}}is_unsigned
// CHECK:           scatter.key {{.+}} unsigned
func.func @unsigned_meaning_moves_to_the_ops(%data: tensor<4xui8>, %indices: tensor<5xui8>,
                                             %updates: tensor<5xui8>) -> tensor<4xui8> {
  %out = scatter.rows max %updates into %data[%indices] axis 0
      : tensor<5xui8> into tensor<4xui8>[tensor<5xui8>]
  return %out : tensor<4xui8>
}

// CHECK-LABEL: func.func @signed_stays_signed(
// CHECK-NOT:     {{si8|unsigned}}
// CHECK:         return
func.func @signed_stays_signed(%data: tensor<4xsi8>, %indices: tensor<5xsi8>,
                               %updates: tensor<5xsi8>) -> tensor<4xsi8> {
  %out = scatter.rows max %updates into %data[%indices] axis 0
      : tensor<5xsi8> into tensor<4xsi8>[tensor<5xsi8>]
  return %out : tensor<4xsi8>
}
