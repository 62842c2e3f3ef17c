# How programs compile against the headers and link with the library.

include_dir = meson.project_source_root() / 'include'
nvcc_args = ['-std=c++17', '-Wno-deprecated-gpu-targets', '-I' + include_dir]
strict_args = ['-Wall', '-Wextra', '-Wpedantic', '-Wshadow', '-Werror']

# These check how things are built, and run none of the library.
build_suites = ['host', 'build']

headers_alone = find_program('headers-alone.sh')
foreach name, language : {'gcc': 'c', 'clang': 'c', 'g++': 'cpp', 'clang++': 'cpp'}
  compiler = find_program(name, required: false)
  if compiler.found()
    standard = language == 'c' ? '-std=c11' : '-std=c++17'
    test('headers-alone-' + name, headers_alone, suite: build_suites, timeout: 120,
         args: [include_dir, language, compiler.full_path(), standard, strict_args])
  endif
endforeach
test('headers-alone-nvcc', headers_alone, suite: build_suites, timeout: 300, priority: 2,
     args: [include_dir, 'cu', nvcc.full_path(), nvcc_args, '-Werror=all-warnings',
            '-Xcompiler=-Wall,-Wextra,-Werror'])
refusals = find_program('refusals.sh')
test('signatures', refusals, suite: build_suites, timeout: 300,
     args: [files('signatures.cu'), nvcc.full_path(), nvcc_args])
test('refused-in-cpp', refusals, suite: build_suites, timeout: 120,
     args: [files('values.cpp'), cxx.cmd_array(), '-std=c++17', '-I' + include_dir])
static_library('bare_numbers', 'bare_numbers.c', include_directories: public_includes)
test('refused-in-c', refusals, suite: build_suites, timeout: 120,
     args: [files('bare_numbers.c'), cc.cmd_array(), '-std=c11', '-I' + include_dir])
static_library('reaches', 'reaches.c', include_directories: public_includes)
test('reaches-in-c', refusals, suite: build_suites, timeout: 120,
     args: [files('reaches.c'), cc.cmd_array(), '-std=c11', '-I' + include_dir])
test('reaches-in-cpp', refusals, suite: build_suites, timeout: 120,
     args: [files('reaches.c'), cxx.cmd_array(), '-xc++', '-std=c++17', '-I' + include_dir])
test('private-runtime', find_program('private-runtime.sh'), suite: build_suites,
     args: [libstf.get_shared_lib(), libstf.get_static_lib()])
test('lib-without-cuda', find_program('lib-without-cuda.sh'), suite: build_suites,
     args: [meson.project_source_root(), cc.cmd_array()])
test('include-order', find_program('include-order.sh'), suite: build_suites,
     args: meson.project_source_root())
test('kernel-images', find_program('kernel-images.sh'), suite: build_suites,
     args: [nvcc.full_path(), kernel_fatbins])
test('toolkit-choice', find_program('toolkit-choice.sh'), suite: build_suites,
     args: meson.project_source_root() / 'run')

test('plain-c', executable('plain-c', 'plain_c.c', dependencies: stf_dep),
     env: {'STF_BACKEND': 'host'}, suite: 'host')
test('cpp-values', executable('cpp-values', 'values.cpp', dependencies: stf_dep), suite: 'host')

# In a process that forks, unloads libraries and exits.
suites += {'link_forks': {'sources': files('forks.c') + watch_sources, 'on': ['host'],
                          'dependencies': openmp}}
several_threads = test_env + {'OMP_NUM_THREADS': '2'}
libstf_as = {
  'shared': stf_dep,
  'static': declare_dependency(include_directories: public_includes,
                               link_with: libstf.get_static_lib()),
}
plugins = {}
foreach kind, library : libstf_as
  plugins += {kind: shared_module('plugin-' + kind, 'plugin.c', dependencies: library)}
  test('at-exit-' + kind,
       executable('at-exit-' + kind, 'at_exit.c', c_args: private_args, dependencies: library),
       args: meson.current_build_dir() / 'summary-' + kind, env: several_threads, suite: 'host')
endforeach
test('at-exit-limited',
     executable('at-exit-limited', 'at_exit_limited.c', c_args: private_args,
                dependencies: libstf_as['shared']),
     suite: 'host')
loader = executable('loader', 'loader.c', c_args: private_args, dependencies: cc.find_library('dl'))
foreach kind, plugin : plugins
  test('unload-' + kind, loader, args: [plugin, plugins['static']], env: several_threads,
       suite: 'host')
endforeach

on_gpu = executable('on-gpu', 'on_gpu.c', c_args: private_args, dependencies: cudart)

axpy_fatbin = custom_target(
  input: 'axpy.cu',
  output: 'axpy.fatbin',
  command: [nvcc, nvcc_args, '-fatbin', '-o', '@OUTPUT@', '@INPUT@'],
)
callers = static_library('callers', 'axpy.cu', 'c_caller.c', 'check.c', 'cuda_caller.cu',
  include_directories: public_includes,
  pic: true,
)

runtimes = {
  'shared': cudart_library,
  'static': [cc.find_library('cudart_static', dirs: cuda_library_dirs), dependency('threads'),
             cc.find_library('dl'), cc.find_library('rt')],
}
needs = find_program('needs.sh')

foreach cudart_kind, runtime : runtimes
  needs_cudart = cudart_kind == 'shared' ? ['cudart'] : []
  third_library = shared_library('axpy-cudart-' + cudart_kind,
    objects: callers.extract_objects('axpy.cu'),
    dependencies: runtime,
    link_language: 'cpp',
  )
  test('needs-axpy-cudart-' + cudart_kind, needs, suite: build_suites,
       args: [third_library, ' '.join(needs_cudart)])

  foreach stf_kind : ['shared', 'static']
    name = 'cudart-@0@-stf-@1@'.format(cudart_kind, stf_kind)
    # The archive goes by path, or Meson would add the shared cudart beside the static one.
    archive = stf_kind == 'static' ? [libstf.get_static_lib().full_path()] : []
    stf_link = {
      'link_with': stf_kind == 'shared' ? [libstf.get_shared_lib()] : [],
      'link_args': archive,
      'link_depends': libstf.get_static_lib(),
    }

    cuda_caller = executable('cuda-caller-' + name,
      objects: callers.extract_objects('axpy.cu', 'check.c', 'cuda_caller.cu'),
      dependencies: [runtime, stf_kind == 'static' ? system_libraries : []],
      link_language: 'cpp',
      kwargs: stf_link,
    )
    test('needs-' + name, needs, suite: build_suites,
         args: [cuda_caller, ' '.join(needs_cudart + (stf_kind == 'shared' ? ['stf'] : []))])
    test('cuda-caller-' + name + '-host', cuda_caller, env: {'STF_BACKEND': 'host'}, suite: 'host')
    test('cuda-caller-' + name + '-gpu', on_gpu, args: [cuda_caller, axpy_fatbin], suite: 'gpu')

    # With libstf shared, the C program links no CUDA runtime at all.
    c_caller = executable('c-caller-' + name,
      objects: callers.extract_objects('c_caller.c', 'check.c'),
      dependencies: [declare_dependency(link_with: third_library),
                     stf_kind == 'static' ? [cudart_library, system_libraries] : []],
      link_language: 'c',
      kwargs: stf_link,
    )
    test('c-caller-' + name + '-host', c_caller, env: {'STF_BACKEND': 'host'}, suite: 'host')
    test('c-caller-' + name + '-gpu', on_gpu, args: c_caller, suite: 'gpu')
  endforeach
endforeach
