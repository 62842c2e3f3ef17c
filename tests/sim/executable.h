/* Instantiated graphs: launching and patching. */
#ifndef STF_TESTS_SIM_EXECUTABLE_H
#define STF_TESTS_SIM_EXECUTABLE_H

#include <stddef.h>

size_t sim_executable_bytes(void);
void sim_reset_executables(void);

#endif
