#include "check.h"

#include <stdio.h>
#include <stdlib.h>

static void print_failure(const char *what, const char *why) {
    int rank;
    if (MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS)
        rank = -1;
    fprintf(stderr, "rank %d: %s: %s\n", rank, what, why);
}

_Noreturn void fail(const char *what, const char *why) {
    print_failure(what, why);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    _Exit(EXIT_FAILURE);
}

void check_mpi(int result, const char *call) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    if (result != MPI_SUCCESS)
        fail(call, MPI_Error_string(result, text, &length) == MPI_SUCCESS ? text : "unknown error");
}

void check_cuda(cudaError_t result, const char *call) {
    if (result != cudaSuccess)
        fail(call, cudaGetErrorString(result));
}

void check_stf(stf_status result, const char *call) {
    if (result != STF_OK)
        fail(call, stf_status_text(result));
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        fail("calloc", "out of memory");
    return memory;
}

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    (void)status;
    print_failure("stf", message);
}

stf_context *create_context(void) {
    stf_context *ctx;
    CHECK_STF(stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}));
    return ctx;
}
