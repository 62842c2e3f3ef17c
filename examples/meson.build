saxpy = executable('saxpy', 'saxpy.cu', dependencies: [stf_dep, cudart], link_language: 'cpp')
subdir('poisson')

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

# Each example checks its own result.
if is_variable('on_gpu')
  foreach name, example : {'saxpy': saxpy, 'poisson': poisson}
    test(name + '-host', example, env: {'STF_BACKEND': 'host'}, suite: 'host', timeout: 120)
    test(name + '-gpu', on_gpu, args: example, suite: 'gpu', timeout: 120)
  endforeach
  foreach name, example : library_examples
    test(name + '-gpu', on_gpu, args: example, suite: 'gpu', timeout: 120)
    test(name + '-stream-gpu', on_gpu, suite: 'gpu', timeout: 120,
         args: [find_program('env').full_path(), 'STF_BACKEND=stream', example])
  endforeach
endif
