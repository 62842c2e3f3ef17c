// The systems that are linked into the executable.
#ifndef BENCH_CHOLESKY_SYSTEMS_HPP
#define BENCH_CHOLESKY_SYSTEMS_HPP

#include "system.hpp"

namespace bench::cholesky {

MakeSystem make_stf_system;
MakeSystem make_graph_system;
MakeSystem make_stream_system;
MakeSystem make_cusolver_system;

} // namespace bench::cholesky

#endif
