// The task graphs. Each reads what its previous epoch wrote, so an error in any epoch reaches the
// final result.
#ifndef BENCH_LAUNCH_WORKLOADS_HPP
#define BENCH_LAUNCH_WORKLOADS_HPP

#include "program.hpp"

namespace bench::launch {

Program lanes(unsigned width, unsigned tasks);
Program stencil(unsigned width, unsigned tasks);
Program butterflies(unsigned stages, unsigned tasks); // 2^stages wide
Program random_rows(unsigned width, unsigned tasks);
Program tree(unsigned tasks);
Program uneven(unsigned tasks);
Program temporaries(unsigned tasks);
Program mixed(unsigned repeats);

// Fills in program.primer.
void add_primer(Program &program);

} // namespace bench::launch

#endif
