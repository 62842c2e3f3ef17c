/* on-gpu PROGRAM [ARG...]: runs a program on the graph back end, or skips it if there is no GPU.
 * It asks CUDA and not stf, so that a fault in stf cannot turn a failure into a skip. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77 };

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: on-gpu PROGRAM [ARG...]\n", stderr);
        return EXIT_FAILURE;
    }

    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess || count == 0) {
        printf("skipped: no GPU (%s)\n", cudaGetErrorName(error));
        return EXIT_SKIPPED;
    }

    if (setenv("STF_BACKEND", "graph", 1) == 0)
        execv(argv[1], argv + 1);
    perror(argv[1]);
    return EXIT_FAILURE;
}
