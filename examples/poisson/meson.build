poisson = executable('poisson', 'main.c', 'solver.c', 'kernels.cu', 'plain_stream.cu',
  dependencies: [stf_dep, cudart, cc.find_library('m')],
  link_language: 'cpp',
)
