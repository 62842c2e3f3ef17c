# These are plain C, and need nothing of CUDA's to build.
examples = {}
foreach name : ['demo', 'axpy', 'jacobi', 'heat', 'flow', 'histogram', 'kmeans']
  examples += {name: executable(name, name + '.c', dependencies: [stf_dep, cc.find_library('m')])}
endforeach

# These bring their own kernels.
saxpy = executable('saxpy', 'saxpy.cu', dependencies: [stf_dep, cudart], link_language: 'cpp')
subdir('poisson')
examples += {'saxpy': saxpy, 'poisson': poisson}

# These call libraries, and so run only on a GPU.
library_examples = {}
if have_linear_algebra
  subdir('cholesky')
  library_examples += {'cholesky': cholesky}
else
  message('Leaving out the Cholesky example: the toolkit lacks cuBLAS or cuSOLVER')
endif
if cuda_math['cufft'].found()
  library_examples += {'convolution': executable('convolution', 'convolution.cu',
    dependencies: [stf_dep, cudart, cuda_math['cufft']],
    link_language: 'cpp',
  )}
else
  message('Leaving out the convolution example: the toolkit lacks cuFFT')
endif

mpi = dependency('mpi', language: 'c', required: false, include_type: 'system')
if mpi.found()
  subdir('heat_ranks')
else
  message('Leaving out the heat example for several ranks: MPI was not found')
endif

# Each example checks its own result.
if is_variable('on_gpu')
  foreach name, example : examples
    # Tests share the cores, where OpenMP threads that spin would hold each other up.
    test(name + '-host', example, env: {'STF_BACKEND': 'host', 'OMP_WAIT_POLICY': 'passive'},
         suite: 'host', timeout: 120)
    test(name + '-gpu', on_gpu, args: example, suite: 'gpu', timeout: 120)
  endforeach
  foreach name, example : library_examples
    test(name + '-gpu', on_gpu, args: example, suite: 'gpu', timeout: 120)
    test(name + '-stream-gpu', on_gpu, suite: 'gpu', timeout: 120,
         args: [find_program('env').full_path(), 'STF_BACKEND=stream', example])
  endforeach
endif
