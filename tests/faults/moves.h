/* Ways to add to an array, each through other features. Unless it says otherwise, each takes packed
 * data, and writes it in one task or block, so that it is all or nothing in an eager context. */
#ifndef STF_TESTS_FAULTS_MOVES_H
#define STF_TESTS_FAULTS_MOVES_H

#include "life.h"

/* task_moves.c */
move by_kernel, by_special_kernel, by_host_task, by_fill, by_small_upload, by_large_upload;
move by_copies; /* takes any stride */
move by_tiles;  /* writes in several tasks */
move by_captured_stream, by_pure_stream, by_uncaptured_stream, by_allocating_stream;
move by_callers_stream;
move by_repeat, by_while, by_if, by_driven_block;

/* loop_moves.c */
move by_loop, by_host_loop, by_fusable_loops, by_reduction, by_resident_block, by_launch;
move by_text_loop; /* after create_text_loop */
stf_status create_text_loop(struct life *life);

/* Defines a move that is another at a place. */
#define AT_PLACE(name, inner, place)                                                               \
    static stf_status name(struct life *life, stf_data x, uint32_t amount) {                       \
        stf_status status = STF_OK;                                                                \
        stf_on(life->ctx, place) status = inner(life, x, amount);                                  \
        return status;                                                                             \
    }

#endif
