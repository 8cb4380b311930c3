func.func @segment_sum(%sums: tensor<?x8xf32>, %segments: tensor<?xi64>, %rows: tensor<?x8xf32>)
    -> tensor<?x8xf32> {
  %out = scatter.rows add %rows into %sums[%segments] axis 0
      : tensor<?x8xf32> into tensor<?x8xf32>[tensor<?xi64>]
  return %out : tensor<?x8xf32>
}
