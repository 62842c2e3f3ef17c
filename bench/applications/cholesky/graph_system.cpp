// The baseline of a graph that is captured once by hand, and replayed.
//
// Each tile has a stream for the tasks that write it, and a task waits for the streams of its
// inputs. That gives exactly the DAG's edges, none of which is redundant, in one flat graph.
#include "../device_array.hpp"
#include "libraries.hpp"
#include "systems.hpp"

namespace bench::cholesky {
namespace {

class GraphSystem final : public System {
  public:
    explicit GraphSystem(const Matrix &matrix)
        : libraries(tile_order(matrix), matrix.order),
          workspaces(tile_count * libraries.workspace_bytes()) {
        for (cudaStream_t &stream : streams)
            CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));

        cudaGraph_t graph = capture(matrix);
        CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
        CHECK_CUDA(cudaGraphDestroy(graph));
    }

    ~GraphSystem() override {
        CHECK_CUDA(cudaGraphExecDestroy(executable));
        CHECK_CUDA(cudaEventDestroy(event));
        for (cudaStream_t stream : streams)
            CHECK_CUDA(cudaStreamDestroy(stream));
    }

    void submit() override { CHECK_CUDA(cudaGraphLaunch(executable, streams[0])); }
    void wait() override { CHECK_CUDA(cudaStreamSynchronize(streams[0])); }

  private:
    void order(size_t earlier, size_t later) {
        CHECK_CUDA(cudaEventRecord(event, streams[earlier]));
        CHECK_CUDA(cudaStreamWaitEvent(streams[later], event, 0));
    }

    cudaGraph_t capture(const Matrix &matrix) {
        CHECK_CUDA(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeThreadLocal));
        for (const Task &task : make_tasks()) {
            const size_t tile = index_of(task.output);
            for (size_t i = 0; i < input_count(task.kind); i++)
                order(index_of(task.inputs[i]), tile);
            libraries.bind(task.kind, streams[tile],
                           workspaces.get() + tile * libraries.workspace_bytes());
            libraries.call(task.kind, operands_of(matrix, task));
        }
        for (size_t tile = 1; tile < tile_count; tile++)
            order(tile, 0);

        cudaGraph_t graph = nullptr;
        CHECK_CUDA(cudaStreamEndCapture(streams[0], &graph));
        return graph;
    }

    Libraries libraries;
    applications::DeviceArray<char> workspaces;
    std::array<cudaStream_t, tile_count> streams{};
    cudaEvent_t event = nullptr;
    cudaGraphExec_t executable = nullptr;
};

} // namespace

std::unique_ptr<System> make_graph_system(const Matrix &matrix) {
    return std::make_unique<GraphSystem>(matrix);
}

} // namespace bench::cholesky
