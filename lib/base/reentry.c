#include "lib/base/reentry.h"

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
