#include "launches.hpp"

#include "../check.hpp"

namespace bench::loops {
namespace {

// CUDA only reads the arguments, though it takes pointers to non-const.
std::vector<void *> pointers_to_arguments(const Launch &launch) {
    std::vector<void *> pointers;
    pointers.reserve(launch.arguments.size());
    for (const Argument &argument : launch.arguments)
        pointers.push_back(const_cast<std::uint64_t *>(&argument.bits));
    return pointers;
}

cudaGraphNode_t add_kernel(const Module &module, cudaGraph_t graph, const Nodes &parents,
                           const Launch &launch) {
    std::vector<void *> arguments = pointers_to_arguments(launch);
    cudaKernelNodeParams params = {};
    params.func = module.kernel(launch.kernel);
    params.gridDim = launch.grid;
    params.blockDim = launch.block;
    params.kernelParams = arguments.data();
    cudaGraphNode_t node = nullptr;
    CHECK_CUDA(cudaGraphAddKernelNode(&node, graph, parents.data(), parents.size(), &params));
    return node;
}

void add_chain(const Module &module, cudaGraph_t graph, const std::vector<Launch> &launches) {
    Nodes last; // none or one
    for (const Launch &launch : launches) {
        last = {launch.add_node ? launch.add_node(module, graph, last)
                                : add_kernel(module, graph, last, launch)};
    }
}

} // namespace

Launch captured(const std::function<void(cudaStream_t)> &call) {
    Launch launch;
    launch.add_node = [=](const Module & /*module*/, cudaGraph_t graph, const Nodes &parents) {
        cudaGraph_t child = nullptr;
        cudaGraphNode_t node = nullptr;
        CHECK_CUDA(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
        call(cudaStreamPerThread);
        CHECK_CUDA(cudaStreamEndCapture(cudaStreamPerThread, &child));
        CHECK_CUDA(cudaGraphAddChildGraphNode(&node, graph, parents.data(), parents.size(), child));
        CHECK_CUDA(cudaGraphDestroy(child));
        return node;
    };
    return launch;
}

While add_while(cudaGraph_t graph, const Nodes &parents) {
    cudaGraphNodeParams params = {};
    params.type = cudaGraphNodeTypeConditional;
    params.conditional.type = cudaGraphCondTypeWhile;
    params.conditional.size = 1;
    CHECK_CUDA(cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 1,
                                                cudaGraphCondAssignDefault));
    cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
    CHECK_CUDA(cudaGraphAddNode(&node, graph, parents.data(), nullptr, parents.size(), &params));
#else
    CHECK_CUDA(cudaGraphAddNode(&node, graph, parents.data(), parents.size(), &params));
#endif
    return {node, params.conditional.phGraph_out[0], params.conditional.handle};
}

Launch while_node(const std::function<std::vector<Launch>(cudaGraphConditionalHandle)> &body) {
    Launch launch;
    launch.add_node = [=](const Module &module, cudaGraph_t graph, const Nodes &parents) {
        const While loop = add_while(graph, parents);
        add_chain(module, loop.body, body(loop.condition));
        return loop.node;
    };
    return launch;
}

void launch_all(const Module &module, const std::vector<Launch> &launches, cudaStream_t stream) {
    for (const Launch &launch : launches) {
        CHECK_CUDA(cudaLaunchKernel(module.kernel(launch.kernel), launch.grid, launch.block,
                                    pointers_to_arguments(launch).data(), 0, stream));
    }
}

Chain::Chain(const Module &module, const std::vector<Launch> &launches) {
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK_CUDA(cudaGraphCreate(&graph, 0));
    add_chain(module, graph, launches);
    CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
}

Chain::~Chain() {
    CHECK_CUDA(cudaGraphExecDestroy(executable));
    CHECK_CUDA(cudaGraphDestroy(graph));
    CHECK_CUDA(cudaStreamDestroy(stream));
}

void Chain::launch() {
    CHECK_CUDA(cudaGraphLaunch(executable, stream));
}

void Chain::wait() {
    CHECK_CUDA(cudaStreamSynchronize(stream));
}

} // namespace bench::loops
