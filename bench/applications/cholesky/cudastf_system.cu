// NVIDIA's CUDASTF, on its stream back end. This takes minutes to compile, so it includes little
// else.
#include "../device_array.hpp"
#include "libraries.hpp"

#include <cuda/experimental/stf.cuh>

namespace bench::cholesky {
namespace {

namespace cudastf = cuda::experimental::stf;

// Workspaces and potrf's info go with the tile that a task writes, so CUDASTF need not track them.
class CudastfSystem final : public System {
  public:
    explicit CudastfSystem(const Matrix &matrix)
        : matrix(matrix), libraries(tile_order(matrix), matrix.order),
          workspaces(tile_count * libraries.workspace_bytes()), tiles(tile_count) {
        const size_t n = tile_order(matrix);
        for (size_t row = 0; row < tiles_a_side; row++) {
            for (size_t column = 0; column <= row; column++)
                tiles[index_of({row, column})] =
                    context.logical_data(cudastf::make_slice(address_of(matrix, {row, column}),
                                                             std::tuple{n, n}, matrix.order),
                                         cudastf::data_place::current_device());
        }
    }

    ~CudastfSystem() override { context.finalize(); }

    void submit() override {
        for (const Task &task : tasks) {
            const auto output = tiles[index_of(task.output)].rw();
            const auto input = [&](size_t i) { return tiles[index_of(task.inputs[i])].read(); };
            if (input_count(task.kind) == 0)
                record(task, output);
            else if (input_count(task.kind) == 1)
                record(task, output, input(0));
            else
                record(task, output, input(0), input(1));
        }
    }

    void wait() override { CHECK_CUDA(cudaStreamSynchronize(context.fence())); }

  private:
    template <class... Accesses> void record(const Task &task, Accesses... accesses) {
        context.task(std::move(accesses)...)
                ->*[&](cudaStream_t stream, auto output, auto... inputs) {
                        libraries.bind(task.kind, stream,
                                       workspaces.get() +
                                           index_of(task.output) * libraries.workspace_bytes());
                        libraries.call(task.kind, {output.data_handle(),
                                                   {inputs.data_handle()...},
                                                   matrix.info + task.output.row});
                    };
    }

    const Matrix &matrix;
    const std::vector<Task> tasks = make_tasks();
    Libraries libraries;
    applications::DeviceArray<char> workspaces;
    cudastf::stream_ctx context;
    std::vector<cudastf::logical_data<cudastf::slice<double, 2>>> tiles;
};

} // namespace

// The executable finds this by name.
extern "C" {
MakeSystem *cholesky_cudastf_stream = [](const Matrix &matrix) -> std::unique_ptr<System> {
    return std::make_unique<CudastfSystem>(matrix);
};
}

} // namespace bench::cholesky
