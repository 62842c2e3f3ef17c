/* What a context is created with: its params, checked, and what the environment says. */
#ifndef STF_LIB_CONTEXT_SETTINGS_H
#define STF_LIB_CONTEXT_SETTINGS_H

#include "lib/optimise/settings.h"

#include <stf/context.h>

struct stfi_context_settings {
    stf_context_params params; /* with their defaults filled in */
    bool may_fall_back;        /* the host will do if there is no GPU */
    bool cache_off;
    struct stfi_optimiser_settings optimiser;
};

/* Starts from the caller's params in `settings`, with the rest zero. */
stf_status stfi_context_settings_read(struct stfi_context_settings *settings,
                                      struct stfi_error *error);

#endif
