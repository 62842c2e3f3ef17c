#include "graph/builtin/library.h"

stf_status stfi_builtin_load(struct stfi_builtin *builtin, const void *image, const char *name,
                             struct stfi_error *error) {
    if (builtin->kernel)
        return STF_OK;
    cudaLibrary_t library = NULL;
    cudaKernel_t kernel = NULL;
    stf_status status =
        STFI_CUDA(error, cudaLibraryLoadData, &library, image, NULL, NULL, 0, NULL, NULL, 0);
    if (status != STF_OK)
        return status;
    status = STFI_CUDA(error, cudaLibraryGetKernel, &kernel, library, name);
    if (status == STF_OK)
        *builtin = (struct stfi_builtin){library, kernel};
    else
        (void)stfi_cuda_try(cudaLibraryUnload(library));
    return status;
}

void stfi_builtin_unload(struct stfi_builtin *builtin, stf_status *status,
                         struct stfi_error *error) {
    if (builtin->library)
        STFI_CUDA_ANYWAY(status, error, cudaLibraryUnload, builtin->library);
}
