# The generator, the player and the reference. Nothing in them depends on TEST_SIM, so one build
# serves both kinds of test program, the failure sweeps and the API fuzzer.
random_programs = declare_dependency(link_with: static_library('random_programs',
  'calls.c', 'campaign.c', 'data.c', 'drafts.c', 'elements.c', 'events.c', 'exports.c', 'form.c',
  'loops.c', 'menu.c', 'outside.c', 'player.c', 'points.c', 'program.c', 'recordings.c',
  'regions.c', 'solvers.c', 'statement.c', 'stencil_menu.c', 'stencils.c', 'tasks.c', 'transfers.c',
  'work.c', 'wrapped.c',
  c_args: private_args + ['-DTEST_SIM=0'],
  include_directories: support_includes,
  dependencies: [cmocka, cuda_headers],
))

suites += {
  'random': {
    'sources': files('random.c', 'watchdog.c'),
    'dependencies': random_programs,
    'places': true,
    'spills': true,
  },
  'control_random': {
    'sources': files('control_random.c', 'watchdog.c'),
    'dependencies': random_programs,
    'stream': true,
    'places': true,
    'spills': true,
  },
  'optimiser_random': {
    'sources': files('optimiser_random.c'),
    'dependencies': random_programs,
    'stream': true,
    'spills': true,
    'places': true,
    'timeout': 600,
  },
  'array_random': {
    'sources': files('array_random.c'),
    'on': ['sim', 'gpu'],
    'timeout': 600,
  },
  'stencil_random': {
    'sources': files('stencil_random.c', 'watchdog.c'),
    'dependencies': random_programs,
    'stream': true,
    'spills': true,
    'places': true,
    'timeout': 600,
  },
}
