# Real libraries as stream tasks. They cannot run on the simulated runtime.
if have_linear_algebra
  libraries_test = executable('libraries_real', 'batch.c', 'dot.c', 'gemm.c', 'main.c', 'svd.c',
    c_args: private_args,
    dependencies: [real_test_dep, linear_algebra, cc.find_library('m')],
    link_language: 'cpp',
  )
  test('libraries_gpu', libraries_test, args: 'gpu', suite: ['gpu', 'alone'], env: gpu_test_env,
    timeout: 120, is_parallel: false)
else
  message('Leaving out the tests of library calls: the toolkit lacks cuBLAS or cuSOLVER')
endif
