place_sources = files('whereabouts.c', '../api/steps.c', '../api/stream_steps.c')
foreach topic, worlds : {
  'across': ['sim', 'host', 'gpu'],
  'automatic': ['sim', 'host', 'gpu'],
  'coherence': ['sim', 'host', 'gpu'],
  'features': ['sim', 'host', 'gpu'],
  'fusion': ['sim', 'host', 'gpu'],
  'grids': ['sim', 'host', 'gpu'],
  'halos': ['sim', 'host', 'gpu'],
  'misuse': ['sim', 'host', 'gpu'],
  'outside': ['sim', 'host', 'gpu'],
  'partitioners': ['sim', 'host', 'gpu'],
  'shares': ['sim', 'host', 'gpu'],
  'whole_outputs': ['sim', 'host', 'gpu'],
}
  suites += {'places_' + topic: {
    'sources': files(topic + '.c') + place_sources,
    'on': worlds,
    'stream': true,
    'dependencies': cc.find_library('m', required: false),
    'timeout': 300,
  }}
endforeach
suites += {'places_directory': {'sources': files('directory.c'), 'on': ['sim']}}
