/* Which GPU a rank runs on. Both functions are collective over the ranks of one node. */
#ifndef GPU_H
#define GPU_H

#include <mpi.h>
#include <stf/stf.h>

/* Deals the node's GPUs, if any, to its ranks in turn, and makes this rank's the current device. */
void gpu_choose(MPI_Comm node);

/* Whether the context runs on a GPU that no other rank uses. */
bool gpu_is_exclusive(MPI_Comm node, const stf_context *ctx);

#endif
