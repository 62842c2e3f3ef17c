#include "graph/memory/classify.h"

#include "lib/exec/gpu.h"

static stf_status classify_byte(const struct stfi_device *device, const void *byte,
                                enum stfi_memory *kind) {
    struct cudaPointerAttributes attributes = {0};
    const stf_status status = STFI_CUDA(device->error, cudaPointerGetAttributes, &attributes, byte);
    if (status != STF_OK)
        return status;

    *kind = STFI_MEMORY_PAGEABLE;
    if (attributes.type == cudaMemoryTypeDevice) {
        *kind = STFI_MEMORY_DEVICE;
        if (attributes.device != device->context.ordinal)
            return stfi_fail(device->error, STF_ERROR_INVALID_ARGUMENT,
                             "its memory is on device %d, and the context runs on device %d",
                             attributes.device, device->context.ordinal);
    } else if (attributes.type == cudaMemoryTypeManaged) {
        *kind = STFI_MEMORY_UNIFIED;
        if (!device->properties.concurrentManagedAccess)
            return stfi_fail(device->error, STF_ERROR_INVALID_ARGUMENT,
                             "its memory is managed, which on this device the host may not touch "
                             "while any kernel runs");
    } else if (attributes.type == cudaMemoryTypeHost && attributes.devicePointer == byte) {
        /* Kernels can use it by the same address. If not, handling it as pageable is safe. */
        *kind = STFI_MEMORY_PINNED;
    }
    return STF_OK;
}

stf_status stfi_classify_memory(const struct stfi_device *device, const void *memory, size_t size,
                                enum stfi_memory *kind) {
    enum stfi_memory last = STFI_MEMORY_PAGEABLE;
    stf_status status = classify_byte(device, memory, kind);
    if (status == STF_OK)
        status = classify_byte(device, (const unsigned char *)memory + size - 1, &last);
    if (status == STF_OK && last != *kind)
        return stfi_fail(device->error, STF_ERROR_INVALID_ARGUMENT,
                         "its %zu bytes run past their allocation: the first and the last are "
                         "different kinds of memory",
                         size);
    return status;
}

/* Unlike the runtime's, the driver's function starts no CUDA context. */
bool stfi_cuda_backend_owns(const void *memory) {
    struct stfi_error ignored;
    unsigned type = 0;
    return stfi_cuda_driver_load(&ignored) == STF_OK &&
           stfi_cuda_try(STFI_DRIVER_CALL(cuPointerGetAttribute, &type,
                                          CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)memory)) &&
           type != CU_MEMORYTYPE_HOST;
}
