/* Which passes are on, from the caller and the environment. */
#ifndef STF_LIB_OPTIMISE_SETTINGS_H
#define STF_LIB_OPTIMISE_SETTINGS_H

#include "lib/base/error.h"

#include <stf/optimiser.h>

/* All zero is the default. */
struct stfi_optimiser_settings {
    unsigned passes_off;
    bool fuse_at_once;
};

static inline bool stfi_pass_is_on(struct stfi_optimiser_settings settings, stf_pass pass) {
    return !(settings.passes_off & pass);
}

stf_status stfi_optimiser_read_environment(struct stfi_optimiser_settings *settings,
                                           struct stfi_error *error);

#endif
