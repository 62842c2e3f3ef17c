/* Detects calls into the library from a host task or an error callback. A host task runs on a
 * thread of CUDA's while the context's own thread goes on, so no state in the context could tell
 * the two apart. */
#ifndef STF_LIB_BASE_REENTRY_H
#define STF_LIB_BASE_REENTRY_H

#include <stdatomic.h>
#include <stdbool.h>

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
