# stf beside other CUDA code in its process.
guest_steps = steps + files('contexts.c')

suites += {
  'guest_captures': {'sources': files('captures.c') + steps, 'on': ['sim', 'gpu'], 'stream': true},
  'guest_endings': {'sources': files('endings.c') + guest_steps, 'on': ['sim', 'gpu'], 'stream': true},
  'guest_memory': {'sources': files('memory.c') + steps, 'on': ['sim', 'gpu'], 'stream': true},
  'guest_neighbours': {'sources': files('neighbours.c') + steps, 'on': ['sim', 'gpu'], 'stream': true},
  'guest_partitions': {'sources': files('partitions.c') + guest_steps, 'on': ['sim', 'gpu'], 'stream': true},
  'guest_refusals': {'sources': files('refusals.c') + steps, 'on': ['sim'], 'stream': true},
}

# What refusals.c simulates, with kernels that are really compiled that way.
if fs.exists(''.join(cuda_library_dirs) / 'libcudadevrt.a') or cuda_library_dirs.length() == 0
  compiled = custom_target(
    input: 'compiled.cu',
    output: 'compiled',
    depends: libstf.get_shared_lib(),
    build_by_default: true,
    command: [nvcc, nvcc_args, '-arch=compute_75', '-rdc=true', '-o', '@OUTPUT@', '@INPUT@',
              runtime_args, '-L' + meson.project_build_root(), '-lstf', '-lcudadevrt',
              '-Xlinker=-rpath,$ORIGIN/../..,--allow-shlib-undefined'],
  )
  test('guest_compiled_gpu', on_gpu, args: compiled, suite: ['gpu', 'alone'], is_parallel: false)
endif
