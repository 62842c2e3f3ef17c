foreach topic, worlds : {
  'branches': ['sim', 'host', 'gpu'],
  'loops': ['sim', 'host', 'gpu'],
  'lowering': ['sim'],
  'misuse': ['sim', 'host', 'gpu'],
}
  suites += {'control_' + topic: {
    'sources': files(topic + '.c', '../api/steps.c'),
    'on': worlds,
    'stream': topic != 'lowering',
  }}
endforeach
