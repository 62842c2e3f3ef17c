# On the host these still compile every loop for a device.
libm = cc.find_library('m', required: false)

foreach topic : ['aliases', 'atomics', 'bad_loops', 'bins', 'bodies', 'bounds', 'boxes', 'compiling',
                 'launches', 'numbers', 'reductions', 'rows', 'scans', 'surprises', 'tasks', 'types']
  suites += {'loops_' + topic: {'sources': files(topic + '.c'),
                                'stream': topic not in ['atomics', 'bad_loops', 'bodies', 'compiling',
                                                        'numbers', 'types'],
                                'dependencies': [libm, openmp], 'timeout': 300}}
endforeach

suites += {'loops_neighbourhoods': {'sources': files('neighbourhoods.c', 'fields.c'), 'stream': true,
                                    'timeout': 300}}

released_loops = static_library('released_loops', 'released_loops.c',
                                include_directories: include_directories('../compat/0.1.0/include'))
suites += {'loops_orders': {'sources': files('orders.c'), 'stream': true,
                            'dependencies': declare_dependency(link_whole: released_loops)}}

suites += {'loops_destroying': {'sources': files('destroying.c'), 'stream': true}}
suites += {'loops_host_text': {'sources': files('host_text.c')}}
suites += {'loops_host_compiler': {'sources': files('host_compiler.c'), 'on': ['host', 'gpu']}}

suites += {'loops_compile_threads': {
  'sources': files('compile_threads.c'),
  'on': ['sim'],
  'dependencies': declare_dependency(link_args: ['-Wl,--wrap=sched_getaffinity',
                                                 '-Wl,--wrap=pthread_create']),
}}

# One source under several compilers' flags. Each exports a table of the variant's name.
dialect_flags = {
  'iso': [],
  'gnu': ['-D_GNU_SOURCE', '-Os', '-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2'],
  'narrow': ['-funsigned-char', '-fshort-enums', '-fshort-wchar', '-fpack-struct=2'] +
            (cc.get_id() == 'gcc' ? ['-fsingle-precision-constant'] : []),
}
dialects = []
foreach name, flags : dialect_flags
  dialects += static_library('dialect_' + name, 'dialect_loops.c', include_directories: public_includes,
                             c_args: flags + ['-DVARIANT=' + name + '_dialect'])
endforeach
suites += {'loops_dialects': {'sources': files('dialects.c'), 'timeout': 300,
                              'dependencies': [libm, declare_dependency(link_whole: dialects)]}}

# Called directly for the reason given in support/meson.build.
cuda_objects = {}
foreach name : ['from_cuda', 'lambda_bodies']
  cuda_objects += {name: custom_target(
    input: name + '.cu',
    output: name + '.o',
    depfile: name + '.d',
    command: [nvcc, '-c', '-std=c++17', '--extended-lambda', '-Xcompiler=-fPIC,-Wall,-Wextra',
              get_option('werror') ? ['-Werror=all-warnings'] : [],
              '-gencode=arch=compute_90,code=sm_90', '-gencode=arch=compute_75,code=compute_75',
              '-I' + meson.project_source_root() / 'include',
              '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
  )}
endforeach
suites += {'loops_cuda_callers': {'sources': [files('cuda_callers.c', 'fields.c'),
                                              cuda_objects['from_cuda']], 'on': ['host', 'gpu']}}
suites += {'loops_lambdas': {'sources': [files('lambdas.c'), cuda_objects['lambda_bodies']],
                             'on': ['host', 'gpu'], 'stream': true, 'dependencies': libm}}
suites += {'loops_lambda_copies': {'sources': files('lambda_copies.c'), 'stream': true,
                                   'polled': true}}

# A distribution's toolkit has no folder of its own to fall back on.
if cuda_library_dirs.length() != 0
  cuda_major = '@0@'.format(cuda_version.to_int() / 1000)
  old_nvrtc = shared_module('old_nvrtc', 'old_nvrtc.c', dependencies: cuda_headers,
                            link_args: '-Wl,-soname,libnvrtc.so.' + cuda_major)
  finds_nvrtc = executable('finds-nvrtc', 'finds_nvrtc.c',
                           dependencies: [stf_dep, cc.find_library('dl')])
  test('finds-nvrtc', find_program('finds-nvrtc.sh'), args: [finds_nvrtc, old_nvrtc, cuda_major],
       suite: 'host', env: test_env)
endif
