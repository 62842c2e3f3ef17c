cholesky = executable('cholesky', 'main.c', 'cholesky.c',
  dependencies: [stf_dep, cudart, linear_algebra, cc.find_library('m')],
)
