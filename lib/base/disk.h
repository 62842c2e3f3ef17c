/* The disk cache: byte strings that outlive the process, found by other byte strings.
 *
 * Any thread of any process may call these at any time, also in a child of fork. A get yields
 * exactly what some put of that key gave, or nothing. */
#ifndef STF_LIB_BASE_DISK_H
#define STF_LIB_BASE_DISK_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"

/* Replaces the contents of `value`. On any miss or failure it returns false and leaves `value`
 * empty, though perhaps with memory to free. */
bool stfi_disk_get(const void *key, size_t key_size, struct stfi_buffer *value);

/* Replaces the key's value. Failure is silent, and leaves the earlier value. */
void stfi_disk_put(const void *key, size_t key_size, const void *value, size_t value_size);

/* For when filling the cache is the purpose: fails if it is on, but its folder takes no entries. */
stf_status stfi_disk_check_writable(struct stfi_error *error);

/* Reads the environment again, and fails if a variable is malformed. Gets and puts use what the
 * latest call read, so that a compiling thread does not race with the program's setenv. */
stf_status stfi_disk_check_settings(struct stfi_error *error);

#endif
