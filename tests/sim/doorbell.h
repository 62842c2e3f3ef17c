#ifndef STF_TESTS_SIM_DOORBELL_H
#define STF_TESTS_SIM_DOORBELL_H

#include "stub.h"

extern const struct sim_stub sim_doorbell_stub;

#endif
