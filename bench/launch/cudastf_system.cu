// NVIDIA's CUDASTF, on its stream and graph back ends. This takes minutes to compile, so it
// includes little else.
#include "../check.hpp"
#include "kernels.hpp"
#include "system.hpp"

#include <cuda/experimental/stf.cuh>

namespace bench::launch {
namespace {

namespace cudastf = cuda::experimental::stf;

// Takes the back end's own context type, which spares the generic context's dispatch.
template <class Context> class CudastfSystem final : public System {
  public:
    CudastfSystem(const Program &program, const Addresses &addresses)
        : program(program), data(addresses.size()) {
        for (size_t i = 0; i < data.size(); i++) {
            if (i % set_size(program) < program.buffer_count)
                data[i] = wrap(addresses[i]);
        }
        run(program.primer, 0);
        wait();
    }

    ~CudastfSystem() override { context.finalize(); }

    void submit(unsigned epoch) override { run(program.tasks, epoch); }

    void wait() override {
        CHECK_CUDA(cudaStreamSynchronize(uses_graphs ? graph_stream : context.fence()));
    }

  private:
    using Data = cudastf::logical_data<cudastf::slice<Word>>;
    static constexpr bool uses_graphs = std::is_same_v<Context, cudastf::graph_ctx>;

    Data wrap(const Address &address) {
        if (address.pinned != nullptr)
            return context.logical_data(cudastf::make_slice(address.pinned, program.words));
        return context.logical_data(cudastf::make_slice(address.device, program.words),
                                    cudastf::data_place::current_device());
    }

    void run(const std::vector<Task> &tasks, unsigned epoch) {
        Data *const set = &data[set_start(program, epoch)];
        for (size_t index = 0; index < tasks.size(); index++) {
            const Task &task = tasks[index];
            if (task.creates_output)
                set[task.output] =
                    context.logical_data(cudastf::shape_of<cudastf::slice<Word>>(temporary_words));
            record(task, index, epoch, set);
            if (task.ends_input)
                set[task.inputs[0]] = Data();
        }
        // A fence is what launches a graph. On streams it would only add a barrier.
        if (uses_graphs)
            graph_stream = context.fence();
    }

    void record(const Task &task, size_t index, unsigned epoch, Data *set) {
        const Word value = kernel_value(program, index, epoch);
        Data &output = set[task.output];
        const auto input = [&](size_t i) { return set[task.inputs[i]].read(); };
        switch (task.kind) {
        case Kind::update:
            return kernel(update, value, output.rw());
        case Kind::update_slowly:
            return kernel(update_slowly, value, output.rw());
        case Kind::mix1:
            return kernel(mix1, value, output.write(), input(0));
        case Kind::mix2:
            return kernel(mix2, value, output.write(), input(0), input(1));
        case Kind::mix3:
            return kernel(mix3, value, output.write(), input(0), input(1), input(2));
        case Kind::mix_page:
            return kernel(mix_page, value, output.write(), input(0));
        case Kind::host:
            return context.host_launch(output.write(), input(0))->*[index](auto to, auto from) {
                mix_page_on_host(host_value(index), to.data_handle(), from.data_handle());
            };
        }
    }

    template <class Function, class... Accesses>
    void kernel(Function *function, Word value, Accesses... accesses) {
        context.cuda_kernel(std::move(accesses)...)->*[&](auto... slices) {
            return cudastf::cuda_kernel_desc(function, 1, block_threads, 0, value,
                                             slices.data_handle()...);
        };
    }

    const Program &program;
    Context context;
    std::vector<Data> data;
    cudaStream_t graph_stream = nullptr;
};

} // namespace

// The executable finds these by name.
extern "C" {
MakeSystem *launch_cudastf_stream = [](const Program &program,
                                       const Addresses &addresses) -> std::unique_ptr<System> {
    return std::make_unique<CudastfSystem<cudastf::stream_ctx>>(program, addresses);
};
MakeSystem *launch_cudastf_graph = [](const Program &program,
                                      const Addresses &addresses) -> std::unique_ptr<System> {
    return std::make_unique<CudastfSystem<cudastf::graph_ctx>>(program, addresses);
};
}

} // namespace bench::launch
