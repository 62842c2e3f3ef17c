/* The process and its threads: its environment, fork, locks, and calls back into the library. */
#ifndef STF_LIB_BASE_PROCESS_H
#define STF_LIB_BASE_PROCESS_H

#include "lib/base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Sets *on if the environment variable is `yes`. It must be that, `no`, empty or unset. */
stf_status stfi_read_switch(const char *variable, const char *yes, const char *no, bool *on,
                            struct stfi_error *error);

/* The forks between the process that loaded the library and this one. Whatever noted another count
 * was inherited. It changes only in a new child, which has one thread, so reading it needs no lock.
 * The attribute makes that one load. */
extern unsigned stfi_fork_count __attribute__((visibility("hidden")));

/* The calling thread's number, from 1. Unlike its id, it is never given to a later thread. */
uint64_t stfi_thread_serial(void);

/* A mutex that a child of fork can use. One that was held at the fork is lost: nobody will unlock
 * it, and what it guards may be half changed. Locking before every fork would prevent that, but
 * would make a fork wait for a compiler or a GPU. */

/* The owner initialises and destroys the mutex. The rest starts at zero. */
struct stfi_lock {
    pthread_mutex_t mutex;
    _Atomic unsigned fork_count; /* of the latest process that is known to have got it unlocked */
};

bool stfi_lock_inherit(struct stfi_lock *lock);

/* The answer never changes within a process. */
static inline bool stfi_lock_is_lost(struct stfi_lock *lock) {
    return lock->fork_count != stfi_fork_count && !stfi_lock_inherit(lock);
}

/* Returns false, and does not wait, if it is lost. The mutex itself cannot fail. */
static inline bool stfi_lock_take(struct stfi_lock *lock) {
    return !stfi_lock_is_lost(lock) && pthread_mutex_lock(&lock->mutex) == 0;
}

/* The same, but it returns false if another thread holds it too. */
static inline bool stfi_lock_try(struct stfi_lock *lock) {
    return !stfi_lock_is_lost(lock) && pthread_mutex_trylock(&lock->mutex) == 0;
}

static inline void stfi_lock_release(struct stfi_lock *lock) {
    (void)pthread_mutex_unlock(&lock->mutex);
}

/* Starts a thread that takes no signals. */
bool stfi_thread_start(pthread_t *thread, void *(*function)(void *), void *argument);

/* A mutex and a condition, for the library's own threads. None of their calls can fail once they
 * are initialised. A child of fork has none of those threads, and must not use an inherited one. */
struct stfi_monitor {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    unsigned fork_count;
};

bool stfi_monitor_init(struct stfi_monitor *monitor);
void stfi_monitor_destroy(struct stfi_monitor *monitor);

static inline bool stfi_monitor_is_inherited(const struct stfi_monitor *monitor) {
    return monitor->fork_count != stfi_fork_count;
}

static inline void stfi_monitor_enter(struct stfi_monitor *monitor) {
    (void)pthread_mutex_lock(&monitor->mutex);
}

static inline void stfi_monitor_leave(struct stfi_monitor *monitor) {
    (void)pthread_mutex_unlock(&monitor->mutex);
}

static inline void stfi_monitor_wake_all(struct stfi_monitor *monitor) {
    (void)pthread_cond_broadcast(&monitor->changed);
}

/* Both may return with nothing changed. `ns` is under a second. */
static inline void stfi_monitor_wait(struct stfi_monitor *monitor) {
    // NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp): callers
    // loop
    (void)pthread_cond_wait(&monitor->changed, &monitor->mutex);
}
void stfi_monitor_wait_for(struct stfi_monitor *monitor, long ns);

/* Detects calls into the library from a host task or an error callback. A host task runs on a
 * thread of CUDA's while the context's own thread goes on, so no state in the context could tell
 * the two apart. */

/* Around each call of the user's code. */
void stfi_callback_begin(void);
void stfi_callback_end(void);

/* Reading a thread's own flag takes a call, which recording is spared while no thread is in a
 * callback. The model of thread-local storage that needs no call would keep dlopen from loading the
 * library, as the CUDA runtime's share of that storage is too large for it. */
extern atomic_uint stfi_open_callbacks __attribute__((visibility("hidden")));
bool stfi_thread_is_in_callback(void);

static inline bool stfi_in_callback(void) {
    return __builtin_expect(atomic_load_explicit(&stfi_open_callbacks, memory_order_relaxed) != 0,
                            0) &&
           stfi_thread_is_in_callback();
}

#endif
