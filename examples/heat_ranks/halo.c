/* Both sides are exchanged in one task. Two tasks would be independent, so ranks could run them in
 * different orders, and each wait for a message that the other has yet to send. */
#include "halo.h"

#include "check.h"

#include <stdlib.h>
#include <string.h>

/* A task's arguments: a value, then two rows to send and two to receive, one for each side. */
enum { NEIGHBOURS = 0, EDGES = 1, HALOS = 3 };

/* The rows pass through host memory, so MPI need not know about CUDA. */
struct messages {
    MPI_Request requests[4];
    double rows[]; /* in the order of the arguments */
};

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

static double *staged_row(const stf_host_call *call, int argument) {
    struct messages *messages = stf_host_value(call, NEIGHBOURS, struct neighbours).messages;
    return messages->rows + (size_t)(argument - EDGES) * stf_host_count(call, EDGES);
}

/* With no device, the task is running as its own host version. */
static void copy_row(const stf_host_call *call, void *target, const void *source) {
    size_t bytes = stf_host_count(call, EDGES) * sizeof(double);
    if (call->device < 0) {
        memcpy(target, source, bytes);
        return;
    }
    CHECK_CUDA(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, call->stream));
    CHECK_CUDA(cudaStreamSynchronize(call->stream));
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): one task posts, and another waits

static int start_by_mpi(const stf_host_call *call) {
    struct neighbours to = stf_host_value(call, NEIGHBOURS, struct neighbours);
    int width = (int)stf_host_count(call, EDGES);
    for (int side = 0; side < 2; side++) {
        copy_row(call, staged_row(call, EDGES + side), call->args[EDGES + side].ptr);
        CHECK_MPI(MPI_Irecv(staged_row(call, HALOS + side), width, MPI_DOUBLE, to.rank[side], 0,
                            MPI_COMM_WORLD, &to.messages->requests[side]));
        CHECK_MPI(MPI_Isend(staged_row(call, EDGES + side), width, MPI_DOUBLE, to.rank[side], 0,
                            MPI_COMM_WORLD, &to.messages->requests[2 + side]));
    }
    return 0;
}

/* The device is busy with the tasks before this one while it waits. */
static int finish_by_mpi(const stf_host_call *call) {
    struct neighbours to = stf_host_value(call, NEIGHBOURS, struct neighbours);
    MPI_Status statuses[4];
    CHECK_MPI(MPI_Waitall(4, to.messages->requests, statuses));
    for (int side = 0; side < 2; side++)
        copy_row(call, call->args[HALOS + side].ptr, staged_row(call, HALOS + side));
    return 0;
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

/* Every task writes the halos, so they run in the same order on all ranks. */
static void record(stf_context *ctx, stf_stream_params task, struct neighbours neighbours,
                   struct exchange rows) {
    stf_arg args[] = {stf_value_bytes(&neighbours, sizeof neighbours), stf_in(rows.edges[0]),
                      stf_in(rows.edges[1]), stf_inout(rows.halos[0]), stf_inout(rows.halos[1])};
    CHECK_STF(stf_record_stream(ctx, &task, args, sizeof args / sizeof *args));
}

/* Not a host task, which would run on a thread of CUDA's, where MPI must not call CUDA. */
static stf_stream_params mpi_task(stf_host_function function, stf_site site) {
    return (stf_stream_params){
        .function = function, .capture = STF_CAPTURE_NEVER, .host = function, .site = site};
}

void halo_record_start(stf_context *ctx, struct neighbours neighbours, struct exchange rows,
                       bool capture) {
    stf_stream_params task = mpi_task(start_by_mpi, STF_HERE("start exchange"));
#ifdef HAVE_NCCL
    if (neighbours.nccl)
        task.function = exchange_by_nccl;
#endif
    if (neighbours.nccl && capture)
        task.capture = STF_CAPTURE_PURE;
    record(ctx, task, neighbours, rows);
}

/* NCCL's work is on a stream, so whatever reads the halos waits for it anyway. */
void halo_record_finish(stf_context *ctx, struct neighbours neighbours, struct exchange rows) {
    if (!neighbours.nccl)
        record(ctx, mpi_task(finish_by_mpi, STF_HERE("finish exchange")), neighbours, rows);
}

struct neighbours halo_connect(bool exclusive_gpu, int width) {
    int rank, ranks;
    CHECK_MPI(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    CHECK_MPI(MPI_Comm_size(MPI_COMM_WORLD, &ranks));
    struct neighbours neighbours = {{rank - (rank > 0), rank + (rank < ranks - 1)}, NULL, NULL};
    neighbours.messages = allocate(1, sizeof(struct messages) + sizeof(double) * 4 * width);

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
#endif
    free(neighbours.messages);
}
