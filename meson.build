project('stf', 'c',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'cuda_std=c++17', 'warning_level=3',
                    'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')

# A wheel is built with the toolkit of NVIDIA's wheels, whose NVRTC it will load.
builds_python = get_option('wheel') or get_option('python') != ''
nvcc_names = ['nvcc', '/usr/local/cuda/bin/nvcc']
if builds_python
  python = import('python').find_installation(get_option('python'), pure: false)
  assert(python.language_version().version_compare('>=3.11'), 'stf needs Python 3.11 or later')
endif
if get_option('wheel')
  nvcc_names = run_command(python, '-c', 'import nvidia.cu13 as c; print(c.__path__[0], end="")',
                           check: true).stdout() / 'bin' / 'nvcc'
endif

# The toolkit is that of the nvcc on PATH, which says where its files are. dependency('cuda') would
# search apart from nvcc, could pick another toolkit, and in Meson 1.0 cannot read conda's layout.
nvcc = find_program(nvcc_names)
nvcc_settings = {'_TARGET_DIR_': ''}
foreach line : run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null',
                           check: true).stderr().split('\n')
  if line.startswith('#$ _') and line.contains('=')
    nvcc_settings += {line.substring(3).split('=')[0]: line.split('=')[1]}
  endif
endforeach
cuda_bin_dir = nvcc_settings['_HERE_']
cuda_target_dir = fs.parent(cuda_bin_dir) / nvcc_settings['_TARGET_DIR_']

# A distribution's toolkit has neither folder: its files are where the compiler looks anyway.
cuda_include_args = []
cuda_library_dirs = []
if fs.is_dir(cuda_target_dir / 'include')
  cuda_include_args += '-isystem' + cuda_target_dir / 'include'
endif
foreach name : ['lib', 'lib64']
  if fs.exists(cuda_target_dir / name / 'libcudart_static.a')
    cuda_library_dirs += cuda_target_dir / name
    break
  endif
endforeach

cuda_headers = declare_dependency(compile_args: cuda_include_args)
cuda_version = cc.get_define('CUDART_VERSION', prefix: '#include <cuda_runtime_api.h>',
                             dependencies: cuda_headers)
assert(cuda_version.to_int() >= 12090, 'stf needs CUDA Toolkit 12.9 or later')
cudart_library = cc.find_library(get_option('wheel') ? 'cudart_static' : 'cudart',
                                 dirs: cuda_library_dirs)
cudart = declare_dependency(dependencies: [cuda_headers, cudart_library])

# NVRTC is loaded on first use, so only its header is needed here. Without OpenMP, loops on the host
# run on one thread.
assert(cc.has_header('nvrtc.h', dependencies: cuda_headers), 'stf needs the header of NVRTC')
openmp = dependency('openmp', language: 'c', required: false)
system_libraries = [dependency('threads'), cc.find_library('dl'), cc.find_library('rt'), openmp]

# The library needs none of these; some examples, tests and benchmarks do. They must be the
# toolkit's own, as the compiler's default folders may hold those of another version.
cuda_math = {}
foreach name, header : {'cublas': 'cublas_v2.h', 'cusolver': 'cusolverDn.h', 'cufft': 'cufft.h'}
  if cuda_library_dirs.length() == 0
    present = cc.has_header(header, dependencies: cuda_headers)
  else
    present = (fs.exists(cuda_target_dir / 'include' / header) and
               fs.exists(cuda_library_dirs[0] / 'lib@0@.so'.format(name)))
  endif
  cuda_math += {name: dependency('', required: false)}
  if present
    cuda_math += {name: cc.find_library(name, dirs: cuda_library_dirs, required: false)}
  endif
endforeach
linear_algebra = [cuda_math['cublas'], cuda_math['cusolver']]
have_linear_algebra = cuda_math['cublas'].found() and cuda_math['cusolver'].found()

# A project that takes stf in as a subproject wants only the library.
cmocka = dependency('cmocka', required: get_option('tests').disable_auto_if(meson.is_subproject()),
                    include_type: 'system')
builds_examples = get_option('examples') and not meson.is_subproject()
if cmocka.found() or builds_examples or get_option('bench')
  add_languages('cpp', 'cuda', native: false)
  # The host code that nvcc generates is not pedantic, and 12.9 warns of its own default target.
  add_project_arguments('-Xcompiler=-Wno-pedantic', '-Wno-deprecated-gpu-targets', language: 'cuda')
endif

public_includes = include_directories('include')
private_includes = include_directories('.', 'include')
private_args = ['-D_POSIX_C_SOURCE=200809L']
private_args += cc.get_supported_arguments(
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla')

install_subdir('include/stf', install_dir: get_option('includedir'))

subdir('lib')
subdir('graph')

# Where NVRTC is also looked for. A wheel has NVIDIA's beside it, and the loader expands $ORIGIN.
lasting_toolkit = get_option('wheel') ? '$ORIGIN/../nvidia/cu13/lib' : ''.join(cuda_library_dirs)

# Compiled once and without cudart, so that the tests can link these very objects against their
# simulated runtime.
engine = static_library('stf_engine', lib_sources, graph_sources,
  c_args: private_args + ['-DSTF_VERSION_TEXT="@0@"'.format(meson.project_version()),
                          '-DSTFI_OLDEST_CAPABILITY=@0@'.format(capabilities[0]),
                          '-DSTFI_TOOLKIT_LIBRARIES="@0@"'.format(lasting_toolkit)],
  include_directories: private_includes,
  dependencies: [cuda_headers, system_libraries],
  gnu_symbol_visibility: 'hidden',
  pic: true,
  override_options: 'b_lto=false',
)

# The library is one object with a private copy of the CUDA runtime, and no global symbol but stf_*.
# A runtime that it shared with the program would share that program's cudaGetLastError too.
runtime_args = []
foreach folder : cuda_library_dirs
  runtime_args += '-L' + folder
endforeach
joined = custom_target(
  input: engine,
  output: 'stf_joined.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,--force-group-allocation', '-o', '@OUTPUT@',
            '-Wl,--whole-archive', '@INPUT@', '-Wl,--no-whole-archive', runtime_args,
            '-lcudart_static'],
)
sealed = custom_target(
  input: joined,
  output: 'stf.o',
  command: [find_program('objcopy'), '--wildcard', '--keep-global-symbol=stf_*', '@INPUT@', '@OUTPUT@'],
)

libstf = both_libraries('stf', sealed,
  link_language: 'c',
  dependencies: system_libraries,
  version: meson.project_version(),
  # Compiled loops are kept for the life of the process, and dlclose would leak them.
  link_args: '-Wl,-z,nodelete',
  install: true,
  # Lets it find NVRTC where the loader does not know the toolkit.
  install_rpath: ':'.join(cuda_library_dirs),
)

stf_dep = declare_dependency(include_directories: public_includes,
                             link_with: libstf.get_shared_lib())
meson.override_dependency('stf', stf_dep)

cuda_rpath_args = []
foreach folder : cuda_library_dirs
  cuda_rpath_args += '-Wl,-rpath,' + folder
endforeach
import('pkgconfig').generate(libstf,
  description: 'Sequential task flow for CUDA graphs',
  libraries: '-lm', # for the host versions of loops
  libraries_private: [cudart_library, cuda_rpath_args], # for a static program's own CUDA calls
)

if builds_python
  subdir('python')
endif
if cmocka.found()
  subdir('tests')
endif
if builds_examples
  subdir('examples')
endif
if get_option('bench')
  subdir('bench')
endif
