foreach topic : ['epochs', 'folding', 'fusion', 'resident', 'settings', 'sources', 'textbook']
  suites += {'optimiser_' + topic: {'sources': files(topic + '.c'), 'stream': true, 'timeout': 300}}
endforeach
suites += {'optimiser_sweeps': {'sources': files('sweeps.c'), 'on': ['sim', 'gpu']}}
