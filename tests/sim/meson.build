# How generated kernels are compiled for the CPU. jit/fiber.h says why their stacks go unchecked.
cxx = meson.get_compiler('cpp')
jit_command = cxx.cmd_array() + [
  '-std=c++17', '-O1', '-w', '-pipe', '-shared', '-fPIC', '-fvisibility=hidden', '-nodefaultlibs',
  '-fno-exceptions', '-fno-rtti', '-fno-threadsafe-statics', '-fno-strict-aliasing',
  '-ffp-contract=off', '-Wno-narrowing',
]
if '@0@'.format(get_option('b_sanitize')).contains('address') and cxx.get_id() == 'gcc'
  jit_command += ['-g1', '-fsanitize=address', '--param=asan-stack=0']
endif
jit_args = [
  '-DSIM_JIT_COMMAND="@0@"'.format('","'.join(jit_command)),
  '-DSIM_JIT_HEADERS="@0@"'.format(meson.current_source_dir() / 'jit'),
  '-DSIM_JIT_OBJECTS="@0@"'.format(meson.current_build_dir() / 'programs'),
]

# The move kernel reads bytes through wider types, as device code may.
sim = static_library('sim',
  'action.c', 'block.c', 'call.c', 'capture.c', 'chance.c', 'child.c', 'device.c', 'error_text.c',
  'executable.c', 'graph.c', 'handle.c', 'heap.c', 'kernel.c', 'library.c', 'memory.c', 'pool.c',
  'run.c', 'sim.c', 'snapshot.c', 'stream.c', 'sync.c', 'work.c',
  'conditional.c', 'context.c', 'cost.c', 'disk_cache.c', 'doorbell.c', 'driver.c', 'edge.c', 'stamp.c',
  'jit/compiler.c', 'jit/fiber.c', 'jit/grid.c', 'jit/object.c', 'jit/team.c', 'jit/translate.c',
  c_args: private_args + jit_args + ['-fno-strict-aliasing'],
  include_directories: private_includes,
  dependencies: cuda_headers,
)

sim_dep = declare_dependency(
  link_whole: sim,
  link_args: ['-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free',
              '-Wl,--wrap=dlsym'],
  dependencies: [cuda_headers, dependency('threads'), cc.find_library('dl')],
)

suites += {'simulation': {'sources': files('sim_test.c'), 'on': ['sim']}}
suites += {'simulated_shapes': {'sources': files('shape_test.c'), 'on': ['sim']}}
suites += {'simulated_jit': {'sources': files('jit_test.c'), 'on': ['sim']}}
suites += {'simulated_capture': {'sources': files('capture_test.c'), 'on': ['sim']}}
