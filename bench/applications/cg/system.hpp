// A way to run conjugate gradient on the 5-point Laplacian, with zeros around the grid.
#ifndef BENCH_CG_SYSTEM_HPP
#define BENCH_CG_SYSTEM_HPP

#include <cstddef>
#include <memory>
#include <string>

namespace bench::cg {

// Every run's number of iterations is a multiple of this.
constexpr unsigned batch_iterations = 50;

constexpr unsigned warm_up_runs = 3;

// Device memory, which all systems use in turn. A run starts from x = 0 and r = p = b.
struct Vectors {
    unsigned side; // of the grid; even
    double *x;
    double *r;
    double *p;
};

inline size_t length(const Vectors &vectors) {
    return size_t{vectors.side} * vectors.side;
}

class System {
  public:
    System() = default;
    System(const System &) = delete;
    System &operator=(const System &) = delete;
    virtual ~System() = default;

    // The vectors are the system's only between these two, which are not timed.
    virtual void take_vectors() {}
    virtual void return_vectors() {}

    // Computes r . r, and then iterates.
    virtual void submit(unsigned iterations) = 0;
    virtual void wait() = 0;

    // For a system with counters: what they show to be wrong with the latest run, or "".
    virtual std::string check_counters() { return ""; }
};

// The vectors outlive the system. A baseline has several settings, numbered from 0, and the fastest
// is measured.
using MakeSystem = std::unique_ptr<System>(const Vectors &, unsigned setting);

// CUDASTF's settings: the iterations between two fences.
constexpr unsigned cudastf_epoch_iterations[] = {1, 5, 25};

} // namespace bench::cg

#endif
