everywhere = ['sim', 'host', 'gpu']
steps = files('steps.c', 'stream_steps.c')

# These hold on every back end.
foreach topic, worlds : {
  'arguments': everywhere,
  'automatic': everywhere,
  'background': everywhere,
  'bad_data': everywhere,
  'bad_tasks': everywhere,
  'cache': everywhere,
  'context': everywhere,
  'data': everywhere,
  'driver_functions': everywhere,
  'events': everywhere,
  'execution': everywhere,
  'exports': everywhere,
  'host_tasks': everywhere,
  'interop': everywhere,
  'kernels': everywhere,
  'memory': ['sim', 'gpu'],
  'miss_reasons': ['sim', 'host'],
  'misses': everywhere,
  'ordering': everywhere,
  'patching': everywhere,
  'polled': ['sim', 'gpu'],
  'recovery': everywhere,
  'recordings': everywhere,
  'releases': everywhere,
  'scratch': everywhere,
  'shared_cache': everywhere,
  'spilling': ['sim', 'gpu'],
  'stream_tasks': everywhere,
  'threads': everywhere,
  'tiles': everywhere,
  'transfers': everywhere,
}
  suites += {'api_' + topic: {'sources': files(topic + '.c') + steps, 'on': worlds, 'stream': true,
                              'polled': topic in ['host_tasks', 'ordering']}}
endforeach

# These are about graphs, or choose their own back end.
foreach topic, worlds : {
  'devices': ['sim'],
  'lowering': ['sim'],
  'pressure': ['sim'],
  'stream_backend': ['sim'],
  'tuning': ['sim', 'gpu'],
  'unusable': ['sim'],
}
  suites += {'api_' + topic: {'sources': files(topic + '.c') + steps, 'on': worlds}}
endforeach
