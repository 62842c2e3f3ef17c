support_sources = files('check.c', 'fixture.c', 'folder.c', 'gate.c', 'launch.c', 'places.c',
                        'world.c')
support_includes = [private_includes, include_directories('..')]

sim_support = static_library('sim_support', support_sources, 'kernels_sim.cpp',
  c_args: private_args + ['-DTEST_SIM=1'],
  include_directories: support_includes,
  dependencies: [cmocka, cuda_headers],
)

# nvcc is called directly, because Meson before 1.7 misses the headers that a .cu file includes.
gpu_kernels = custom_target(
  input: 'kernels_gpu.cu',
  output: 'kernels_gpu.o',
  depfile: 'kernels_gpu.d',
  command: [nvcc, '-c', '-std=c++17', '-O1', '-Xcompiler=-fPIC,-Wall,-Wextra',
            get_option('werror') ? ['-Werror=all-warnings'] : [],
            '-gencode=arch=compute_90,code=sm_90', '-gencode=arch=compute_75,code=compute_75',
            '-I' + meson.project_source_root() / 'include',
            '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
)

real_support = static_library('real_support', support_sources, gpu_kernels,
  c_args: private_args + ['-DTEST_SIM=0', '-DTEST_DISK_CACHE="@0@"'.format(disk_cache)],
  include_directories: support_includes,
  dependencies: [cmocka, cuda_headers],
)

sim_test_dep = declare_dependency(
  compile_args: ['-DTEST_SIM=1'],
  include_directories: support_includes,
  link_with: [sim_support, engine],
  dependencies: [cmocka, sim_dep],
)

real_test_dep = declare_dependency(
  compile_args: ['-DTEST_SIM=0'],
  include_directories: support_includes,
  link_with: real_support,
  dependencies: [cmocka, stf_dep, cudart, dependency('threads')],
)
