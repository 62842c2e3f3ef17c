// The baseline of one cooperative kernel for the whole run.
#include "systems.hpp"

namespace bench::cg {
namespace {

class ResidentSystem final : public ByHand {
  public:
    ResidentSystem(const Vectors &vectors, Shape shape) : ByHand(vectors, shape, resident) {}

    void submit(unsigned iterations) override {
        void *arguments[] = {&state, &iterations};
        CHECK_CUDA(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(resident), blocks, threads,
                                               arguments, 0, stream));
    }
};

} // namespace

std::unique_ptr<System> make_resident_system(const Vectors &vectors, unsigned setting) {
    return std::make_unique<ResidentSystem>(vectors, shapes[setting]);
}

} // namespace bench::cg
