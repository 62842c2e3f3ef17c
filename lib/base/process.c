#include "lib/base/process.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

stf_status stfi_read_switch(const char *variable, const char *yes, const char *no, bool *on,
                            struct stfi_error *error) {
    const char *text = getenv(variable);
    if (!text || *text == '\0' || strcmp(text, no) == 0)
        return STF_OK;
    if (strcmp(text, yes) != 0)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%s is '%.40s', and must be %s or %s",
                         variable, text, yes, no);
    *on = true;
    return STF_OK;
}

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

bool stfi_thread_start(pthread_t *thread, void *(*function)(void *), void *argument) {
    sigset_t all;
    sigset_t before;
    if (sigfillset(&all) != 0 || pthread_sigmask(SIG_SETMASK, &all, &before) != 0)
        return false;
    const bool started = pthread_create(thread, NULL, function, argument) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL); /* it has just worked */
    return started;
}

bool stfi_monitor_init(struct stfi_monitor *monitor) {
    pthread_condattr_t attributes;
    *monitor =
        (struct stfi_monitor){.mutex = PTHREAD_MUTEX_INITIALIZER, .fork_count = stfi_fork_count};
    if (pthread_condattr_init(&attributes) != 0)
        return false;
    const bool made = pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0 &&
                      pthread_cond_init(&monitor->changed, &attributes) == 0;
    (void)pthread_condattr_destroy(&attributes);
    return made;
}

void stfi_monitor_destroy(struct stfi_monitor *monitor) {
    (void)pthread_cond_destroy(&monitor->changed);
    (void)pthread_mutex_destroy(&monitor->mutex);
}

void stfi_monitor_wait_for(struct stfi_monitor *monitor, long ns) {
    enum { SECOND = 1000000000 };
    struct timespec until = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &until); /* fails only for a clock that does not exist */
    until.tv_sec += (until.tv_nsec + ns) / SECOND;
    until.tv_nsec = (until.tv_nsec + ns) % SECOND;
    // NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp): callers
    // loop
    (void)pthread_cond_timedwait(&monitor->changed, &monitor->mutex, &until);
}

/* The fork count of the process in which a thread is trying a lock, or 0. A mutex here could be
 * lost itself. Only children come here, so no count is 0. */
static _Atomic unsigned trying;

/* Until this has succeeded, no other thread of this process can hold the mutex. */
bool stfi_lock_inherit(struct stfi_lock *lock) {
    while (atomic_exchange(&trying, stfi_fork_count) == stfi_fork_count)
        (void)sched_yield();
    if (lock->fork_count != stfi_fork_count && pthread_mutex_trylock(&lock->mutex) == 0) {
        stfi_lock_release(lock);
        lock->fork_count = stfi_fork_count;
    }
    trying = 0;
    return lock->fork_count == stfi_fork_count;
}

atomic_uint stfi_open_callbacks;

static _Thread_local unsigned depth;

void stfi_callback_begin(void) {
    depth++;
    atomic_fetch_add_explicit(&stfi_open_callbacks, 1, memory_order_relaxed);
}

void stfi_callback_end(void) {
    atomic_fetch_sub_explicit(&stfi_open_callbacks, 1, memory_order_relaxed);
    depth--;
}

bool stfi_thread_is_in_callback(void) {
    return depth != 0;
}
