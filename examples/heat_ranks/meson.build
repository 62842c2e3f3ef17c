heat_ranks_sources = files('main.c', 'strip.c', 'halo.c', 'gpu.c', 'check.c')
heat_ranks_deps = [stf_dep, cudart, mpi, cc.find_library('m')]

nccl = cc.find_library('nccl', dirs: cuda_library_dirs, required: false,
                       has_headers: 'nccl.h', header_dependencies: cuda_headers)
heat_ranks = executable('heat-ranks', heat_ranks_sources,
  c_args: nccl.found() ? ['-DHAVE_NCCL'] : [],
  dependencies: [heat_ranks_deps, nccl],
)

mpirun = find_program('mpirun', required: false)
if not is_variable('on_gpu') or not mpirun.found()
  subdir_done()
endif

# Settings are in the environment, where an MPI other than Open MPI ignores them.
mpi_env = {
  # CI runs as root, on fewer cores than ranks.
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'OMPI_MCA_hwloc_base_binding_policy': 'none',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMP_NUM_THREADS': '1',

  # Shared memory and loopback only. Containers often forbid single copies between processes.
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_btl': 'self,vader',
  'OMPI_MCA_btl_vader_single_copy_mechanism': 'none',
  'OMPI_MCA_osc': 'sm',
  'OMPI_MCA_oob_tcp_if_include': 'lo',
  'HWLOC_COMPONENTS': '-gl,-opencl',
  'NCCL_SOCKET_IFNAME': 'lo',
  'NCCL_NET': 'Socket',

  # The fast unwinder loses the frames that name MPI.
  'LSAN_OPTIONS': 'fast_unwind_on_malloc=0:print_suppressions=0:suppressions="@0@"'.format(
    meson.current_source_dir() / 'mpi-leaks.supp'),
}
mpi_host_env = mpi_env + {'STF_BACKEND': 'host'}

# Ranks poll while they wait, so other tests would slow them many times over.
mpi_test = {'is_parallel': false, 'timeout': 120}

foreach ranks : ['1', '2', '3']
  test('heat-ranks-@0@-host'.format(ranks), mpirun, args: ['-n', ranks, heat_ranks],
       env: mpi_host_env, suite: 'host', kwargs: mpi_test)
  test('heat-ranks-@0@-gpu'.format(ranks), on_gpu, env: mpi_env, suite: 'gpu', kwargs: mpi_test,
       args: [mpirun.full_path(), '-n', ranks, heat_ranks])
endforeach

fails_with = find_program('fails-with.sh')
test('heat-ranks-one-fails-host', fails_with, env: mpi_host_env, suite: 'host', kwargs: mpi_test,
     args: ['rank 1: stf_context_create', mpirun.full_path(), '-n', '1', heat_ranks, ':',
            '-n', '1', find_program('env').full_path(), 'STF_BACKEND=unknown', heat_ranks])

# This also covers building without NCCL.
two_rows = executable('heat-ranks-two-rows', heat_ranks_sources, c_args: '-DN=2',
                      dependencies: heat_ranks_deps)
test('heat-ranks-a-row-each-host', mpirun, args: ['-n', '2', two_rows],
     env: mpi_host_env, suite: 'host', kwargs: mpi_test)
test('heat-ranks-too-many-host', fails_with, env: mpi_host_env, suite: 'host', kwargs: mpi_test,
     args: ['3 ranks are too many', mpirun.full_path(), '-n', '3', two_rows])
