watch_sources = files('reports.c', '../api/steps.c', '../api/stream_steps.c')
foreach topic : ['checking', 'checking_loops', 'checking_stencils', 'drawing', 'settings',
                 'summary', 'timing']
  suites += {'watch_' + topic: {'sources': files(topic + '.c') + watch_sources, 'stream': true}}
endforeach
suites += {'watch_explaining': {'sources': files('explaining.c'), 'on': ['sim', 'gpu']}}

scripts = {'formats': []}
if cc.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers)
  scripts += {'ranges': [shared_module('nvtx_tool', 'nvtx_tool.c', c_args: private_args,
                                       dependencies: cuda_headers)]}
endif

samples = {}
foreach name, runtime : {'sim': sim_test_dep, 'real': real_test_dep}
  samples += {name: executable('samples_' + name, 'samples.c', '../api/steps.c',
    c_args: private_args, dependencies: runtime, link_language: 'cpp')}
endforeach

no_bytecode = {'PYTHONDONTWRITEBYTECODE': '1'}
foreach name, first_args : scripts
  script = find_program(name + '.py')
  test('watch_@0@_sim'.format(name), script, args: [first_args, samples['sim']], suite: 'sim',
    env: test_env + no_bytecode, timeout: 120)
  foreach world : ['host', 'gpu']
    test('watch_@0@_@1@'.format(name, world), script, args: [first_args, samples['real'], world],
      suite: world == 'gpu' ? ['gpu', 'alone'] : world, env: gpu_test_env + no_bytecode,
      timeout: 120, is_parallel: world == 'host')
  endforeach
endforeach
