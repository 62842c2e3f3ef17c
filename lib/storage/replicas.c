#include "lib/storage/shares.h"

#include <stdlib.h>

static stf_status add_replicas(struct stfi_storage *storage, struct stfi_datum *whole) {
    if (whole->devices.replicas)
        return STF_OK;
    whole->devices.replicas = calloc(1, sizeof *whole->devices.replicas);
    if (!whole->devices.replicas)
        return stfi_replicas_lack_memory(storage);
    whole->devices.replicas->layers = stfi_layers_of(&whole->layout);
    storage->replicated++;
    return STF_OK;
}

/* Allocates what copies to these stores need, so that no launch runs out of memory part way. */
static stf_status allocate_staging(struct stfi_storage *storage, struct stfi_datum *whole,
                                   uint32_t stores) {
    const struct stfi_links *links = &storage->backend->links;
    const uint32_t owners = stfi_directory_owners(&whole->devices.replicas->directory);
    const uint32_t devices = stores != 0 ? (stores | owners) & STFI_IN_DEVICES : 0;
    for (unsigned device = 0; device < links->count; device++)
        if ((devices & STFI_IN(device)) && (devices & ~links->reach[device]))
            return stfi_share_all(storage, whole, STFI_STORE_PINNED);
    return STF_OK;
}

stf_status stfi_replicas_unite(struct stfi_storage *storage, struct stfi_datum *whole) {
    if (!whole->devices.replicas || stfi_uses_own_copy(whole, 0))
        return STF_OK;
    return stfi_is_scattered(whole) ? stfi_share_all(storage, whole, 0)
                                    : stfi_shares_release(storage, whole, STFI_IN(0));
}

/* The two halves of making the directory current. Between them the datum may be loaded. */

static stf_status resume(struct stfi_storage *storage, struct stfi_datum *whole) {
    whole->devices.replicas->scattered = stfi_is_scattered(whole);
    return whole->copies[STFI_DEVICE] ? stfi_replicas_unite(storage, whole) : STF_OK;
}

static stf_status start_directory(const struct stfi_storage *storage, struct stfi_datum *whole) {
    struct stfi_replicas *replicas = whole->devices.replicas;
    const struct stfi_part all = stfi_part_all(&whole->layout);
    if (replicas->scattered)
        return STF_OK;
    stfi_directory_clear(&replicas->directory);
    if ((whole->valid & STFI_AT(STFI_DEVICE)) &&
        !stfi_directory_write(&replicas->directory, &all, 0))
        return stfi_replicas_lack_memory(storage);
    replicas->scattered = true;
    return STF_OK;
}

stf_status stfi_replicas_enlist(struct stfi_storage *storage, struct stfi_datum *whole) {
    const stf_status status = add_replicas(storage, whole);
    if (status != STF_OK)
        return status;
    struct stfi_replicas *replicas = whole->devices.replicas;
    whole->devices.is_multi_device = true;
    replicas->last_operand = 0;
    replicas->wanted = whole->memory == STFI_MEMORY_DEVICE ? STFI_IN(0) : 0;
    replicas->lacks.size = 0;
    return resume(storage, whole);
}

/* A plan uploads all of a datum at once, so every element must then have somewhere to go. */
static bool may_be_uploaded(const struct stfi_datum *whole) {
    return (whole->valid != 0 && !(whole->valid & STFI_AT(STFI_DEVICE))) ||
           (whole->use.ways & STFI_WAYS_HOST);
}

stf_status stfi_replicas_prepare(struct stfi_storage *storage, struct stfi_datum *whole) {
    const uint32_t wanted = whole->devices.replicas->wanted;
    stf_status status = stfi_shares_allocate(storage, whole, may_be_uploaded(whole));
    whole->devices.avoids_device_0 = !(wanted & STFI_IN(0)) || !stfi_uses_own_copy(whole, 0);
    if (status == STF_OK)
        status = stfi_storage_prepare(storage, whole);
    if (status == STF_OK)
        status = start_directory(storage, whole);
    return status == STF_OK ? allocate_staging(storage, whole, wanted) : status;
}

/* For a datum whose directory is current. */
static stf_status gather_in(struct stfi_storage *storage, struct stfi_datum *whole,
                            unsigned store) {
    const struct stfi_part all = stfi_part_all(&whole->layout);
    stf_status status = stfi_share_all(storage, whole, store);
    if (status != STF_OK ||
        (stfi_directory_holders(&whole->devices.replicas->directory, &all) & STFI_IN(store)))
        return status;
    if (stfi_store_is_device(store))
        status = allocate_staging(storage, whole, STFI_IN(store));
    if (status != STF_OK)
        return status;
    stfi_storage_note_producer(storage, whole);
    return stfi_gpu_gather(storage->backend, whole, &all, store);
}

stf_status stfi_replicas_gather(struct stfi_storage *storage, struct stfi_datum *whole) {
    if (stfi_is_scattered(whole))
        return gather_in(storage, whole, 0);
    stfi_replicas_outdate(whole);
    return stfi_replicas_unite(storage, whole);
}

stf_status stfi_replicas_download(struct stfi_storage *storage, struct stfi_datum *whole) {
    stfi_storage_note_producer(storage, whole);
    return stfi_gpu_download(storage->backend, whole);
}

stf_status stfi_replicas_to_store(struct stfi_storage *storage, struct stfi_datum *whole,
                                  unsigned store, bool contents, void **memory) {
    const bool is_elsewhere = whole->valid != 0 && !(whole->valid & STFI_AT(STFI_DEVICE));
    stf_status status = STF_OK;
    if (store == 0 || (contents && is_elsewhere)) {
        status = stfi_replicas_unite(storage, whole);
        if (status == STF_OK)
            status = stfi_storage_to_device(storage, whole, contents, memory);
    }
    if (status != STF_OK || store == 0)
        return status;
    status = add_replicas(storage, whole);
    if (status == STF_OK)
        status = resume(storage, whole);
    if (status == STF_OK)
        status = start_directory(storage, whole);
    if (status == STF_OK)
        status = (contents ? gather_in : stfi_share_all)(storage, whole, store);
    *memory = status == STF_OK ? stfi_address_in(whole, store, 0) : NULL;
    return status;
}

stf_status stfi_replicas_drop_spare(struct stfi_storage *storage, struct stfi_datum *whole) {
    if (!whole->devices.replicas || whole->devices.replicas->lent != 0)
        return STF_OK;
    struct stfi_directory *directory = &whole->devices.replicas->directory;
    if (!stfi_is_scattered(whole))
        return stfi_shares_release(storage, whole, UINT32_MAX);
    const struct stfi_part all = stfi_part_all(&whole->layout);
    if (!stfi_is_distributed(whole) && (stfi_directory_holders(directory, &all) & STFI_IN(0))) {
        stfi_replicas_outdate(whole);
        return stfi_shares_release(storage, whole, UINT32_MAX);
    }
    /* Wrapped device memory and data that are frozen on device 0 are always gathered, so neither
     * comes this far. */
    if (whole->use.number == 0 && whole->valid != STFI_AT(STFI_DEVICE)) {
        whole->valid &= (uint8_t)~STFI_AT(STFI_DEVICE);
        return stfi_shares_release(storage, whole, UINT32_MAX);
    }
    const uint32_t spare = ~stfi_directory_owners(directory);
    if (!(spare & STFI_IN(0)) || !stfi_storage_owns_copy(whole, STFI_DEVICE))
        return stfi_shares_release(storage, whole, spare);
    stfi_directory_forget(directory, 0);
    const stf_status status = stfi_storage_release_device_copy(storage, whole);
    return status == STF_OK ? stfi_shares_release(storage, whole, spare) : status;
}

stf_status stfi_replicas_release(struct stfi_storage *storage, struct stfi_datum *whole) {
    struct stfi_replicas *replicas = whole->devices.replicas;
    if (!replicas)
        return STF_OK;
    const stf_status status = stfi_shares_release(storage, whole, UINT32_MAX);
    for (unsigned store = 0; store < STFI_STORES; store++)
        stfi_buffer_free(&replicas->slabs[store]);
    stfi_buffer_free(&replicas->lacks);
    stfi_directory_free(&replicas->directory);
    free(replicas);
    whole->devices.replicas = NULL;
    storage->replicated--;
    return status;
}
