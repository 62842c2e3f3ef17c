#include "gpu.h"

#include "check.h"

#include <stdlib.h>
#include <string.h>

void gpu_choose(MPI_Comm node) {
    int rank, gpus;
    CHECK_MPI(MPI_Comm_rank(node, &rank));
    /* If CUDA does not start, creating the context falls back to the host, and says why. */
    if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0)
        CHECK_CUDA(cudaSetDevice(rank % gpus));
}

/* Compares PCI addresses, because a scheduler may show each rank another GPU as device 0. */
bool gpu_is_exclusive(MPI_Comm node, const stf_context *ctx) {
    enum { LENGTH = 32 };
    char mine[LENGTH] = "";
    bool on_gpu = stf_context_backend(ctx) != STF_HOST_BACKEND;
    if (on_gpu) {
        int device;
        CHECK_CUDA(cudaGetDevice(&device));
        CHECK_CUDA(cudaDeviceGetPCIBusId(mine, LENGTH, device));
    }

    int ranks, users = 0;
    CHECK_MPI(MPI_Comm_size(node, &ranks));
    char(*all)[LENGTH] = allocate(ranks, sizeof *all);
    CHECK_MPI(MPI_Allgather(mine, LENGTH, MPI_CHAR, all, LENGTH, MPI_CHAR, node));
    for (int rank = 0; rank < ranks; rank++)
        users += strcmp(all[rank], mine) == 0;
    free(all);
    return on_gpu && users == 1;
}
