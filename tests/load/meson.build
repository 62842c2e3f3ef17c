load_sources = files('load.c', '../api/steps.c', '../api/stream_steps.c')
large_sources = load_sources + files('dags.c', 'data.c')
growth_sources = large_sources + files('blocks.c', 'places.c', 'upkeep.c', 'watched.c',
                                       '../watch/reports.c')

suites += {
  'load_epochs': {'sources': files('epochs.c', 'footprint.c') + load_sources, 'stream': true},
  'load_large': {'sources': files('large.c') + large_sources, 'stream': true},
  'load_limits': {'sources': files('limits.c', '../watch/reports.c') + load_sources},
  'load_overflows': {'sources': files('overflows.c') + load_sources, 'on': ['sim']},
  # On a GPU this would time the driver.
  'load_growth': {'sources': files('growth.c') + growth_sources, 'on': ['sim', 'host'],
                  'stream': true, 'timeout': 600},
}

executable('plain-while', 'plain_while.cu', dependencies: cudart, link_language: 'cpp')
