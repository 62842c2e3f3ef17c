// Timing systems on one program, and checking what they computed while they were timed.
#ifndef BENCH_LAUNCH_MEASURE_HPP
#define BENCH_LAUNCH_MEASURE_HPP

#include "../case.hpp"
#include "system.hpp"

namespace bench::launch {

struct Entrant {
    std::string name;
    MakeSystem *make;
};

// Epochs of a shape that each system has seen before.
std::vector<Result> measure_warm(const Program &program, const std::vector<Entrant> &entrants,
                                 const Announce &announce);

// The first epoch of a system that has run nothing but the primer.
std::vector<Result> measure_cold(const Program &program, const std::vector<Entrant> &entrants,
                                 const Announce &announce);

} // namespace bench::launch

#endif
