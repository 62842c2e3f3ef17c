/* A correct CUDA program without stf, in which compute-sanitizer finds faults. It tells whether a
 * version of the tool still has the two defects that docs/limits.md describes.
 *
 *     plain-while          waits for each launch; faults if other processes use the GPU
 *     plain-while early    queues the release of its memory, and a kernel, before it waits
 */
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr unsigned ROUNDS = 30, ITERATIONS = 20, EMPTY_KERNELS = 32;

__global__ static void nothing() {}

__global__ static void step(cudaGraphConditionalHandle handle, unsigned *count) {
    cudaGraphSetConditional(handle, ++*count < ITERATIONS ? 1 : 0);
}

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        printf("failed with %s\n", cudaGetErrorName(error));
        exit(EXIT_FAILURE);
    }
}

static cudaGraphExec_t make_loop(cudaStream_t stream, unsigned *count) {
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0));
    cudaGraphNodeParams loop = {};
    loop.type = cudaGraphNodeTypeConditional;
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                           cudaGraphCondAssignDefault));
    cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
    check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
    check(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif

    cudaGraph_t body = loop.conditional.phGraph_out[0];
    check(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                        cudaStreamCaptureModeGlobal));
    for (unsigned i = 0; i < EMPTY_KERNELS; i++)
        nothing<<<1, 32, 0, stream>>>();
    step<<<1, 1, 0, stream>>>(loop.conditional.handle, count);
    check(cudaGetLastError());
    check(cudaStreamEndCapture(stream, &body));

    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph, 0));
    check(cudaGraphDestroy(graph));
    return executable;
}

int main(int argc, char **argv) {
    const bool early = argc == 2 && strcmp(argv[1], "early") == 0;
    if (argc != (early ? 2 : 1)) {
        puts("usage: plain-while [early]");
        return 2;
    }
    cudaStream_t stream = nullptr;
    unsigned *result = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMallocHost(&result, sizeof *result));
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned *count = nullptr;
        check(cudaMallocAsync(&count, sizeof *count, stream));
        check(cudaMemsetAsync(count, 0, sizeof *count, stream));
        cudaGraphExec_t loop = make_loop(stream, count);
        *result = 0;
        check(cudaGraphLaunch(loop, stream));
        check(cudaMemcpyAsync(result, count, sizeof *count, cudaMemcpyDeviceToHost, stream));
        if (!early)
            check(cudaStreamSynchronize(stream));
        check(cudaFreeAsync(count, stream));
        nothing<<<1, 32, 0, stream>>>();
        check(cudaGetLastError());
        check(cudaStreamSynchronize(stream));
        check(cudaGraphExecDestroy(loop));
        if (*result != ITERATIONS) {
            printf("wrong: %u iterations\n", *result);
            return EXIT_FAILURE;
        }
    }
    check(cudaFreeHost(result));
    check(cudaStreamDestroy(stream));
    puts("right");
    return EXIT_SUCCESS;
}
