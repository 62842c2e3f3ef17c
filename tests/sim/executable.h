/* Instantiated graphs: launching and patching. */
#ifndef STF_TESTS_SIM_EXECUTABLE_H
#define STF_TESTS_SIM_EXECUTABLE_H

void sim_reset_executables(void);

#endif
