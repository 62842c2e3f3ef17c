project('stf', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'warning_level=3', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')

# Naming cudart keeps Meson from linking a private static runtime into each target.
cudart = dependency('cuda', version: '>=12.9', modules: ['cudart'], include_type: 'system')
cuda_headers = cudart.partial_dependency(compile_args: true, includes: true)

public_includes = include_directories('include')
private_includes = include_directories('.', 'include')
private_args = ['-D_POSIX_C_SOURCE=200809L']
private_args += cc.get_supported_arguments(
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla')

install_subdir('include/stf', install_dir: get_option('includedir'))

subdir('lib')
subdir('graph')

# Compiled once and without cudart, so that the tests can link these very objects against their
# simulated runtime.
engine = static_library('stf_engine', lib_sources, graph_sources,
  c_args: private_args + ['-DSTF_VERSION_TEXT="@0@"'.format(meson.project_version())],
  include_directories: private_includes,
  dependencies: cuda_headers,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

libstf = both_libraries('stf',
  objects: engine.extract_all_objects(recursive: false),
  dependencies: cudart,
  version: meson.project_version(),
  install: true,
)

stf_dep = declare_dependency(include_directories: public_includes,
                             link_with: libstf.get_shared_lib())
meson.override_dependency('stf', stf_dep)

import('pkgconfig').generate(libstf,
  description: 'Sequential task flow for CUDA graphs',
)

cmocka = dependency('cmocka', required: get_option('tests'), include_type: 'system')
if cmocka.found() or get_option('examples') or get_option('bench')
  add_languages('cpp', 'cuda', native: false)
endif

if get_option('examples')
  subdir('examples')
endif
if cmocka.found()
  subdir('tests')
endif
if get_option('bench')
  subdir('bench')
endif
