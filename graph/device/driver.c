#include "graph/device/driver.h"

#include "lib/base/lock.h"

#include <string.h>

#define LOCATE(name, version) {#name, version, offsetof(struct stfi_cuda_driver, name)},

struct stfi_cuda_driver stfi_cuda_driver;

static stf_status look_up(struct stfi_error *error) {
    static const struct {
        const char *name;
        unsigned version;
        size_t offset;
    } functions[] = {
        {"cuStreamGetCtx", 12050, offsetof(struct stfi_cuda_driver, cuStreamGetCtx_v2)},
        STFI_DRIVER_FUNCTIONS(LOCATE)};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *function = NULL;
        const stf_status status =
            STFI_CUDA(error, cudaGetDriverEntryPointByVersion, functions[i].name, &function,
                      functions[i].version, cudaEnableLegacyStream, NULL);
        if (status != STF_OK)
            return status;
        if (!function)
            return stfi_fail(error, STF_ERROR_CUDA, "the driver is too old: it has no %s",
                             functions[i].name);
        memcpy((unsigned char *)&stfi_cuda_driver + functions[i].offset, &function,
               sizeof function);
    }
    return STF_OK;
}

stf_status stfi_cuda_driver_load(struct stfi_error *error) {
    static struct stfi_lock lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    static atomic_bool loaded;
    if (loaded)
        return STF_OK;
    if (!stfi_lock_take(&lock))
        return stfi_cuda_check(error, "starting CUDA", cudaErrorInitializationError);
    const stf_status status = loaded ? STF_OK : look_up(error);
    loaded = status == STF_OK;
    stfi_lock_release(&lock);
    return status;
}
