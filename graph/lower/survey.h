/* Finding out what a captured graph holds.
 *
 * Swapping a child graph updates its nodes' parameters, and CUDA refuses those that it cannot. But
 * it accepts other kernel attributes, such as a cluster size, and runs with the old ones. So a
 * graph has traits: its nodes' types, its kernels' attributes and contexts, and its edges with
 * their data. Only a graph with the same traits is swapped in. */
#ifndef STF_GRAPH_LOWER_SURVEY_H
#define STF_GRAPH_LOWER_SURVEY_H

#include "graph/op/params.h"

#define STFI_CAPTURE_REMEDY "declare it with stf_stream_uncaptured or STF_CAPTURE_NEVER"

struct stfi_capture {
    cudaGraph_t graph; /* the caller's to destroy */
    size_t node_count;

    /* It has memory nodes, so it can only be moved into its parent, and never swapped. */
    bool allocates;
    bool calls_host;
    bool urgent; /* its kernels are given that priority */
};

/* Fills in the rest from `graph` and `urgent`, and leaves the traits, which are 64-bit words, in
 * lowering->traits. Refuses a graph that cannot be a child. */
stf_status stfi_survey(struct stfi_lowering *lowering, struct stfi_capture *capture);

#endif
