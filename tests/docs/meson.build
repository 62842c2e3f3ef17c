test('docs', find_program('compile.py'), suite: build_suites, timeout: 300,
     env: {'HAVE_CUBLAS': cuda_math['cublas'].found().to_string()},
     args: [meson.project_source_root(), libstf.get_shared_lib(), nvcc.full_path(), cc.cmd_array(),
            cuda_include_args])
