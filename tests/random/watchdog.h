/* Tells a program that hangs from a run that is only slow. If a program takes over a minute, or the
 * process is told to end, it prints the seed, the program's age and a backtrace, and exits. */
#ifndef STF_TESTS_RANDOM_WATCHDOG_H
#define STF_TESTS_RANDOM_WATCHDOG_H

#include <stdint.h>

void watchdog_install(void);

/* Each program starts it anew. */
void watchdog_start(uint64_t seed);
void watchdog_stop(void);

#endif
