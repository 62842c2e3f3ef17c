#include "lib/storage/storage.h"

#include <stdlib.h>

stf_status stfi_replicas_add(struct stfi_storage *storage, struct stfi_datum *whole) {
    if (whole->devices.replicas)
        return STF_OK;
    whole->devices.replicas = calloc(1, sizeof *whole->devices.replicas);
    if (!whole->devices.replicas)
        return stfi_fail_host_memory(storage->backend->error, "its replicas");
    storage->replicated++;
    return STF_OK;
}

static bool needs_staging(const struct stfi_links *links, uint32_t stores) {
    const uint32_t devices = stores & STFI_IN_DEVICES;
    for (unsigned device = 0; device < links->count; device++)
        if ((devices & STFI_IN(device)) && (devices & ~links->reach[device]))
            return true;
    return false;
}

/* Also allocates what copies to them need, so that no launch runs out of memory part way. */
static stf_status allocate(struct stfi_storage *storage, struct stfi_datum *whole,
                           uint32_t stores) {
    struct stfi_backend *backend = storage->backend;
    struct stfi_replicas *replicas = whole->devices.replicas;
    if (stores != 0 &&
        needs_staging(&backend->links, stores | stfi_directory_owners(&replicas->directory)))
        stores |= STFI_IN(STFI_STORE_PINNED);
    stf_status status = STF_OK;
    for (unsigned store = 1; store < STFI_STORES && status == STF_OK; store++) {
        if (!(stores & STFI_IN(store)) || replicas->copies[store])
            continue;
        void *memory = NULL;
        status = stfi_gpu_allocate_in(backend, store, whole->layout.span, &memory);
        replicas->copies[store] = status == STF_OK ? memory : NULL;
        stfi_storage_relist(storage, whole);
    }
    return status;
}

static stf_status start_directory(struct stfi_datum *whole, struct stfi_error *error) {
    struct stfi_replicas *replicas = whole->devices.replicas;
    const struct stfi_part all = stfi_part_all(&whole->layout);
    stfi_directory_clear(&replicas->directory);
    if ((whole->valid & STFI_AT(STFI_DEVICE)) &&
        !stfi_directory_write(&replicas->directory, &all, 0))
        return stfi_fail_host_memory(error, "its replicas");
    replicas->scattered = true;
    return STF_OK;
}

stf_status stfi_replicas_prepare(struct stfi_storage *storage, struct stfi_datum *whole) {
    struct stfi_replicas *replicas = whole->devices.replicas;
    replicas->scattered = stfi_is_scattered(whole);
    whole->devices.avoids_device_0 = !(replicas->wanted & STFI_IN(0));
    stf_status status = stfi_storage_prepare(storage, whole);
    if (status == STF_OK && !replicas->scattered)
        status = start_directory(whole, storage->backend->error);
    return status == STF_OK ? allocate(storage, whole, replicas->wanted) : status;
}

stf_status stfi_replicas_gather(struct stfi_storage *storage, struct stfi_datum *whole) {
    if (!stfi_is_scattered(whole)) {
        stfi_replicas_outdate(whole);
        return STF_OK;
    }
    const struct stfi_part all = stfi_part_all(&whole->layout);
    stf_status status = stfi_storage_ensure_device_copy(storage, whole);
    if (status != STF_OK ||
        (stfi_directory_holders(&whole->devices.replicas->directory, &all) & STFI_IN(0)))
        return status;
    status = allocate(storage, whole, STFI_IN(0));
    if (status != STF_OK)
        return status;
    whole->produced_at = whole->busy_until = ++storage->queued;
    return stfi_gpu_gather(storage->backend, whole);
}

/* As with the datum's own copies, each is forgotten even on failure. */
static stf_status release(struct stfi_storage *storage, struct stfi_datum *whole, uint32_t stores) {
    struct stfi_backend *backend = storage->backend;
    struct stfi_replicas *replicas = whole->devices.replicas;
    stf_status status = STF_OK;
    for (unsigned store = 1; store < STFI_STORES; store++) {
        if (!(stores & STFI_IN(store)) || !replicas->copies[store])
            continue;
        const stf_status released =
            stfi_gpu_release_in(backend, store, whole->layout.span, replicas->copies[store]);
        status = released != STF_OK ? released : status;
        replicas->copies[store] = NULL;
        stfi_directory_forget(&replicas->directory, store);
        stfi_storage_relist(storage, whole);
    }
    return status;
}

stf_status stfi_replicas_drop_spare(struct stfi_storage *storage, struct stfi_datum *whole) {
    if (!whole->devices.replicas)
        return STF_OK;
    struct stfi_directory *directory = &whole->devices.replicas->directory;
    if (!stfi_is_scattered(whole))
        return release(storage, whole, UINT32_MAX);
    const struct stfi_part all = stfi_part_all(&whole->layout);
    if (whole->copies[STFI_DEVICE] && (stfi_directory_holders(directory, &all) & STFI_IN(0))) {
        stfi_replicas_outdate(whole);
        return release(storage, whole, UINT32_MAX);
    }
    /* Wrapped device memory and frozen data are always gathered, so neither comes this far. */
    if (whole->use.number == 0 && whole->valid != STFI_AT(STFI_DEVICE)) {
        whole->valid &= (uint8_t)~STFI_AT(STFI_DEVICE);
        return release(storage, whole, UINT32_MAX);
    }
    const uint32_t spare = ~stfi_directory_owners(directory);
    if (!(spare & STFI_IN(0)) || !stfi_storage_owns_copy(whole, STFI_DEVICE))
        return release(storage, whole, spare);
    stfi_directory_forget(directory, 0);
    const stf_status status = stfi_storage_release_device_copy(storage, whole);
    return status == STF_OK ? release(storage, whole, spare) : status;
}

stf_status stfi_replicas_release(struct stfi_storage *storage, struct stfi_datum *whole) {
    if (!whole->devices.replicas)
        return STF_OK;
    const stf_status status = release(storage, whole, UINT32_MAX);
    stfi_directory_free(&whole->devices.replicas->directory);
    free(whole->devices.replicas);
    whole->devices.replicas = NULL;
    storage->replicated--;
    return status;
}
