// The CUDASTF baselines live in a module beside the executable. They link with the driver's
// library, and an executable that did so could not even start where there is no driver.
#ifndef BENCH_CUDASTF_MODULE_HPP
#define BENCH_CUDASTF_MODULE_HPP

namespace bench {

constexpr bool have_cudastf = BENCH_HAVE_CUDASTF;

// The address of one of the module's symbols. The module is loaded on first use and stays.
void *cudastf_symbol(const char *name);

} // namespace bench

#endif
