#include "lib/base/process.h"

#include <pthread.h>

unsigned stfi_fork_count;

static void note_fork(void) {
    stfi_fork_count++;
}

/* It is in the count's file, so a program that takes the count from libstf.a gets it too. The
 * priority puts it before that program's own constructors. Registering fails only for lack of
 * memory, which there is nobody to tell of yet. */
__attribute__((constructor(101))) static void follow_forks(void) {
    (void)pthread_atfork(NULL, NULL, note_fork);
}

uint64_t stfi_thread_serial(void) {
    static _Atomic uint64_t threads_seen;
    static _Thread_local uint64_t serial;
    if (serial == 0)
        serial = ++threads_seen;
    return serial;
}
