sweep_sources = files('sweep.c', '../api/steps.c', '../api/stream_steps.c')

# One epoch or one call at a time.
foreach topic : ['blocks', 'loops', 'places', 'streams', 'tasks']
  suites += {'faults_' + topic: {'sources': files(topic + '.c') + sweep_sources, 'on': ['sim'],
                                 'stream': topic not in ['places', 'tasks'], 'timeout': 600}}
endforeach
suites += {'faults_watching': {'sources': files('watching.c', '../watch/reports.c') + sweep_sources,
                               'on': ['sim'], 'stream': true, 'timeout': 600}}

suites += {'faults_device': {'sources': files('device.c', '../api/steps.c'), 'on': ['sim', 'gpu'],
                             'stream': true}}
