// A way to make calls of level-1 BLAS.
#ifndef BENCH_BLAS_SYSTEM_HPP
#define BENCH_BLAS_SYSTEM_HPP

#include <cstddef>
#include <memory>
#include <string>

namespace bench::blas {

enum class Routine {
    axpy, // y += a x
    dot   // *sum = x . y
};

// Device memory, which all systems use in turn.
struct Operands {
    size_t length;
    double a;
    const double *x;
    double *y;
    double *sum;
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

    virtual void call(Routine routine) = 0;
    virtual void wait() = 0;

    // For a system with a cache: what was wrong with its use in the latest run, or "".
    virtual std::string check_cache() { return ""; }
};

// The operands outlive the system.
using MakeSystem = std::unique_ptr<System>(const Operands &);

MakeSystem make_stf_system;
MakeSystem make_cublas_system;

} // namespace bench::blas

#endif
