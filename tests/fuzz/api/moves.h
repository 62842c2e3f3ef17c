/* What a caller can do next. Each move reads its own arguments from the input. */
#ifndef STF_TESTS_FUZZ_API_MOVES_H
#define STF_TESTS_FUZZ_API_MOVES_H

#include "caller.h"

typedef void move(struct caller *c);

/* contexts.c. Creating leaves c->ctx NULL if it fails. */
move create_context, destroy_context, renew_shared_cache, submit_or_wait, discard, query;
void destroy_shared_cache(void);

/* data.c */
move declare_data, destroy_data, set_data_option;
struct handle *add_handle(struct caller *c, stf_data data, stf_data_params params);

/* STF_UNTYPED for a bad handle. */
stf_type type_of(const struct caller *c, const struct handle *handle);

/* Owned and written: a vector, a matrix, and scalars for regions. */
move declare_first_data;

/* departures.c */
move destroy_async, rebind_data;
void require_departures_over(const struct caller *c);

/* tiles.c */
move split_data, name_tile, unsplit_data;
void end_tiles(struct caller *c, const struct handle *whole);

/* lending.c */
move acquire_data, release_data, read_data, freeze_data, unfreeze_data, use_streams;
stf_status read_and_check(struct caller *c, const struct handle *handle);

/* Checks and writes an acquired or frozen datum, as the mode allows. */
void use_view(struct caller *c, const struct handle *handle, uint32_t mode, const stf_view *view,
              uint64_t salt);

/* Compares the part of a pool that is behind the elements with the reference. */
void check_pool(struct caller *c, const struct elements *elements);

/* events.c */
move make_event, use_event, start_read;

/* Checks all open reads, which must have arrived. */
void check_reads(struct caller *c);

/* exports.c */
move export_to_graph, export_to_capture, release_export;

/* tasks.c */
move record_kernel, record_host, record_background, record_stream, record_many, record_fault;
move record_across, record_shares, ask_param_sizes;

/* transfers.c */
move record_copy, record_write;

/* loops.c */
move record_loop, record_loops, record_array_loop, create_loop, destroy_loop;

/* lambdas.c */
move record_lambdas;

/* scopes.c */
move begin_region, else_region, end_region, push_place, pop_place, change_section;
move record_on_grid;
move begin_recording, end_recording, launch_recording, destroy_recording;

/* settings.c */
move configure_cache, configure_host, configure_optimiser, configure_memory, configure_watch,
    configure_compiling, use_costs, label_task;

/* nulls.c */
move pass_null;

/* recover.c: closes all that is open, and requires a good epoch to run and all data to be right. */
move recover;

#endif
