# Each folder that is named by a version holds a release, as `freeze` made it. None is ever edited.

listing = ['sh', '-c', 'cd "$0" && ls -d $1', meson.current_source_dir()]
releases = run_command(listing, '[0-9]*', check: true).stdout().split()
compat_suites = build_suites + ['compat']

release_folders = []
foreach release : releases
  folder = meson.current_source_dir() / release
  release_folders += folder
  prefix = 'compat-' + release

  test(prefix + '-interface', find_program('interface.py'), suite: compat_suites, timeout: 120,
       args: [folder, meson.project_source_root(), find_program('meson').full_path(),
              cc.cmd_array(), cuda_include_args, '-include', 'cuda_runtime_api.h'])

  stored = executable(prefix + '-stored', 'stored.c', dependencies: sim_test_dep,
                      c_args: private_args + ['-DRELEASE="@0@"'.format(folder)],
                      link_language: 'cpp')
  test(prefix + '-stored', stored, suite: ['sim', 'compat'], env: test_env, timeout: 120)

  # With the release's headers a program is an old binary, and with today's it is rebuilt. Warnings
  # are off, as a newer compiler may find some. nvcc is called directly for the reason given in
  # support/meson.build.
  foreach age, headers : {'old': folder / 'include', 'rebuilt': include_dir}
    cuda_flags = ['-c', '-std=c++17', '-w', '-Wno-deprecated-gpu-targets', '-I' + headers]

    foreach source : run_command(listing, release / 'programs/*.c*', check: true).stdout().split()
      name = '-'.join([prefix, fs.stem(source), age])
      input = source
      libraries = [cc.find_library('m')]
      if source.endswith('.cu')
        input = custom_target(input: source, output: name + '.o', depfile: name + '.d',
          command: [nvcc, cuda_flags, '-Xcompiler=-fPIC', '-MD', '-MF', '@DEPFILE@',
                    '-o', '@OUTPUT@', '@INPUT@'])
        libraries += cudart
      endif
      program = executable(name, input,
        dependencies: [declare_dependency(compile_args: ['-w', '-I' + headers]), libraries],
        link_with: libstf.get_shared_lib(),
        link_language: source.endswith('.c') ? 'c' : 'cpp',
      )
      test(name + '-host', program, suite: ['host', 'compat'], timeout: 120,
           env: test_env + {'STF_BACKEND': 'host', 'OMP_WAIT_POLICY': 'passive'})
      test(name + '-gpu', on_gpu, args: program, suite: ['gpu', 'compat'], env: test_env,
           timeout: 120)

      # The host back end runs a loop's compiled body. Only a device is given its text. The demo
      # takes a size, and so can be made small enough for the simulation.
      if fs.name(source) == 'demo.c'
        simulated = executable(name + '-sim', objects: program.extract_all_objects(recursive: false),
          dependencies: [sim_dep, libraries], link_with: engine, link_language: 'cpp')
        test(name + '-sim', simulated, args: '8', suite: ['sim', 'compat'], timeout: 120,
             env: test_env + {'STF_BACKEND': 'graph'})
      endif
    endforeach

    if age == 'rebuilt'
      foreach source : run_command(listing, release / 'compiled/*.cu', check: true).stdout().split()
        test('-'.join([prefix, fs.stem(source), age]), nvcc, suite: compat_suites, timeout: 120,
             args: [cuda_flags, '--extended-lambda', files(source), '-o', '/dev/null'])
      endforeach
    endif
  endforeach
endforeach

initialisers = executable('compat-initialisers', 'initialisers.c', dependencies: stf_dep)
test('compat-initialisers', initialisers, suite: ['host', 'compat'],
     env: test_env + {'STF_BACKEND': 'host'})
test('compat-initialisers-cpp', find_program('env'), suite: compat_suites,
     args: [cxx.cmd_array(), '-xc++', '-std=c++17', '-Wall', '-Wextra', '-Werror', '-fsyntax-only',
            '-I' + include_dir, files('initialisers.c')])

test('exports', find_program('exports.sh'), suite: compat_suites,
     args: [libstf.get_shared_lib(), include_dir, release_folders])

# `freeze` builds this for itself. Here it is kept compiling.
executable('write-costs', 'write_costs.c', dependencies: stf_dep)
