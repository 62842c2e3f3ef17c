// The right-hand side b, and the check of a system's x.
#ifndef BENCH_CG_PROBLEM_HPP
#define BENCH_CG_PROBLEM_HPP

#include "../device_array.hpp"
#include "system.hpp"

namespace bench::cg {

class Problem {
  public:
    // Makes the expected x, with the seven hand-written kernels, and checks that on the host.
    Problem(unsigned side, unsigned iterations);

    const Vectors &vectors() const { return addresses; }

    // Those that the expected x took.
    unsigned iterations() const { return iteration_count; }

    // Puts the vectors back to the start of a run, and waits.
    void restore();

    // What is wrong with x, or "".
    std::string check() const;

  private:
    applications::DeviceArray<double> x, r, p, expected;
    Vectors addresses;
    unsigned iteration_count;
};

} // namespace bench::cg

#endif
