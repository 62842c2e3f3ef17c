// What the hand-written systems share: a stream, memory, and a launch shape.
#ifndef BENCH_CG_BY_HAND_HPP
#define BENCH_CG_BY_HAND_HPP

#include "../device_array.hpp"
#include "kernels.hpp"
#include "system.hpp"

namespace bench::cg {

struct Shape {
    unsigned threads;
    unsigned blocks_a_multiprocessor; // at most
};

constexpr Shape shapes[] = {{256, 2}, {256, 4}, {256, 8},  {512, 1},
                            {512, 2}, {512, 4}, {1024, 1}, {1024, 2}};
constexpr unsigned shape_count = std::size(shapes);

class ByHand : public System {
  public:
    ~ByHand() override;

    void wait() override;

  protected:
    // The grid has no more blocks than the device can hold of `largest`.
    ByHand(const Vectors &vectors, Shape shape, Step *largest);

    unsigned threads;
    unsigned blocks;
    State state = {};
    cudaStream_t stream = nullptr;

  private:
    applications::DeviceArray<double2> ap;
    applications::DeviceArray<double> sums;
    applications::DeviceArray<unsigned> arrivals;
};

} // namespace bench::cg

#endif
