#include "lib/base/lock.h"

#include <sched.h>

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
