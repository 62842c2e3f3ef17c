foreach topic : ['epochs', 'folding', 'fusion', 'resident', 'settings', 'sources', 'textbook']
  suites += {'optimiser_' + topic: {'sources': files(topic + '.c'), 'stream': true, 'timeout': 300}}
endforeach
