// The right answer: the tasks run one at a time on the host.
#ifndef BENCH_LAUNCH_REFERENCE_HPP
#define BENCH_LAUNCH_REFERENCE_HPP

#include "program.hpp"

namespace bench::launch {

// The words of every buffer of every set, in the order of a table of buffers.
using Contents = std::vector<Word>;

Contents initial_contents(const Program &program);
void run_on_host(const Program &program, unsigned epoch, Contents &contents);

// Ignores the primer's buffers and the temporaries.
bool same_result(const Program &program, const Contents &a, const Contents &b);

} // namespace bench::launch

#endif
