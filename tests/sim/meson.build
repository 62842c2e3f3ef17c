# The move kernel reads bytes through wider types, as device code may.
sim = static_library('sim',
  'action.c', 'block.c', 'call.c', 'capture.c', 'chance.c', 'child.c', 'device.c', 'error_text.c',
  'executable.c', 'graph.c', 'handle.c', 'heap.c', 'kernel.c', 'library.c', 'memory.c', 'pool.c',
  'run.c', 'sim.c', 'snapshot.c', 'stream.c', 'sync.c', 'work.c',
  'conditional.c',
  c_args: private_args + ['-fno-strict-aliasing'],
  include_directories: private_includes,
  dependencies: cuda_headers,
)

sim_dep = declare_dependency(
  link_whole: sim,
  link_args: ['-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free'],
  dependencies: [cuda_headers, dependency('threads')],
)

suites += {'simulation': {'sources': files('sim_test.c'), 'on': ['sim']}}
suites += {'simulated_capture': {'sources': files('capture_test.c'), 'on': ['sim']}}
