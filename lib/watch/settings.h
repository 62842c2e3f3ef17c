/* What to watch: the caller's params, completed from the environment. */
#ifndef STF_LIB_WATCH_SETTINGS_H
#define STF_LIB_WATCH_SETTINGS_H

#include "lib/base/error.h"

#include <stf/watch.h>

enum stfi_report { STFI_DOT, STFI_TRACE, STFI_SUMMARY, STFI_OUTPUTS, STFI_REPORTS };

/* All zero is nothing. A switch is also on if a file implies it. */
struct stfi_watch_settings {
    const char *names[STFI_REPORTS];   /* the caller's or the environment's; or NULL */
    const char *sources[STFI_REPORTS]; /* the field or variable of each, for messages */
    bool dump;
    bool times;
    bool check;
    bool nvtx;
};

stf_status stfi_watch_settings_read(const stf_watch_params *params,
                                    struct stfi_watch_settings *settings, struct stfi_error *error);

#endif
