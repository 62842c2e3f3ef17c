// Runs cases in a child process. CUDASTF aborts on an error, and a device fault ruins a process's
// CUDA context, so only a new process can go on to the remaining rows.
#ifndef BENCH_SUPERVISE_HPP
#define BENCH_SUPERVISE_HPP

#include "case.hpp"

#include <cstdio>

namespace bench {

// Runs and reports every case; `json` may be null. When a system crashes or hangs, its case starts
// again without it. Returns whether everything ran and was right. The calling process must not
// have used CUDA, which does not survive a fork.
bool run_supervised(std::vector<Case> cases, std::FILE *json);

} // namespace bench

#endif
