/* Ways to change an array, each through other features. Unless it says otherwise, each takes packed
 * data, and writes it in one task or region, so that it is all or nothing in an eager context. */
#ifndef STF_TESTS_FAULTS_MOVES_H
#define STF_TESTS_FAULTS_MOVES_H

#include "life.h"
#include "random/work.h"

/* task_moves.c */

/* Parts of moves. A tile is the one at `position` of those that have `count` words. */
struct operand in_mode(struct operand x, stf_arg_kind mode);
struct operand tile_in(struct life *life, struct operand x, size_t count, size_t position);
struct statement stream_statement(struct operand x, uint32_t amount, stf_capture capture,
                                  enum work_style style);
struct operand create_condition(struct life *life, uint32_t value);
void begin_repeat(struct life *life, uint64_t limit);
void begin_region(struct life *life, stf_block_kind kind, struct operand condition, uint64_t limit);
stf_status end_region(struct life *life);

/* Ends a temporary after the statement whose status this passes on. */
stf_status then_destroy(stf_status status, struct life *life, struct operand temporary);

move by_kernel, by_special_kernel, by_host_task, by_fill, by_small_upload, by_large_upload;
move by_copies; /* takes any stride */
move by_tiles;  /* writes in several tasks */
move by_captured_stream, by_pure_stream, by_uncaptured_stream, by_allocating_stream;
move by_long_stream, by_callers_stream;
move by_chain; /* writes in enough kernels for a spare chain */
move by_repeat, by_while, by_if, by_driven_region;

/* loop_moves.c */
move by_loop, by_host_loop, by_fusable_loops, by_reduction, by_resident_region, by_launch;
move by_text_loop; /* after create_text_loop */
stf_status create_text_loop(struct life *life);

/* Defines a move that is another at a place. */
#define AT_PLACE(name, inner, place)                                                               \
    static stf_status name(struct life *life, struct operand x, uint32_t amount) {                 \
        stf_status status = STF_OK;                                                                \
        stf_on(life->ctx, place) status = inner(life, x, amount);                                  \
        return status;                                                                             \
    }

#endif
