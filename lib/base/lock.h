/* A mutex that a child of fork can use. One that was held at the fork is lost: nobody will unlock
 * it, and what it guards may be half changed. Locking before every fork would prevent that, but
 * would make a fork wait for a compiler or a GPU. */
#ifndef STF_LIB_BASE_LOCK_H
#define STF_LIB_BASE_LOCK_H

#include "lib/base/process.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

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

static inline void stfi_lock_release(struct stfi_lock *lock) {
    (void)pthread_mutex_unlock(&lock->mutex);
}

#endif
