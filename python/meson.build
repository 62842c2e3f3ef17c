# The package is laid out in the build folder too, where PYTHONPATH can name it.
package_folder = python.get_install_dir() / 'stf'
subdir('stf')
