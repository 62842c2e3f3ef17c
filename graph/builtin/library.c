#include "graph/builtin/library.h"

#include <stdatomic.h>

static stf_status load_image(const void *image, const char *name, cudaKernel_t *kernel,
                             struct stfi_error *error) {
    cudaLibrary_t library = NULL;
    cudaKernel_t found = NULL;
    stf_status status =
        STFI_CUDA(error, cudaLibraryLoadData, &library, image, NULL, NULL, 0, NULL, NULL, 0);
    if (status != STF_OK)
        return status;
    status = STFI_CUDA(error, cudaLibraryGetKernel, &found, library, name);
    if (status == STF_OK)
        *kernel = found;
    else
        (void)stfi_cuda_try(cudaLibraryUnload(library));
    return status;
}

stf_status stfi_builtin_load(struct stfi_builtin *builtin, cudaKernel_t *kernel,
                             struct stfi_error *error) {
    *kernel = builtin->kernel;
    if (*kernel)
        return STF_OK;

    /* Threads that come here together each load a copy. The first one's is used. */
    cudaKernel_t loaded = NULL;
    const stf_status status = load_image(builtin->image, builtin->name, &loaded, error);
    if (status == STF_OK && atomic_compare_exchange_strong(&builtin->kernel, kernel, loaded))
        *kernel = loaded;
    return status;
}
