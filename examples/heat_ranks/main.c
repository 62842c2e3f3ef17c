/* The plate of heat.c, with its rows split among MPI ranks: mpirun -n 2 heat-ranks
 * Rank 0 gathers the result, and checks that it gets the same bits by solving the plate alone. */
#include "../heat.h"
#include "check.h"
#include "gpu.h"
#include "strip.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void solve(int rank, struct strip strip, double *result) {
    MPI_Comm node;
    CHECK_MPI(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    gpu_choose(node);
    stf_context *ctx = create_context();
    struct neighbours neighbours = halo_connect(gpu_is_exclusive(node, ctx), N + 2);
    CHECK_MPI(MPI_Comm_free(&node));
    printf("rank %d: rows %d to %d, halos through %s, %s\n", rank, strip.first,
           strip.first + strip.rows - 1, neighbours.nccl ? "NCCL" : "MPI",
           stf_context_description(ctx));

    strip_solve(ctx, strip, neighbours, result);
    CHECK_STF(stf_context_destroy(ctx));
    halo_disconnect(neighbours);
}

/* Only rank 0 needs a plate. */
static void gather(int ranks, struct strip strip, const double *result, double *plate) {
    int *counts = allocate(ranks, sizeof *counts), *starts = allocate(ranks, sizeof *starts);
    for (int rank = 0; rank < ranks; rank++) {
        counts[rank] = N * strip_of(rank, ranks).rows;
        starts[rank] = N * strip_of(rank, ranks).first;
    }
    CHECK_MPI(MPI_Gatherv(result, N * strip.rows, MPI_DOUBLE, plate, counts, starts, MPI_DOUBLE, 0,
                          MPI_COMM_WORLD));
    free(starts);
    free(counts);
}

static bool equals_one_rank(const void *plate) {
    void *alone = allocate(N * N, sizeof(double));
    stf_context *ctx = create_context();
    strip_read(ctx, record_heating(ctx), alone);
    CHECK_STF(stf_context_destroy(ctx));
    bool equal = memcmp(plate, alone, sizeof(double) * N * N) == 0;
    free(alone);
    return equal;
}

static bool solve_and_check(int rank, int ranks) {
    struct strip strip = strip_of(rank, ranks);
    double *result = allocate(strip.rows, N * sizeof *result);
    double *plate = rank == 0 ? allocate(N * N, sizeof *plate) : NULL;
    solve(rank, strip, result);
    gather(ranks, strip, result, plate);

    bool ok = true;
    if (rank == 0) {
        ok = equals_one_rank(plate);
        printf("the gathered plate %s one rank's\n", ok ? "has the same bits as" : "DIFFERS from");
    }
    free(plate);
    free(result);
    return ok;
}

int main(int argc, char **argv) {
    /* CUDA and OpenMP start threads, but only this one calls MPI. */
    int level, rank, ranks;
    if (MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level) != MPI_SUCCESS) {
        fputs("MPI did not start\n", stderr);
        return EXIT_FAILURE;
    }
    CHECK_MPI(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    if (level < MPI_THREAD_FUNNELED)
        fail("MPI_Init_thread", "this MPI does not allow threads");
    CHECK_MPI(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    CHECK_MPI(MPI_Comm_size(MPI_COMM_WORLD, &ranks));

    if (ranks > N && rank == 0)
        fprintf(stderr, "%d ranks are too many: each needs one of the plate's %d rows\n", ranks, N);
    bool ok = ranks <= N && solve_and_check(rank, ranks);
    return MPI_Finalize() == MPI_SUCCESS && ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
