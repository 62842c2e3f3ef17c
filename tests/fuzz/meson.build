# Each target is a test with replay.c as its main. In the build that tests/fuzz/run sets up, it is
# also linked with libFuzzer.
fuzz_targets = {
  'api': files('api/arguments.c', 'api/caller.c', 'api/contexts.c', 'api/data.c',
               'api/departures.c', 'api/events.c', 'api/exports.c', 'api/lambdas.c',
               'api/lending.c', 'api/loops.c', 'api/nulls.c', 'api/recover.c', 'api/scopes.c',
               'api/sequence.c', 'api/settings.c', 'api/tasks.c', 'api/tiles.c', 'api/transfers.c'),
  'costs': files('costs.c'),
  'environment': files('environment.c'),
  'names': files('names.c'),
}

with_asan = '@0@'.format(get_option('b_sanitize')).contains('address')
sim_test_headers = sim_test_dep.partial_dependency(compile_args: true, includes: true)
fuzz_support = static_library('fuzz_support', 'target.c', '../watch/reports.c', '../api/steps.c',
  c_args: private_args + (with_asan ? ['-DFUZZ_WITH_ASAN'] : []), dependencies: sim_test_headers)
fuzz_replay = static_library('fuzz_replay', 'replay.c',
  c_args: private_args, dependencies: sim_test_headers)

foreach name, sources : fuzz_targets
  target = static_library('fuzz_' + name, sources,
    c_args: private_args, dependencies: sim_test_headers)
  program = executable('fuzz_@0@_sim'.format(name), link_whole: [target, fuzz_support, fuzz_replay],
    dependencies: [sim_test_dep, random_programs], link_language: 'cpp')
  test('fuzz_@0@_sim'.format(name), program, suite: 'sim', env: test_env, timeout: 240)
  if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable('fuzz_' + name, link_whole: [target, fuzz_support],
      dependencies: [sim_test_dep, random_programs], link_args: '-fsanitize=fuzzer',
      link_language: 'cpp')
  endif
endforeach
