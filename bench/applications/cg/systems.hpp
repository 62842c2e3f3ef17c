// The systems that are linked into the executable.
#ifndef BENCH_CG_SYSTEMS_HPP
#define BENCH_CG_SYSTEMS_HPP

#include "by_hand.hpp"

namespace bench::cg {

MakeSystem make_stf_system;      // has no settings
MakeSystem make_graph_system;    // each shape as a chain, and then each as a DAG
MakeSystem make_fused_system;    // each shape
MakeSystem make_resident_system; // each shape

} // namespace bench::cg

#endif
