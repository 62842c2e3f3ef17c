// The baselines' kernel launches, and the two ways to run a sequence of them.
#ifndef BENCH_LOOPS_LAUNCHES_HPP
#define BENCH_LOOPS_LAUNCHES_HPP

#include "compile.hpp"

#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

namespace bench::loops {

// A kernel's argument, which must be given with the very type of its parameter.
struct Argument {
    template <class T> Argument(T value) {
        static_assert(sizeof value <= sizeof bits);
        std::memcpy(&bits, &value, sizeof value);
    }

    std::uint64_t bits = 0;
};

using Nodes = std::vector<cudaGraphNode_t>;

struct Launch {
    std::string kernel;
    dim3 grid;
    dim3 block;
    std::vector<Argument> arguments;

    // In place of a kernel, and only in a chain: adds some other node after its parents.
    std::function<cudaGraphNode_t(const Module &, cudaGraph_t, const Nodes &)> add_node = nullptr;
};

// What a library call queues on a stream.
Launch captured(const std::function<void(cudaStream_t)> &call);

struct While {
    cudaGraphNode_t node;
    cudaGraph_t body; // the node owns it
    cudaGraphConditionalHandle condition;
};

// Adds a while node with an empty body. It runs at least once.
While add_while(cudaGraph_t graph, const Nodes &parents);

// Such a node in a chain. Its launches must set the condition.
Launch while_node(const std::function<std::vector<Launch>(cudaGraphConditionalHandle)> &body);

// The blocks of 256 threads that a baseline with two or three indices chooses from.
constexpr dim3 block_shapes[] = {{256, 1}, {64, 4}, {32, 8}};

// Enough blocks for one thread at each point.
inline dim3 grid_over(dim3 block, unsigned nx, unsigned ny = 1, unsigned nz = 1) {
    return {(nx + block.x - 1) / block.x, (ny + block.y - 1) / block.y,
            (nz + block.z - 1) / block.z};
}

// Queues the kernels in order.
void launch_all(const Module &module, const std::vector<Launch> &launches, cudaStream_t stream);

// A hand-built graph in which each kernel follows the one before, with a stream of its own.
class Chain {
  public:
    Chain(const Module &module, const std::vector<Launch> &launches);
    Chain(const Chain &) = delete;
    Chain &operator=(const Chain &) = delete;
    ~Chain();

    void launch();
    void wait();
    cudaStream_t own_stream() const { return stream; }

  private:
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
};

} // namespace bench::loops

#endif
