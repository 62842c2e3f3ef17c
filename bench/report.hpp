// The table on standard output and the JSON lines. Both are flushed after every case.
#ifndef BENCH_REPORT_HPP
#define BENCH_REPORT_HPP

#include "case.hpp"

#include <cstdio>

namespace bench {

void print_heading(const std::string &gpu);
void print_results(const Case &each, const std::vector<Result> &results);

// Writes one object per figure, and leaves out results that have a problem.
void write_json(std::FILE *file, const std::string &gpu, const Case &each,
                const std::vector<Result> &results);

} // namespace bench

#endif
