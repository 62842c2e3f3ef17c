/* Contexts with several devices, and places drawn from a seed. */
#ifndef STF_TESTS_SUPPORT_PLACES_H
#define STF_TESTS_SUPPORT_PLACES_H

#include "fixture.h"

/* Gives the params `count` devices: as many simulated ones, or otherwise the first GPU that often.
 * The list lasts until the next call. */
void list_devices(stf_context_params *params, unsigned count);

/* Creates f->ctx with those. */
stf_context *create_with_devices(struct fixture *f, unsigned count, bool peer_access);

/* Whether the random tests are to draw places, which STF_TEST_PLACES=1 asks for. If not, the
 * functions below do nothing. They take no dice, so that a seed means the same program either way.
 */
bool draws_places(void);

/* 2 to 8 devices, some of which may be one GPU, with peer access between all, some or none. */
void draw_devices(stf_context_params *params, uint64_t seed);

enum {
    MAY_BE_ELSEWHERE = 1,
    MAY_BE_ON_HOST = 2,
    MAY_BE_GRID = 4,
    PREFERS_USUAL_GRID = 8,  /* the program's, so that runs of loops can be fused */
    MAY_SHARE_FIRST_GPU = 16 /* alone: any device that is the same GPU as device 0 */
};

/* Around recording one task. */
void push_drawn_place(stf_context *ctx, uint64_t seed, unsigned allowed);
void pop_drawn_place(stf_context *ctx);

/* Half the time, asks for a datum to be frozen at a place that the first GPU can reach. */
stf_arg draw_freezing_place(stf_context *ctx, stf_arg access, uint64_t seed, bool has_own_stream);

/* Now and then, asks for all the data of a task on a device in pinned or in managed memory. */
void draw_data_places(stf_arg *args, size_t count, uint64_t seed);

#endif
