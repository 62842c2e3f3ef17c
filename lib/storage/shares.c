#include "lib/storage/shares.h"

#include <stdlib.h>

/* An entry of a datum's `lacks`. */
struct lack {
    struct stfi_interval layers;
    unsigned store;
};

/* The slabs of one store that a larger one is about to replace. */
struct growth {
    struct stfi_storage *storage;
    struct stfi_datum *whole;
    unsigned store;
    struct stfi_interval layers;    /* of the new one */
    struct stfi_interval positions; /* of the old ones */
};

static void note_slabs(struct stfi_storage *storage, struct stfi_datum *whole, unsigned store) {
    struct stfi_replicas *replicas = whole->devices.replicas;
    replicas->allocated &= ~STFI_IN(store);
    replicas->allocated |= replicas->slabs[store].size != 0 ? STFI_IN(store) : 0;
    stfi_storage_relist(storage, whole);
}

static stf_status release_old(struct growth *g) {
    struct stfi_replicas *replicas = g->whole->devices.replicas;
    const struct stfi_slab *slabs = replicas->slabs[g->store].bytes;
    stf_status status = STF_OK;
    for (size_t i = g->positions.lower; i < g->positions.upper; i++) {
        const size_t size =
            stfi_interval_length(stfi_slab_bytes(&replicas->layers, slabs[i].layers));
        const stf_status released =
            stfi_gpu_release_in(g->storage->backend, g->store, size, slabs[i].memory);
        status = released != STF_OK ? released : status;
    }
    stfi_slabs_remove(&replicas->slabs[g->store], g->positions);
    g->positions.upper = g->positions.lower;
    note_slabs(g->storage, g->whole, g->store);
    return status;
}

stf_status stfi_shares_release(struct stfi_storage *storage, struct stfi_datum *whole,
                               uint32_t stores) {
    struct stfi_replicas *replicas = whole->devices.replicas;
    stf_status status = STF_OK;
    for (uint32_t left = stores & replicas->allocated; left != 0; left &= left - 1) {
        struct growth all = {.storage = storage, .whole = whole, .store = stfi_first_store(left)};
        all.positions.upper = stfi_slab_count(&replicas->slabs[all.store]);
        const stf_status released = release_old(&all);
        status = released != STF_OK ? released : status;
        stfi_directory_forget(&replicas->directory, all.store);
    }
    return status;
}

static bool becomes_own_copy(const struct growth *g) {
    return g->store == 0 &&
           stfi_interval_length(g->layers) == g->whole->devices.replicas->layers.count;
}

static struct stfi_interval new_bytes(const struct growth *g) {
    return stfi_slab_bytes(&g->whole->devices.replicas->layers, g->layers);
}

static stf_status allocate_new(const struct growth *g, void **memory) {
    if (becomes_own_copy(g)) {
        const stf_status status = stfi_storage_ensure_device_copy(g->storage, g->whole);
        *memory = g->whole->copies[STFI_DEVICE];
        return status;
    }
    if (!stfi_buffer_reserve(&g->whole->devices.replicas->slabs[g->store],
                             sizeof(struct stfi_slab)))
        return stfi_replicas_lack_memory(g->storage);
    return stfi_gpu_allocate_in(g->storage->backend, g->store, stfi_interval_length(new_bytes(g)),
                                memory);
}

static stf_status copy_old(const struct growth *g, unsigned char *memory) {
    const struct stfi_replicas *replicas = g->whole->devices.replicas;
    const struct stfi_slab *slabs = replicas->slabs[g->store].bytes;
    stf_status status = STF_OK;
    for (size_t i = g->positions.lower; i < g->positions.upper && status == STF_OK; i++) {
        const struct stfi_interval bytes = stfi_slab_bytes(&replicas->layers, slabs[i].layers);
        stfi_storage_note_producer(g->storage, g->whole);
        status = stfi_gpu_copy_within(g->storage->backend, g->store,
                                      memory + (bytes.lower - new_bytes(g).lower), slabs[i].memory,
                                      stfi_interval_length(bytes));
    }
    return status;
}

/* Puts the new slab in place of the old ones. */
static stf_status replace_old(struct growth *g, void *memory) {
    struct stfi_backend *backend = g->storage->backend;
    stf_status status = copy_old(g, memory);
    if (status != STF_OK && !becomes_own_copy(g)) {
        const struct stfi_error first = *backend->error;
        (void)stfi_gpu_release_in(backend, g->store, stfi_interval_length(new_bytes(g)), memory);
        *backend->error = first;
    }
    if (status != STF_OK)
        return status;
    status = release_old(g);
    if (!becomes_own_copy(g))
        stfi_slabs_insert(&g->whole->devices.replicas->slabs[g->store], g->positions.lower,
                          (struct stfi_slab){g->layers, memory});
    note_slabs(g->storage, g->whole, g->store);
    return status;
}

static struct growth growth_for(struct stfi_storage *storage, struct stfi_datum *whole,
                                struct lack lack) {
    const struct stfi_replicas *replicas = whole->devices.replicas;
    struct growth g = {storage, whole, lack.store, lack.layers, {0, 0}};
    g.positions = stfi_slabs_in_way(&replicas->slabs[g.store], &replicas->layers, &g.layers);
    return g;
}

/* For a device that has no room for the old slabs and the new one at once. Their elements go to
 * pinned memory, and come back when a task needs them. */
static stf_status evacuate(struct growth *g) {
    struct stfi_datum *whole = g->whole;
    struct stfi_replicas *replicas = whole->devices.replicas;
    const struct stfi_part part =
        stfi_part_within(&replicas->layers, stfi_part_all(&whole->layout), g->layers);
    stf_status status = STF_OK;
    if (!(replicas->allocated & STFI_IN(STFI_STORE_PINNED))) {
        struct growth pinned =
            growth_for(g->storage, whole,
                       (struct lack){stfi_all_layers(&replicas->layers), STFI_STORE_PINNED});
        void *memory = NULL;
        status = allocate_new(&pinned, &memory);
        status = status == STF_OK ? replace_old(&pinned, memory) : status;
    }
    if (status != STF_OK)
        return status;
    stfi_storage_note_producer(g->storage, whole);
    status = stfi_gpu_gather(g->storage->backend, whole, &part, STFI_STORE_PINNED);
    if (status != STF_OK)
        return status;
    stfi_directory_evict(&replicas->directory, &part, g->store, STFI_STORE_PINNED);
    return release_old(g);
}

static bool is_held(const struct stfi_datum *whole, struct lack lack) {
    return stfi_held_until(whole, lack.store, lack.layers.lower) >= lack.layers.upper;
}

static stf_status grow(struct stfi_storage *storage, struct stfi_datum *whole, struct lack lack) {
    struct growth g = growth_for(storage, whole, lack);
    void *memory = NULL;
    stf_status status = stfi_is_scattered(whole) ? STF_OK : release_old(&g);
    if (status != STF_OK)
        return status;
    status = allocate_new(&g, &memory);
    if (status == STF_ERROR_OUT_OF_MEMORY && stfi_interval_length(g.positions) != 0) {
        status = evacuate(&g);
        status = status == STF_OK ? allocate_new(&g, &memory) : status;
    }
    return status == STF_OK ? replace_old(&g, memory) : status;
}

stf_status stfi_share_all(struct stfi_storage *storage, struct stfi_datum *whole, unsigned store) {
    const struct lack all = {stfi_all_layers(&whole->devices.replicas->layers), store};
    return is_held(whole, all) ? STF_OK : grow(storage, whole, all);
}

/* What an epoch lacks. */

static bool add_lack(struct stfi_replicas *replicas, struct lack lack) {
    return stfi_buffer_append(&replicas->lacks, &lack, sizeof lack);
}

static size_t lack_count(const struct stfi_replicas *replicas) {
    return replicas->lacks.size / sizeof(struct lack);
}

static struct lack *lack_at(const struct stfi_replicas *replicas, size_t position) {
    return (struct lack *)replicas->lacks.bytes + position;
}

bool stfi_share_want(struct stfi_datum *whole, const struct stfi_datum *part, unsigned store) {
    struct stfi_replicas *replicas = whole->devices.replicas;
    const struct lack lack = {
        stfi_store_is_device(store)
            ? stfi_layers_at(&replicas->layers, part->family.offset, part->layout.span)
            : stfi_all_layers(&replicas->layers),
        store};
    replicas->wanted |= STFI_IN(store);
    return is_held(whole, lack) || add_lack(replicas, lack);
}

static int by_layer(const void *first, const void *second) {
    const struct lack *a = first;
    const struct lack *b = second;
    if (a->layers.lower != b->layers.lower)
        return a->layers.lower < b->layers.lower ? -1 : 1;
    return (int)a->store - (int)b->store;
}

static int by_store(const void *first, const void *second) {
    const struct lack *a = first;
    const struct lack *b = second;
    return a->store != b->store ? (int)a->store - (int)b->store : by_layer(a, b);
}

/* The first layer after this one that a wanted store holds, or `limit` if that comes sooner. */
static size_t next_held(const struct stfi_replicas *replicas, size_t layer, size_t limit) {
    for (uint32_t left = replicas->wanted; left != 0; left &= left - 1) {
        const struct stfi_slab *slab =
            stfi_slab_from(&replicas->slabs[stfi_first_store(left)], layer);
        limit = slab && slab->layers.lower < limit ? slab->layers.lower : limit;
    }
    return limit;
}

/* Layers that no task wants go to the store of those before them. */
static bool cover(const struct stfi_datum *whole) {
    struct stfi_replicas *replicas = whole->devices.replicas;
    const size_t count = lack_count(replicas);
    if (count != 0)
        qsort(replicas->lacks.bytes, count, sizeof(struct lack), by_layer);
    unsigned store = count != 0 ? lack_at(replicas, 0)->store : stfi_first_store(replicas->wanted);
    for (size_t layer = 0, next = 0; layer < replicas->layers.count;) {
        const size_t start =
            next < count ? lack_at(replicas, next)->layers.lower : replicas->layers.count;
        if (start <= layer) {
            const struct lack *lack = lack_at(replicas, next++);
            store = lack->layers.upper > layer ? lack->store : store;
            layer = stfi_larger(layer, lack->layers.upper);
            continue;
        }
        const size_t held_until = stfi_held_by_wanted(whole, layer, &(unsigned){0});
        const size_t end = held_until != 0 ? held_until : next_held(replicas, layer, start);
        if (held_until == 0 && !add_lack(replicas, (struct lack){{layer, end}, store}))
            return false;
        layer = end;
    }
    return true;
}

stf_status stfi_shares_allocate(struct stfi_storage *storage, struct stfi_datum *whole,
                                bool covers) {
    struct stfi_replicas *replicas = whole->devices.replicas;
    if (covers && replicas->wanted != 0 && !cover(whole))
        return stfi_replicas_lack_memory(storage);
    const size_t count = lack_count(replicas);
    if (count != 0)
        qsort(replicas->lacks.bytes, count, sizeof(struct lack), by_store);
    stf_status status = STF_OK;
    for (size_t next = 0; next < count && status == STF_OK;) {
        struct lack run = *lack_at(replicas, next);
        for (; next < count && lack_at(replicas, next)->store == run.store; next++) {
            const struct stfi_interval more = lack_at(replicas, next)->layers;
            if (more.lower > run.layers.upper &&
                stfi_slab_bytes(&replicas->layers, more).lower >
                    stfi_slab_bytes(&replicas->layers, run.layers).upper)
                break;
            run.layers.upper = stfi_larger(run.layers.upper, more.upper);
        }
        status = is_held(whole, run) ? STF_OK : grow(storage, whole, run);
    }
    return status;
}
