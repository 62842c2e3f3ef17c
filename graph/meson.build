bin2c = find_program('bin2c', dirs: cuda_bin_dir)

# Each of the library's own kernels becomes an array in NAME_image.h.
kernel_images = []
foreach name : ['control', 'move', 'stamp']
  fatbin = custom_target(
    input: 'builtin' / name + '.cu',
    output: name + '.fatbin',
    depend_files: 'builtin' / name + '.h',
    command: [nvcc, '-fatbin', '-arch=all-major', '-Wno-deprecated-gpu-targets',
              '-o', '@OUTPUT@', '@INPUT@'],
  )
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
foreach name : ['body_macros', 'fused', 'math', 'prelude']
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
  'device/check.c',
  'device/device.c',
  'device/host_queue.c',
  'device/kernels.c',
  'device/stopwatch.c',
  'jit/nvrtc.c',
  'jit/programs.c',
  'lower/build.c',
  'lower/capture.c',
  'lower/conditional.c',
  'lower/graveyard.c',
  'lower/nodes.c',
  'lower/probed.c',
  'lower/range.c',
  'lower/replay.c',
  'memory/classify.c',
  'memory/pinned.c',
  'memory/pool.c',
  'op/params.c',
  'spread/courier.c',
  'spread/executable.c',
  'spread/issue.c',
  'spread/lanes.c',
  'spread/memory.c',
  'spread/team.c',
  'spread/timing.c',
  'stream/executable.c',
  'stream/issue.c',
  'stream/probed.c',
  'watch/nvtx.c',
  'watch/stamps.c',
)
