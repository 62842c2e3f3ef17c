if get_option('optimization') in ['0', 'g']
  warning('stf is built without optimisation, so its benchmark figures will mean little')
endif

# The baselines are optimised whatever the build type.
bench_options = ['optimization=3', 'b_ndebug=true']
bench_cuda_options = bench_options + ['debug=false']
bench_cuda_args = [
  '-gencode=arch=compute_75,code=compute_75',
  '-gencode=arch=compute_80,code=sm_80',
  '-gencode=arch=compute_90,code=[sm_90,compute_90]',
]

# Older Meson misses header changes for .cu files. Reading a header makes a change to it configure
# again, and its hash then changes the command.
bench_header_stamps = []
if meson.version().version_compare('<1.7')
  foreach header : ['check.hpp', 'launch/arithmetic.hpp', 'launch/kernels.hpp',
                    'launch/program.hpp', 'launch/system.hpp']
    fs.read(header)
    bench_header_stamps += '-DBENCH_HEADER_' + fs.hash(header, 'md5')
  endforeach
endif

bench_kernels = static_library('bench_kernels', 'launch/kernels.cu',
  cuda_args: bench_cuda_args + bench_header_stamps,
  override_options: bench_cuda_options,
  pic: true,
)

cccl = get_option('cccl')
cudastf_modules = []
if cccl != ''
  if not fs.is_file(cccl / 'cuda/experimental/stf.cuh')
    error('the option cccl must name a folder that holds cuda/experimental/stf.cuh')
  endif
  driver_link_args = ['-lcuda']
  foreach folder : cuda_library_dirs
    driver_link_args += '-L' + folder / 'stubs'
  endforeach
  cudastf_modules += shared_module('stf-bench-cudastf', 'launch/cudastf_system.cu',
    name_prefix: '',
    # -I is searched before the toolkit's own CCCL, which is a system folder. The kernels that run
    # are those of bench_kernels, so this file is compiled for one architecture only.
    cuda_args: ['-I' + cccl, '--extended-lambda', '--expt-relaxed-constexpr',
                '-gencode=arch=compute_75,code=compute_75'] + bench_header_stamps,
    override_options: bench_cuda_options,
    dependencies: cudart,
    link_args: driver_link_args,
    link_with: bench_kernels,
    link_language: 'cpp',
  )
endif

executable('stf-bench',
  'cudastf_module.cpp',
  'main.cpp',
  'report.cpp',
  'select.cpp',
  'supervise.cpp',
  'launch/calls.cpp',
  'launch/cases.cpp',
  'launch/edges.cpp',
  'launch/graph_system.cpp',
  'launch/measure_cold.cpp',
  'launch/measure_warm.cpp',
  'launch/memory.cpp',
  'launch/reference.cpp',
  'launch/stf_system.cpp',
  'launch/stream_system.cpp',
  'launch/workloads.cpp',
  cpp_args: '-DBENCH_HAVE_CUDASTF=@0@'.format(cccl != ''),
  override_options: bench_options,
  dependencies: [stf_dep, cudart, dependency('dl')],
  link_with: bench_kernels,
  link_depends: cudastf_modules,
  link_language: 'cpp',
)
