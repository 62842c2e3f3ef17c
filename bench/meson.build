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
# (The format call keeps Meson from taking this for the version that the project targets.)
if '@0@'.format(meson.version()).version_compare('<1.7')
  foreach header : ['check.hpp', 'launch/arithmetic.hpp', 'launch/kernels.hpp',
                    'launch/program.hpp', 'launch/system.hpp', 'applications/device_array.hpp',
                    'applications/random_fill.hpp', 'applications/cholesky/libraries.hpp',
                    'applications/cholesky/system.hpp', 'applications/cholesky/tasks.hpp',
                    'applications/distance.hpp', 'applications/cg/kernels.hpp',
                    'applications/cg/system.hpp', 'applications/elementwise/kernels.hpp',
                    'applications/elementwise/steps.hpp', 'loops/solvers/cub_scan.hpp',
                    'applications/cg/glue_kernels.hpp', 'engine/kernels.hpp',
                    'spilling/kernels.hpp']
    fs.read(header)
    bench_header_stamps += '-DBENCH_HEADER_' + fs.hash(header, 'md5')
  endforeach
endif

bench_kernels = static_library('bench_kernels', 'launch/kernels.cu', 'applications/random_fill.cu',
  'applications/distance.cu', 'applications/cg/kernels.cu', 'applications/elementwise/kernels.cu',
  'applications/cg/glue_kernels.cu', 'engine/kernels.cu', 'loops/solvers/cub_scan.cu',
  'spilling/kernels.cu',
  cuda_args: bench_cuda_args + bench_header_stamps,
  override_options: bench_cuda_options,
  pic: true,
)

# Each application adds its sources, those for CUDASTF, and what both link with.
application_sources = files(
  'applications/measure.cpp',
  'applications/cg/by_hand.cpp',
  'applications/cg/cases.cpp',
  'applications/cg/graph_systems.cpp',
  'applications/cg/problem.cpp',
  'applications/cg/resident_system.cpp',
  'applications/cg/stf_system.cpp',
  'applications/elementwise/cases.cpp',
  'applications/elementwise/graph_systems.cpp',
  'applications/elementwise/stf_system.cpp',
)
cudastf_sources = files('launch/cudastf_system.cu', 'applications/cg/cudastf_system.cu')
application_deps = []

if have_linear_algebra
  application_sources += files(
    'applications/blas/cases.cpp',
    'applications/blas/cg_graph_system.cpp',
    'applications/blas/cg_stf_system.cpp',
    'applications/blas/cublas_system.cpp',
    'applications/blas/stf_system.cpp',
    'applications/cholesky/cases.cpp',
    'applications/cholesky/graph_system.cpp',
    'applications/cholesky/problem.cpp',
    'applications/cholesky/stf_system.cpp',
    'applications/cholesky/stream_system.cpp',
    'spilling/cholesky.cpp',
  )
  cudastf_sources += files('applications/cholesky/cudastf_system.cu')
  cholesky_calls = static_library('cholesky_calls', 'applications/cholesky/libraries.cpp',
    override_options: bench_options,
    dependencies: cuda_headers,
    pic: true,
  )
  application_deps += declare_dependency(link_with: cholesky_calls, dependencies: linear_algebra)
else
  message('Leaving out Cholesky, axpy, dot and cg-cublas: the toolkit lacks cuBLAS or cuSOLVER')
endif

loop_sources = files(
  'loops/compile.cpp',
  'loops/launches.cpp',
  'loops/bodies/baseline.cpp',
  'loops/bodies/cases.cpp',
  'loops/bodies/draw.cpp',
  'loops/bodies/measure.cpp',
  'loops/bodies/stf_loop.cpp',
  'loops/bodies/text.cpp',
  'loops/solvers/arrays.cpp',
  'loops/solvers/cases.cpp',
  'loops/solvers/decode.cpp',
  'loops/solvers/fdtd.cpp',
  'loops/solvers/first_step.cpp',
  'loops/solvers/flow.cpp',
  'loops/solvers/hdiff.cpp',
  'loops/solvers/many_loops.cpp',
  'loops/solvers/python_process.cpp',
  'loops/solvers/scatters.cpp',
  'loops/solvers/snapshots.cpp',
  'loops/solvers/steady.cpp',
  'loops/solvers/sweeps.cpp',
  'loops/solvers/vcycle.cpp',
)
# The kernels that NVRTC compiles, and the Python scripts, become strings in NAME_text.h.
foreach file : ['arrays_kernels.cuh', 'decode_kernels.cuh', 'fdtd_kernels.cuh', 'flow_kernels.cuh',
                'hdiff_kernels.cuh', 'python_programs.py', 'scatters_kernels.cuh',
                'sweeps_kernels.cuh', 'torch_programs.py', 'vcycle_kernels.cuh']
  name = fs.stem(file)
  loop_sources += custom_target(
    input: 'loops/solvers' / file,
    output: name + '_text.h',
    command: [bin2c, '--static', '--const', '--padd', '0', '--name', name + '_text', '@INPUT@'],
    capture: true,
  )
endforeach
# The host versions of these 200 loops never run, and would take long to optimise.
short_loops = static_library('short_loops', 'loops/solvers/short_loops.c',
  include_directories: public_includes,
  override_options: ['optimization=0', 'debug=false'],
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
  cudastf_modules += shared_module('stf-bench-cudastf', cudastf_sources,
    name_prefix: '',
    # -I is searched before the toolkit's own CCCL, which is a system folder. To save minutes,
    # these files are compiled to PTX only: the driver finishes their few kernels in the warm-up.
    cuda_args: ['-I' + cccl, '--extended-lambda', '--expt-relaxed-constexpr',
                '-gencode=arch=compute_75,code=compute_75'] + bench_header_stamps,
    override_options: bench_cuda_options,
    dependencies: [cudart, application_deps],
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
  'engine/cases.cpp',
  'engine/dags.cpp',
  'engine/random_tasks.cpp',
  'engine/requests.cpp',
  'engine/token.cpp',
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
  'spilling/sweep.cpp',
  application_sources,
  loop_sources,
  cpp_args: ['-DBENCH_TOOLKIT_LIBRARIES="@0@"'.format(''.join(cuda_library_dirs)),
             '-DBENCH_HAVE_CUDASTF=@0@'.format(cccl != ''),
             '-DBENCH_HAVE_LINEAR_ALGEBRA=@0@'.format(have_linear_algebra.to_int())],
  override_options: bench_options,
  dependencies: [stf_dep, cudart, dependency('dl'), dependency('threads'), application_deps],
  link_with: [bench_kernels, short_loops],
  link_depends: cudastf_modules,
  link_language: 'cpp',
)

if openmp.found()
  executable('host-orders', 'loops/host_orders.c', override_options: bench_options,
             dependencies: [stf_dep, openmp, cc.find_library('m')])
endif
