// A way to compute y from x by the chain of steps.
#ifndef BENCH_ELEMENTWISE_SYSTEM_HPP
#define BENCH_ELEMENTWISE_SYSTEM_HPP

#include <cstddef>
#include <memory>
#include <string>

namespace bench::elementwise {

constexpr unsigned calls_a_run = 8;
constexpr unsigned warm_up_runs = 3;

// Device memory, which all systems use in turn.
struct Operands {
    size_t length; // a multiple of 4
    const float *x;
    float *y;
};

class System {
  public:
    System() = default;
    System(const System &) = delete;
    System &operator=(const System &) = delete;
    virtual ~System() = default;

    // The operands are the system's only between these two, which are not timed.
    virtual void take_operands() {}
    virtual void return_operands() {}

    virtual void call() = 0;
    virtual void wait() = 0;

    // For a system with counters: what they show to be wrong with the latest run, or "".
    virtual std::string check_counters() { return ""; }
};

// The operands outlive the system. A baseline has several settings, numbered from 0, and the
// fastest is measured.
using MakeSystem = std::unique_ptr<System>(const Operands &, unsigned setting);

MakeSystem make_stf_system;   // has no settings
MakeSystem make_graph_system; // each shape of kernels.hpp
MakeSystem make_fused_system; // likewise

} // namespace bench::elementwise

#endif
