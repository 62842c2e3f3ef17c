foreach topic : ['batches', 'epochs', 'folding', 'fusion', 'phases', 'resident', 'settings',
                 'sources', 'stencils', 'textbook', 'timing']
  suites += {'optimiser_' + topic: {'sources': files(topic + '.c'), 'stream': topic != 'batches',
                                    'timeout': 300, 'dependencies': libm}}
endforeach
suites += {'optimiser_sweeps': {'sources': files('sweeps.c'), 'on': ['sim', 'gpu']}}
