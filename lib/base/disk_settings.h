/* Where the disk cache is, and how large it may grow: what the program says, or else the
 * environment. */
#ifndef STF_LIB_BASE_DISK_SETTINGS_H
#define STF_LIB_BASE_DISK_SETTINGS_H

#include "lib/base/error.h"

#include <limits.h>
#include <stf/compile.h>

/* What a path needs beyond the folder's, for a slash and a file's name. */
enum { STFI_DISK_NAME_ROOM = 48 };

struct stfi_disk_settings {
    char folder[PATH_MAX - STFI_DISK_NAME_ROOM]; /* absolute, or empty for none */
    bool is_default;                             /* nobody asked for this folder */
    uint64_t max_bytes;
};

/* On failure nothing changes. */
stf_status stfi_disk_configure(const stf_disk_cache_params *params, struct stfi_error *error);

/* Copies the settings. Returns false if the cache is off. */
bool stfi_disk_settings(struct stfi_disk_settings *settings);

#endif
