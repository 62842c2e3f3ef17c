// Timing systems on one application, and checking every run.
#ifndef BENCH_APPLICATIONS_MEASURE_HPP
#define BENCH_APPLICATIONS_MEASURE_HPP

#include "trial.hpp"

namespace bench::applications {

struct Schedule {
    unsigned warm_up_runs = 3;
    unsigned rounds = 7;

    // A system's turn in a round lasts at least this many runs, and this long.
    unsigned turn_runs = 2;
    double turn_us = 40'000;
};

// The figures are per unit, such as an iteration, of which one run has `units`.
std::vector<Result> measure(const Names &systems, const MakeTrial &make, double units,
                            const Announce &announce, const Schedule &schedule = {});

// Tries a system's settings, which are numbered from 0, for a few runs each.
using MakeTrialWith = std::function<std::unique_ptr<Trial>(unsigned setting)>;
unsigned fastest_setting(unsigned settings, const MakeTrialWith &make);

} // namespace bench::applications

#endif
