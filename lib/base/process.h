/* What the library knows about the process that it lives in. */
#ifndef STF_LIB_BASE_PROCESS_H
#define STF_LIB_BASE_PROCESS_H

#include <stdint.h>

/* The forks between the process that loaded the library and this one. Whatever noted another count
 * was inherited. It changes only in a new child, which has one thread, so reading it needs no lock.
 * The attribute makes that one load. */
extern unsigned stfi_fork_count __attribute__((visibility("hidden")));

/* The calling thread's number, from 1. Unlike its id, it is never given to a later thread. */
uint64_t stfi_thread_serial(void);

#endif
