saxpy = executable('saxpy', 'saxpy.cu', dependencies: [stf_dep, cudart], link_language: 'cpp')
subdir('poisson')

# Each example checks its own result.
if is_variable('on_gpu')
  foreach name, example : {'saxpy': saxpy, 'poisson': poisson}
    test(name + '-host', example, env: {'STF_BACKEND': 'host'}, suite: 'host', timeout: 120)
    test(name + '-gpu', on_gpu, args: example, suite: 'gpu', timeout: 120)
  endforeach
endif
