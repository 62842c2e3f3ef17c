bin2c = find_program('bin2c', dirs: cuda_bin_dir)

move_fatbin = custom_target(
  input: 'builtin/move.cu',
  output: 'move.fatbin',
  depend_files: 'builtin/move.h',
  command: [nvcc, '-fatbin', '-arch=all-major', '-Wno-deprecated-gpu-targets',
            '-o', '@OUTPUT@', '@INPUT@'],
)
move_image = custom_target(
  input: move_fatbin,
  output: 'move_image.h',
  command: [bin2c, '--static', '--const', '--type', 'longlong', '--padd', '0',
            '--name', 'move_image', '@INPUT@'],
  capture: true,
)

graph_sources = [move_image] + files(
  'backend.c',
  'builtin/mover.c',
  'check.c',
  'device.c',
  'host_queue.c',
  'kernels.c',
  'lower/build.c',
  'lower/capture.c',
  'lower/nodes.c',
  'lower/params.c',
  'lower/replay.c',
  'memory/classify.c',
  'memory/pinned.c',
  'memory/pool.c',
  'stream/executable.c',
  'stream/issue.c',
)
