everywhere = ['sim', 'host', 'gpu']

foreach topic, worlds : {
  'bad_data': everywhere,
  'bad_tasks': everywhere,
  'cache': everywhere,
  'context': everywhere,
  'data': everywhere,
  'device_fault': ['sim', 'gpu'],
  'devices': ['sim'],
  'failures': ['sim'],
  'host_tasks': everywhere,
  'kernels': everywhere,
  'lowering': ['sim'],
  'miss_reasons': ['sim', 'host'],
  'ordering': everywhere,
  'patching': everywhere,
  'pressure': ['sim'],
  'transfers': everywhere,
}
  suites += {'api_' + topic: {'sources': files(topic + '.c', 'steps.c'), 'on': worlds}}
endforeach
