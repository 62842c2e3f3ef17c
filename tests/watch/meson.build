watch_sources = files('reports.c', '../api/steps.c', '../api/stream_steps.c')
foreach topic : ['checking', 'drawing', 'settings', 'summary', 'timing']
  suites += {'watch_' + topic: {'sources': files(topic + '.c') + watch_sources, 'stream': true}}
endforeach

nvtx_tool = 'none'
if cc.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers)
  nvtx_tool = shared_module('nvtx_tool', 'nvtx_tool.c', c_args: private_args,
                            dependencies: cuda_headers)
endif

samples = {}
foreach name, runtime : {'sim': sim_test_dep, 'real': real_test_dep}
  samples += {name: executable('samples_' + name, 'samples.c', '../api/steps.c',
    c_args: private_args, dependencies: runtime, link_language: 'cpp')}
endforeach

formats = find_program('formats.py')
test('watch_formats_sim', formats, args: [nvtx_tool, samples['sim']], suite: 'sim', env: test_env,
  timeout: 120)
foreach world : ['host', 'gpu']
  test('watch_formats_' + world, formats, args: [nvtx_tool, samples['real'], world], suite: world,
    env: gpu_test_env, timeout: 120, is_parallel: world == 'host')
endforeach
