// Timing one body in stf and as a plain kernel, and comparing their results.
#ifndef BENCH_BODIES_MEASURE_HPP
#define BENCH_BODIES_MEASURE_HPP

#include "../../case.hpp"
#include "../compile.hpp"
#include "body.hpp"

namespace bench::bodies {

struct Measurement {
    double stf_us = 0;
    double graph_us = 0;
    std::string shape;   // the baseline's fastest
    std::string problem; // or ""
};

// The device memory that `measure` needs.
size_t memory_bytes(const Body &body);

Measurement measure(const Body &body, const loops::Module &baseline, char *memory,
                    const Announce &announce);

} // namespace bench::bodies

#endif
