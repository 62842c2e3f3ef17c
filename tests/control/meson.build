foreach topic, worlds : {
  'branches': ['sim', 'host', 'gpu'],
  'captures': ['sim', 'gpu'],
  'loops': ['sim', 'host', 'gpu'],
  'lowering': ['sim'],
  'misuse': ['sim', 'host', 'gpu'],
}
  suites += {'control_' + topic: {
    'sources': files(topic + '.c', '../api/steps.c', '../api/stream_steps.c'),
    'on': worlds,
    'stream': topic not in ['captures', 'lowering'],
  }}
endforeach
