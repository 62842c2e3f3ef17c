/* Programs of any size, in shapes that are hard on some part of the engine. Each does work in
 * proportion to `n`, starts from a new default context in the fixture, and checks its results. */
#ifndef STF_TESTS_LOAD_WORKLOADS_H
#define STF_TESTS_LOAD_WORKLOADS_H

#include "load.h"

typedef void workload(struct fixture *f, size_t n);

/* dags.c. The first two submit their epoch of `n` tasks twice, with other values. */
workload one_chain, braided_chains, independent_tasks, random_dag, many_readers, many_arguments,
    many_temporaries, many_host_tasks, many_stream_tasks, many_kernels;

/* blocks.c */
workload many_blocks, deep_blocks, many_fused_loops, many_distinct_loops, loops_beside_a_wide_join;

/* data.c */
workload owned_data, wrapped_ascending, wrapped_descending, wrapped_shuffled, wrapped_one_by_one,
    wrapped_rows, wrapped_pencils, many_tiles, many_splits;

/* upkeep.c */
workload many_recordings, many_cache_entries, wraps_beside_a_large_cache, data_under_a_cap;
workload spilling_tiles_that_came_together, spilling_tiles_in_many_regions;

/* places.c */
workload shuffled_tiles_on_devices, readers_of_scattered_data, tasks_by_earliest_finish,
    many_placed_arguments, many_grids;

/* watched.c, for a WATCH_TEST. */
workload drawn_and_traced, checked_tasks, measured_tasks;

#endif
