/* The process-wide settings of compiling. */
#include "lib/base/disk_settings.h"
#include "lib/base/process.h"

#include <stf/compile.h>

stf_status stf_disk_cache_configure(const stf_disk_cache_params *params) {
    if (stfi_in_callback())
        return STF_ERROR_IN_HOST_TASK;
    const stf_disk_cache_params given = params ? *params : (stf_disk_cache_params){0};
    struct stfi_error error; /* there is no context to keep its message */
    const stf_status status = stfi_check_reserved(&error, &given);
    return status == STF_OK ? stfi_disk_configure(&given, &error) : status;
}
