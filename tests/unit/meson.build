# These call the engine's private functions, which only the build for the simulation can reach.
planning = files('closure.c', 'keys.c', 'patterns.c')

suites += {
  'unit_accesses': {'sources': files('accesses.c'), 'on': ['sim']},
  'unit_captures': {'sources': files('captures.c') + planning, 'on': ['sim']},
  'unit_facts': {'sources': files('facts.c'), 'on': ['sim']},
  'unit_layouts': {'sources': files('layouts.c'), 'on': ['sim']},
  'unit_order': {'sources': files('order.c'), 'on': ['sim']},
  'unit_passes': {'sources': files('passes.c') + planning, 'on': ['sim']},
  'unit_plans': {'sources': files('plans.c') + planning, 'on': ['sim']},
  'unit_pruning': {'sources': files('pruning.c') + planning, 'on': ['sim']},
  'unit_scratch': {'sources': files('scratch.c') + planning, 'on': ['sim']},
  'unit_size_classes': {'sources': files('size_classes.c'), 'on': ['sim']},
  'unit_streams': {'sources': files('streams.c') + planning, 'on': ['sim']},
  'unit_width': {'sources': files('width.c') + planning, 'on': ['sim']},
}
