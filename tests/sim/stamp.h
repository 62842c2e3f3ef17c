#ifndef STF_TESTS_SIM_STAMP_H
#define STF_TESTS_SIM_STAMP_H

#include "stub.h"

extern const struct sim_stub sim_stamp_stub;

#endif
