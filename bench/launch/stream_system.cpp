// The baseline of plain launches, in program order on one stream.
#include "../check.hpp"
#include "calls.hpp"
#include "systems.hpp"

namespace bench::launch {
namespace {

class StreamSystem final : public System {
  public:
    StreamSystem(const Program &program, const Addresses &addresses) : program(program) {
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        for (unsigned set = 0; set < program.sets; set++)
            sets.push_back(make_calls(program, program.tasks, &addresses[set_start(program, set)]));

        std::vector<Call> primer = make_calls(program, program.primer, addresses.data());
        run(primer, 0);
        wait();
    }

    ~StreamSystem() override { CHECK_CUDA(cudaStreamDestroy(stream)); }

    void submit(unsigned epoch) override { run(sets[epoch % program.sets], epoch); }
    void wait() override { CHECK_CUDA(cudaStreamSynchronize(stream)); }

  private:
    void run(std::vector<Call> &calls, unsigned epoch) {
        for (size_t index = 0; index < calls.size(); index++) {
            Call &call = calls[index];
            if (call.kernel != nullptr) {
                call.value = kernel_value(program, index, epoch);
                CHECK_CUDA(cudaLaunchKernel(call.kernel, 1, block_threads,
                                            kernel_arguments(call).data(), 0, stream));
            } else {
                CHECK_CUDA(cudaLaunchHostFunc(stream, run_host_call, &call));
            }
            const Copy &copy = call.copy;
            if (copy.bytes != 0)
                CHECK_CUDA(
                    cudaMemcpyAsync(copy.target, copy.source, copy.bytes, copy.direction, stream));
        }
    }

    const Program &program;
    cudaStream_t stream = nullptr;
    std::vector<std::vector<Call>> sets;
};

} // namespace

std::unique_ptr<System> make_stream_system(const Program &program, const Addresses &addresses) {
    return std::make_unique<StreamSystem>(program, addresses);
}

} // namespace bench::launch
