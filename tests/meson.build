# A folder registers a cmocka suite with one line:
#
#   suites += {'api_data': {'sources': files('data.c')}}
#
# It then runs in the Meson suites sim, host and gpu (see support/world.h). Optional keys:
#   'on'       those of the three to run in
#   'timeout'  in seconds, on an idle machine
#   'stream'   true to run it in sim and gpu once more, on the stream back end
#   'places'   true to run it in sim and gpu once more, with places drawn (see support/places.h)
#   'spills'   true to run it in sim and gpu once more, under low caps (see random/player.h)
#   'dependencies'  what it needs besides the library
suites = {}

# Suites whose names begin so take the longest. They start first, and are also in the Meson suite
# `slow`, which the default CI run leaves out under the sanitizers.
slow_prefixes = ['faults_first_use', 'faults_lives_of_', 'load_', 'loops_dialects',
                 'optimiser_batches', 'optimiser_random', 'optimiser_sources',
                 'optimiser_textbook', 'optimiser_timing', 'stencil_random']

# Suites whose names begin so have the GPU to themselves, and are also in the Meson suite `alone`.
# Other processes would upset their gates, times and memory readings, or they fill the device or
# use every core. The rest only check results, and run side by side.
alone_prefixes = ['api_background', 'api_cache', 'api_context', 'api_data', 'api_events',
                  'api_execution', 'api_host_tasks', 'api_interop', 'api_memory', 'api_polled',
                  'api_releases', 'api_shared_cache', 'api_spilling', 'api_tuning',
                  'control_captures', 'faults_', 'guest_', 'load_', 'loops_lambda_copies',
                  'optimiser_timing', 'stencil_random', 'watch_timing']

# CUDA maps memory where AddressSanitizer keeps a gap. Where a loaded library's thread-local block
# starts 16 bytes into a page, GCC 12's ASan misreads its bounds, and the leak check crashes.
asan_options = 'protect_shadow_gap=0:intercept_tls_get_addr=0:detect_stack_use_after_return=1'
test_env = {'ASAN_OPTIONS': asan_options, 'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
            'STF_VERIFY_PASSES': 'on'}

# Meson has freed memory poisoned, which glibc skips for its per-thread cache. Without that cache, a
# driver that uses a freed object crashes every time, and not just now and then.
gpu_test_env = test_env + {'GLIBC_TUNABLES': 'glibc.malloc.tcache_count=0'}

# No test may use the caches in the user's home: stf's own, or the driver's and NVRTC's. The default
# setup also reaches the tests that other files define, such as the examples.
# In a first run every test compiles its kernels, on many threads. With 16 such tests at once, each
# takes up to 6 times as long as it does alone.
disk_cache = meson.current_build_dir() / 'disk-cache'
add_test_setup('hermetic', is_default: not meson.is_subproject(), timeout_multiplier: 6,
               env: {'STF_CACHE_DIR': disk_cache,
                     'CUDA_CACHE_PATH': meson.current_build_dir() / 'cuda-cache'})

subdir('sim')
subdir('support')
subdir('unit')
subdir('disk')
subdir('api')
subdir('loops')
subdir('random')
subdir('mutants')
subdir('control')
subdir('optimiser')
subdir('watch')
subdir('places')
subdir('load')
subdir('faults')
subdir('fuzz')
subdir('link')
subdir('compat')
subdir('guest')
subdir('docs')
subdir('libraries')

# Meson starts tests by falling priority, and those of other files have 0. A suite's repeats come
# late, when its first run has compiled the kernels that they share. Those that run alone come
# last, as each waits until no other test is running, even to be skipped.
repeat_priority = -1
alone_priority = -2

foreach name, suite : suites
  slow = []
  foreach prefix : slow_prefixes
    slow += name.startswith(prefix) ? ['slow'] : []
  endforeach
  priority = 1 + slow.length()
  worlds = suite.get('on', ['sim', 'host', 'gpu'])
  timeout = suite.get('timeout', 120)
  backends = {'': {'STF_TEST_STREAM': '0'}}
  if suite.get('stream', false)
    backends += {'_stream': {'STF_TEST_STREAM': '1'}}
  endif
  if suite.get('polled', false)
    backends += {'_polled': {'STF_TEST_STREAM': '0', 'STF_HOST_TASKS': 'polled'}}
  endif
  if suite.get('places', false)
    backends += {'_places': {'STF_TEST_STREAM': '0', 'STF_TEST_PLACES': '1'}}
  endif
  if suite.get('spills', false)
    backends += {'_spills': {'STF_TEST_STREAM': '0', 'STF_TEST_SPILLS': '1'}}
  endif

  if 'sim' in worlds
    program = executable(name + '_sim', suite['sources'],
      c_args: private_args, dependencies: [sim_test_dep, suite.get('dependencies', [])],
      link_language: 'cpp')
    if name in mutated_suites
      executable(name + '_mutants', mutant_sources, objects: program.extract_all_objects(recursive: false),
        c_args: private_args, link_args: mutant_link_args, link_language: 'cpp',
        dependencies: [sim_test_dep, suite.get('dependencies', [])])
    endif
    foreach suffix, env : backends
      test(name + '_sim' + suffix, program, suite: ['sim'] + slow, env: test_env + env,
        timeout: timeout, priority: suffix == '' ? priority : repeat_priority)
    endforeach
  endif

  if 'host' in worlds or 'gpu' in worlds
    program = executable(name + '_real', suite['sources'],
      c_args: private_args, dependencies: [real_test_dep, suite.get('dependencies', [])],
      link_language: 'cpp')
  endif
  if 'host' in worlds
    test(name + '_host', program, args: 'host', suite: ['host'] + slow, env: gpu_test_env,
      timeout: timeout, priority: priority)
  endif
  if 'gpu' in worlds
    is_alone = false
    foreach prefix : alone_prefixes
      is_alone = is_alone or name.startswith(prefix)
    endforeach
    foreach suffix, env : backends
      usual_priority = suffix == '' ? priority : repeat_priority
      test(name + '_gpu' + suffix, program, args: 'gpu', suite: is_alone ? ['gpu', 'alone'] : 'gpu',
        env: gpu_test_env + env, timeout: timeout, is_parallel: not is_alone,
        priority: is_alone ? alone_priority : usual_priority)
    endforeach
  endif
endforeach
