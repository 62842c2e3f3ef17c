/* The functions that the library calls, by flavour. The first argument of each is a value: a struct
 * mix for a host task, and a struct work for the others. */
#ifndef STF_TESTS_RANDOM_CALLBACKS_H
#define STF_TESTS_RANDOM_CALLBACKS_H

#include <stf/host.h>

extern const stf_host_function host_tasks[2];
extern const stf_host_function stream_tasks[2];
extern const stf_host_function stream_tasks_on_host[2];

#endif
