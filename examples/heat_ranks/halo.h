/* The exchange of rows between neighbouring ranks, as a task. */
#ifndef HALO_H
#define HALO_H

#include <stf/stf.h>

struct neighbours {
    /* The ranks that hold the rows before and after this one's. At the plate's edge a rank is its
     * own neighbour: its halo mirrors its outer row, so no heat leaves. */
    int rank[2];
    struct ncclComm *nccl; /* NULL if rows go through MPI */
};

/* Collective. Chooses NCCL if it is built in and every rank has a GPU to itself. */
struct neighbours halo_connect(bool exclusive_gpu);

/* Destroy the context first: NCCL waits for the graphs that hold its calls to be destroyed. */
void halo_disconnect(struct neighbours neighbours);

/* `rows` is a datum split into rows, of which the first and the last are halos. Records a task that
 * sends the rows next to those, and receives the halos. With `capture`, NCCL's calls become part of
 * the graph. */
void halo_record_exchange(stf_context *ctx, struct neighbours neighbours, stf_tiles rows,
                          bool capture);

#endif
