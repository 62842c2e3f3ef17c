/* Both sides are exchanged in one task. Two tasks would be independent, so ranks could run them in
 * different orders, and each wait for a message that the other has yet to send. */
#include "halo.h"

#include "check.h"

#include <stdlib.h>

/* The task's arguments: a value, then two rows to send and two to receive, one for each side. */
enum { NEIGHBOURS = 0, EDGES = 1, HALOS = 3 };

#ifdef HAVE_NCCL
#include <nccl.h>

#define CHECK_NCCL(call) check_nccl(call, #call)
static void check_nccl(ncclResult_t result, const char *call) {
    if (result != ncclSuccess)
        fail(call, ncclGetErrorString(result));
}

static int exchange_by_nccl(const stf_host_call *call) {
    struct neighbours to = stf_host_value(call, NEIGHBOURS, struct neighbours);
    size_t width = stf_host_count(call, EDGES);
    CHECK_NCCL(ncclGroupStart());
    for (int side = 0; side < 2; side++) {
        CHECK_NCCL(ncclSend(stf_host_pointer(call, EDGES + side, double), width, ncclDouble,
                            to.rank[side], to.nccl, call->stream));
        CHECK_NCCL(ncclRecv(stf_host_pointer(call, HALOS + side, double), width, ncclDouble,
                            to.rank[side], to.nccl, call->stream));
    }
    CHECK_NCCL(ncclGroupEnd());
    return 0;
}
#endif

static void swap_rows(const stf_host_call *call, double *const edges[2], double *const halos[2]) {
    struct neighbours to = stf_host_value(call, NEIGHBOURS, struct neighbours);
    int width = (int)stf_host_count(call, EDGES);
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (int side = 0; side < 2; side++) {
        CHECK_MPI(MPI_Irecv(halos[side], width, MPI_DOUBLE, to.rank[side], 0, MPI_COMM_WORLD,
                            &requests[side]));
        CHECK_MPI(MPI_Isend(edges[side], width, MPI_DOUBLE, to.rank[side], 0, MPI_COMM_WORLD,
                            &requests[2 + side]));
    }
    CHECK_MPI(MPI_Waitall(4, requests, statuses));
}

static int exchange_by_mpi_on_host(const stf_host_call *call) {
    swap_rows(call, (double *[]){call->args[EDGES].ptr, call->args[EDGES + 1].ptr},
              (double *[]){call->args[HALOS].ptr, call->args[HALOS + 1].ptr});
    return 0;
}

/* The rows pass through host memory, so MPI need not know about CUDA. */
static int exchange_by_mpi(const stf_host_call *call) {
    size_t width = stf_host_count(call, EDGES), bytes = width * sizeof(double);
    double *rows = allocate(4, bytes);
    double *edges[2] = {rows, rows + width}, *halos[2] = {rows + 2 * width, rows + 3 * width};
    for (int side = 0; side < 2; side++)
        CHECK_CUDA(cudaMemcpyAsync(edges[side], call->args[EDGES + side].ptr, bytes,
                                   cudaMemcpyDeviceToHost, call->stream));
    CHECK_CUDA(cudaStreamSynchronize(call->stream));
    swap_rows(call, edges, halos);
    for (int side = 0; side < 2; side++)
        CHECK_CUDA(cudaMemcpyAsync(call->args[HALOS + side].ptr, halos[side], bytes,
                                   cudaMemcpyHostToDevice, call->stream));
    CHECK_CUDA(cudaStreamSynchronize(call->stream));
    free(rows);
    return 0;
}

void halo_record_exchange(stf_context *ctx, struct neighbours neighbours, stf_tiles rows,
                          bool capture) {
    /* Not a host task, which would run on a thread of CUDA's, where MPI must not call CUDA. */
    stf_stream_params task = {.function = exchange_by_mpi,
                              .capture = STF_CAPTURE_NEVER,
                              .host = exchange_by_mpi_on_host,
                              .site = STF_HERE("exchange")};
#ifdef HAVE_NCCL
    if (neighbours.nccl)
        task.function = exchange_by_nccl;
#endif
    if (neighbours.nccl && capture)
        task.capture = STF_CAPTURE_PURE;

    size_t last = rows.count[1] - 1;
    stf_arg args[] = {
        stf_value_bytes(&neighbours, sizeof neighbours), stf_in(stf_tile(ctx, rows, 0, 1, 0, 0)),
        stf_in(stf_tile(ctx, rows, 0, last - 1, 0, 0)), stf_out(stf_tile(ctx, rows, 0, 0, 0, 0)),
        stf_out(stf_tile(ctx, rows, 0, last, 0, 0))};
    CHECK_STF(stf_record_stream(ctx, &task, args, sizeof args / sizeof *args));
}

struct neighbours halo_connect(bool exclusive_gpu) {
    int rank, ranks;
    CHECK_MPI(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    CHECK_MPI(MPI_Comm_size(MPI_COMM_WORLD, &ranks));
    struct neighbours neighbours = {{rank - (rank > 0), rank + (rank < ranks - 1)}, NULL};

    int all_exclusive = exclusive_gpu;
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &all_exclusive, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD));
#ifdef HAVE_NCCL
    if (all_exclusive) {
        ncclUniqueId id = {0};
        if (rank == 0)
            CHECK_NCCL(ncclGetUniqueId(&id));
        CHECK_MPI(MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD));
        CHECK_NCCL(ncclCommInitRank(&neighbours.nccl, ranks, id, rank));
    }
#endif
    return neighbours;
}

void halo_disconnect(struct neighbours neighbours) {
#ifdef HAVE_NCCL
    if (neighbours.nccl)
        CHECK_NCCL(ncclCommDestroy(neighbours.nccl));
#else
    (void)neighbours;
#endif
}
