package_files = files(
  '__init__.py', '_arrays.py', '_context.py', '_core.pyi', '_data.py', '_drawing.py', '_dtypes.py',
  '_errors.py', '_kernels.py', '_libraries.py', '_loops.py', '_tasks.py', 'py.typed',
)
package = []
foreach file : package_files
  package += fs.copyfile(file)
endforeach

# It has a copy of the library, and must call that one even if the process has libstf too.
package += shared_module('_core', sealed,
  files('../core/context.c', '../core/data.c', '../core/dlpack.c', '../core/launcher.c',
        '../core/module.c', '../core/record.c', '../core/tasks.c', '../core/turns.c'),
  name_prefix: '',
  name_suffix: 'abi3.so',
  include_directories: public_includes,
  dependencies: [python.dependency(include_type: 'system').partial_dependency(compile_args: true),
                 system_libraries, cc.find_library('m')],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,nodelete', '-Wl,-Bsymbolic'],
  install: get_option('wheel'),
  install_dir: package_folder,
  install_tag: 'python-runtime',
)
if get_option('wheel')
  python.install_sources(package_files, subdir: 'stf')
endif
