sweep_sources = files('sweep.c', '../api/steps.c', '../api/stream_steps.c')

# One epoch or one call at a time.
foreach topic : ['blocks', 'loops', 'places', 'streams', 'tasks']
  extra = topic == 'places' ? files('../places/whereabouts.c') : []
  suites += {'faults_' + topic: {'sources': files(topic + '.c') + sweep_sources + extra, 'on': ['sim'],
                                 'stream': topic not in ['places', 'tasks'], 'timeout': 600}}
endforeach
suites += {'faults_watching': {'sources': files('watching.c', '../watch/reports.c') + sweep_sources,
                               'on': ['sim'], 'stream': true, 'timeout': 600}}

suites += {'faults_device': {'sources': files('device.c', '../api/steps.c'), 'on': ['sim', 'gpu'],
                             'stream': true}}

# Whole programs.
diversions = []
foreach name : ['fclose', 'fdopen', 'fflush', 'fopen64', 'fopencookie', 'fprintf', 'fsync',
                'ftruncate64', 'fwrite', 'pthread_cond_init', 'pthread_create',
                'pthread_mutex_init', 'pthread_mutexattr_init', 'rename', 'vfprintf',
                'stfi_buffer_append', 'stfi_buffer_reserve', 'stfi_table_add']
  diversions += '-Wl,--wrap=' + name
endforeach
life_sources = sweep_sources + files('life.c', 'loop_moves.c', 'task_moves.c',
                                     '../watch/reports.c')
diverted_sources = files('growth.c', 'system.c')
foreach topic : ['all', 'caches', 'epochs', 'files', 'hosts', 'loops', 'places', 'tasks', 'threads']
  suites += {'faults_lives_of_' + topic: {
    'sources': files('lives_of_@0@.c'.format(topic)) + diverted_sources + life_sources,
    'on': ['sim'],
    'stream': topic in ['caches', 'hosts', 'tasks'],
    'dependencies': [random_programs, declare_dependency(link_args: diversions)],
    'timeout': 900,
  }}
endforeach

suites += {'faults_first_use': {
  'sources': files('first_use.c') + life_sources,
  'on': ['sim'],
  'dependencies': [random_programs, declare_dependency(link_args: '-Wl,--wrap=dlopen')],
  'timeout': 900,
}}
