everywhere = ['sim', 'host', 'gpu']
steps = files('steps.c', 'stream_steps.c')

# These hold on every back end.
foreach topic, worlds : {
  'arguments': everywhere,
  'bad_data': everywhere,
  'bad_tasks': everywhere,
  'cache': everywhere,
  'context': everywhere,
  'data': everywhere,
  'execution': everywhere,
  'host_tasks': everywhere,
  'interop': everywhere,
  'kernels': everywhere,
  'memory': ['sim', 'gpu'],
  'miss_reasons': ['sim', 'host'],
  'ordering': everywhere,
  'patching': everywhere,
  'recovery': everywhere,
  'recordings': everywhere,
  'scratch': everywhere,
  'shared_cache': everywhere,
  'stream_tasks': everywhere,
  'threads': everywhere,
  'tiles': everywhere,
  'transfers': everywhere,
}
  suites += {'api_' + topic: {'sources': files(topic + '.c') + steps, 'on': worlds, 'stream': true}}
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
