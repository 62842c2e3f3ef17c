foreach topic : ['epochs', 'folding', 'fusion', 'resident', 'settings', 'sources', 'textbook']
  suites += {'optimiser_' + topic: {'sources': files(topic + '.c'), 'stream': true, 'timeout': 300}}
endforeach

suites += {'optimiser_random': {
  'sources': files('geometry.c', 'listing.c', 'menu.c', 'model.c', 'operands.c', 'program.c',
                   'random.c', 'recorder.c', 'round.c'),
  'stream': true,
  'timeout': 600,
}}
