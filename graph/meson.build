bin2c = find_program('bin2c', dirs: cuda_bin_dir)

# Machine code for every GPU that the toolkit knows: a Jetson cannot run that of its major version,
# and a driver that is older than the toolkit cannot compile its PTX. The GPUs of a major version
# share one pass of the front end, which takes most of the time.
capabilities = []
known_targets = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
foreach capability : range(1000)
  if 'sm_@0@'.format(capability) in known_targets
    capabilities += capability
  endif
endforeach
kernel_targets = []
first_of_major = 0
foreach capability : capabilities
  if capability / 10 != first_of_major / 10
    first_of_major = capability
  endif
  kernel_targets += '-gencode=arch=compute_@0@,code=sm_@1@'.format(first_of_major, capability)
endforeach
# The oldest PTX runs on any other GPU, and the newest suits future ones better.
foreach capability : [capabilities[0], first_of_major]
  kernel_targets += '-gencode=arch=compute_@0@,code=compute_@0@'.format(capability)
endforeach

# Each of the library's own kernels becomes an array in NAME_image.h.
kernel_images = []
kernel_fatbins = []
foreach name : ['control', 'doorbell', 'move', 'stamp']
  fatbin = custom_target(
    input: 'builtin' / name + '.cu',
    output: name + '.fatbin',
    depend_files: ['builtin' / name + '.h', 'builtin/clock.cuh'],
    command: [nvcc, '-fatbin', kernel_targets, '-Xfatbin=-compress-all',
              '-Wno-deprecated-gpu-targets', '-o', '@OUTPUT@', '@INPUT@'],
  )
  kernel_fatbins += fatbin
  kernel_images += custom_target(
    input: fatbin,
    output: name + '_image.h',
    command: [bin2c, '--static', '--const', '--type', 'longlong', '--padd', '0',
              '--name', name + '_image', '@INPUT@'],
    capture: true,
  )
endforeach

# The headers that NVRTC is given become strings in NAME_text.h.
header_texts = []
foreach name : ['bins', 'body_functions', 'body_macros', 'dialect', 'math', 'prelude', 'scans',
                'strips', 'sweeps', 'teams']
  header_texts += custom_target(
    input: 'jit' / name + '.cuh',
    output: name + '_text.h',
    command: [bin2c, '--static', '--const', '--padd', '0', '--name', name + '_text', '@INPUT@'],
    capture: true,
  )
endforeach

graph_sources = kernel_images + header_texts + files(
  'backend.c',
  'builtin/library.c',
  'builtin/mover.c',
  'device/calls.c',
  'device/context.c',
  'device/device.c',
  'device/kernels.c',
  'device/outside.c',
  'device/spares.c',
  'device/stopwatch.c',
  'export.c',
  'host/poller.c',
  'host/queue.c',
  'jit/compile.c',
  'jit/facts.c',
  'jit/nvrtc.c',
  'jit/nvrtc_library.c',
  'jit/programs.c',
  'lower/build.c',
  'lower/capture.c',
  'lower/discard.c',
  'lower/nodes.c',
  'lower/range.c',
  'lower/replay.c',
  'memory/classify.c',
  'memory/pinned.c',
  'memory/pool.c',
  'memory/shared.c',
  'op/params.c',
  'queues.c',
  'stream/copies.c',
  'stream/devices.c',
  'stream/executor.c',
  'stream/in_order.c',
  'stream/issue.c',
  'stream/placing.c',
  'stream/stores.c',
  'stream/streams.c',
  'stream/timing.c',
  'watch/nvtx.c',
  'watch/stamps.c',
)
