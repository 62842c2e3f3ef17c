everywhere = ['sim', 'host', 'gpu']

foreach topic, worlds : {
  'context': everywhere,
  'data': everywhere,
  'device_fault': ['sim', 'gpu'],
  'devices': ['sim'],
  'host_tasks': everywhere,
  'kernels': everywhere,
  'ordering': everywhere,
  'transfers': everywhere,
}
  suites += {'api_' + topic: {'sources': files(topic + '.c', 'steps.c'), 'on': worlds}}
endforeach
