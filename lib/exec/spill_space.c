#include "lib/exec/spill_space.h"

#include <unistd.h>

stf_status stfi_check_pinned_room(struct stfi_backend *backend, size_t bytes) {
    const size_t bound = backend->spill_cap != 0
                             ? backend->spill_cap
                             : (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE);
    if (bytes == 0 || stfi_add_bytes(backend->pinned_bytes, bytes) <= bound)
        return STF_OK;
    backend->shortage.kind = STFI_SHORT_OF_PINNED;
    return stfi_fail(backend->error, STF_ERROR_OUT_OF_MEMORY,
                     "spilling needs %zu bytes of pinned host memory besides the %zu that the "
                     "context has, and stf_memory_spill_cap allows %zu",
                     bytes, backend->pinned_bytes, bound);
}

stf_status stfi_spill_space_release(struct stfi_backend *backend, enum stfi_place place) {
    const struct stfi_allocation held = backend->spill_space[place];
    backend->spill_space[place] = (struct stfi_allocation){0};
    return held.memory ? backend->ops->release(backend, place, held.size, held.memory) : STF_OK;
}

static stf_status grow(struct stfi_backend *backend, enum stfi_place place, size_t size) {
    if (backend->spill_space[place].size >= size)
        return STF_OK;
    if (size > STFI_MAX_BYTES)
        return stfi_fail(backend->error, STF_ERROR_TOO_LARGE,
                         "the temporaries' total size overflows");
    void *memory = NULL;
    stf_status status = stfi_spill_space_release(backend, place);
    if (status == STF_OK && place == STFI_HOST)
        status = stfi_check_pinned_room(backend, stfi_pinned_size(size));
    if (status == STF_OK)
        status = backend->ops->allocate(backend, place, size, false, &memory);
    if (status != STF_OK)
        return status;
    backend->spill_space[place] = (struct stfi_allocation){memory, size};
    backend->arena_version++;
    return STF_OK;
}

stf_status stfi_spill_space_fit(struct stfi_backend *backend, struct stfi_job *job) {
    const struct stfi_spill *spill = &job->plan->spill;
    stf_status status = grow(backend, STFI_DEVICE, spill->window_size);
    if (status == STF_OK)
        status = grow(backend, STFI_HOST, spill->staging_size);
    job->window = backend->spill_space[STFI_DEVICE].memory;
    job->staging = backend->spill_space[STFI_HOST].memory;
    return status;
}
