// The systems that are linked into the executable.
#ifndef BENCH_LAUNCH_SYSTEMS_HPP
#define BENCH_LAUNCH_SYSTEMS_HPP

#include "system.hpp"

namespace bench::launch {

MakeSystem make_stf_system;
MakeSystem make_stf_stream_system;
MakeSystem make_stf_automatic_system;
MakeSystem make_stf_polled_system;
MakeSystem make_stream_system;
MakeSystem make_graph_system;

} // namespace bench::launch

#endif
