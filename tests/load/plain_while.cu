/* A correct CUDA program without stf. Under compute-sanitizer, its while node faults if other
 * processes use the GPU. Run several at once to see whether a version of the tool still does that.
 */
#include <cstdio>
#include <cstdlib>

constexpr unsigned ROUNDS = 30, ITERATIONS = 20, EMPTY_KERNELS = 32;

__global__ static void nothing() {}

__global__ static void step(cudaGraphConditionalHandle handle, unsigned *count) {
    cudaGraphSetConditional(handle, ++*count % ITERATIONS != 0 ? 1 : 0);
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

int main() {
    cudaStream_t stream = nullptr;
    unsigned *count = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMallocAsync(&count, sizeof *count, stream));
    check(cudaMemsetAsync(count, 0, sizeof *count, stream));

    cudaGraphExec_t loops[ROUNDS] = {};
    for (cudaGraphExec_t &loop : loops)
        loop = make_loop(stream, count);
    for (cudaGraphExec_t loop : loops) {
        check(cudaGraphLaunch(loop, stream));
        check(cudaStreamSynchronize(stream));
    }

    unsigned result = 0;
    check(cudaMemcpyAsync(&result, count, sizeof result, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    puts(result == ROUNDS * ITERATIONS ? "right" : "wrong");
    return result == ROUNDS * ITERATIONS ? EXIT_SUCCESS : EXIT_FAILURE;
}
