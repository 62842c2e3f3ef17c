# The disk cache, as programs meet it.
suites += {'disk_kernels': {'sources': files('kernels.c'), 'timeout': 300}}

# Its store of bytes. These call the engine's private functions, as the unit tests do.
folder_sources = files('folder.c')

suites += {
  'disk_store': {'sources': files('store.c') + folder_sources, 'on': ['sim']},
  'disk_settings': {'sources': files('settings.c') + folder_sources, 'on': ['sim']},
  'disk_writers': {'sources': files('writers.c') + folder_sources, 'on': ['sim'],
                   'dependencies': declare_dependency(link_args: '-Wl,--wrap=write')},
}

# Stand-ins for two builds of an NVRTC that is newer than the toolkit's, and one with no build ID.
nvrtc_name = 'libnvrtc.so.@0@'.format(cuda_version.to_int() / 1000)
new_nvrtcs = []
foreach build_id : ['0xaaaaaaaa', '0xbbbbbbbb', 'none']
  new_nvrtcs += shared_module('new_nvrtc_' + build_id, 'new_nvrtc.c', dependencies: cuda_headers,
                              link_args: ['-Wl,-soname,' + nvrtc_name, '-Wl,--build-id=' + build_id])
endforeach
identifies_nvrtc = executable('identifies-nvrtc', 'identifies_nvrtc.c', c_args: private_args,
  include_directories: private_includes, link_with: engine,
  dependencies: [cuda_headers, system_libraries])
test('identifies-nvrtc', find_program('identifies-nvrtc.sh'), suite: 'host', env: test_env,
     args: [identifies_nvrtc, nvrtc_name, new_nvrtcs])
