# The package is laid out in the build folder too, where PYTHONPATH can name it.
package_folder = python.get_install_dir() / 'stf'
subdir('stf')

# pytest lists the tests that it skips. Those that need a GPU have their own Meson test, which is
# reported as skipped without one.
if cmocka.found()
  foreach name, marks : {'host': 'not gpu', 'gpu': 'gpu'}
    test('python_' + name, python, args: ['-B', '-m', 'pytest', '-q', '-m', marks],
      workdir: meson.project_source_root(), depends: package, timeout: 300,
      suite: name == 'gpu' ? ['gpu', 'alone'] : name,
      env: {'PYTHONPATH': meson.current_build_dir(),
            'STF_CACHE_DIR': meson.current_build_dir() / 'disk-cache'},
      is_parallel: name == 'host', priority: name == 'host' ? 0 : -2)
  endforeach
endif
