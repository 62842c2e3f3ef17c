project('consumer', 'c')

executable('axpy', 'axpy.c', dependencies: dependency('stf', fallback: 'stf'))
