/* The exchange of rows between neighbouring ranks, as tasks. */
#ifndef HALO_H
#define HALO_H

#include <stf/stf.h>

struct neighbours {
    /* The ranks that hold the rows before and after this one's. At the plate's edge a rank is its
     * own neighbour: its halo mirrors its outer row, so no heat leaves. */
    int rank[2];
    struct ncclComm *nccl;     /* NULL if rows go through MPI */
    struct messages *messages; /* MPI's, while they are under way */
};

/* One row for each side. They are data of their own, so that a sweep over the strip can run while
 * they travel. */
struct exchange {
    stf_data edges[2]; /* to send */
    stf_data halos[2]; /* to receive */
};

/* Collective. Chooses NCCL if it is built in and every rank has a GPU to itself. A row has `width`
 * doubles. */
struct neighbours halo_connect(bool exclusive_gpu, int width);

/* Destroy the context first: NCCL waits for the graphs that hold its calls to be destroyed. */
void halo_disconnect(struct neighbours neighbours);

/* The two halves of an exchange. Tasks that are recorded between them run while the rows travel.
 * With `capture`, NCCL's calls become part of the graph. */
void halo_record_start(stf_context *ctx, struct neighbours neighbours, struct exchange rows,
                       bool capture);
void halo_record_finish(stf_context *ctx, struct neighbours neighbours, struct exchange rows);

#endif
