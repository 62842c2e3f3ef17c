place_sources = files('whereabouts.c', '../api/steps.c', '../api/stream_steps.c')
foreach topic, worlds : {
  'automatic': ['sim', 'host', 'gpu'],
  'coherence': ['sim', 'host', 'gpu'],
  'features': ['sim', 'host', 'gpu'],
  'grids': ['sim', 'host', 'gpu'],
  'misuse': ['sim', 'host', 'gpu'],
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
