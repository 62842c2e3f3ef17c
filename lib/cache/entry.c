#include "lib/cache/entry.h"

#include <stdlib.h>
#include <string.h>

static void *duplicate(const void *bytes, size_t size) {
    void *copy = malloc(size ? size : 1);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static void free_entry(struct stfi_entry *entry) {
    stfi_plan_free(&entry->plan);
    free((void *)entry->key.words);
    free(entry->changes);
    free(entry);
}

stf_status stfi_entry_create(const struct stfi_job *job, struct stfi_error *error,
                             struct stfi_entry **entry) {
    struct stfi_entry *made = calloc(1, sizeof *made);
    if (!made)
        return stfi_fail_host_memory(error, "a cache entry");
    made->key.words = duplicate(job->key.words, job->key.word_count * sizeof(uint32_t));
    made->key.word_count = job->key.word_count;
    made->value_size = job->value_size;
    made->binding_size = job->binding_size;
    made->changes = calloc((size_t)stfi_key_datum_count(job->key) + 1, sizeof *made->changes);

    const stf_status status = made->key.words && made->changes
                                  ? stfi_plan_make(made->key, &made->plan, error)
                                  : stfi_fail_host_memory(error, "a cache entry");
    if (status != STF_OK) {
        free_entry(made);
        return status;
    }
    *entry = made;
    return STF_OK;
}

void stfi_entry_destroy(struct stfi_entry *entry, struct stfi_backend *backend) {
    while (entry->variant_count > 0)
        stfi_entry_drop_variant(entry, backend, entry->variant_count - 1);
    free_entry(entry);
}

stf_status stfi_entry_add_variant(struct stfi_entry *entry, struct stfi_backend *backend,
                                  const struct stfi_job *job) {
    struct stfi_variant variant = {
        .values = duplicate(job->values, job->value_size),
        .bindings = duplicate(job->bindings, entry->binding_size),
    };
    const stf_status status = variant.values && variant.bindings
                                  ? backend->ops->build(backend, job, &variant.executable)
                                  : stfi_fail_host_memory(backend->error, "a cache entry");
    if (status != STF_OK) {
        free(variant.values);
        free(variant.bindings);
        return status;
    }
    entry->variants[entry->variant_count] = variant;
    stfi_entry_put_first(entry, entry->variant_count++);
    return STF_OK;
}

void stfi_entry_drop_variant(struct stfi_entry *entry, struct stfi_backend *backend,
                             unsigned index) {
    struct stfi_variant *variant = &entry->variants[index];
    backend->ops->discard(backend, variant->executable);
    free(variant->values);
    free(variant->bindings);
    entry->variant_count--;
    memmove(variant, variant + 1, (entry->variant_count - index) * sizeof *variant);
}

void stfi_entry_put_first(struct stfi_entry *entry, unsigned index) {
    const struct stfi_variant variant = entry->variants[index];
    memmove(entry->variants + 1, entry->variants, index * sizeof variant);
    entry->variants[0] = variant;
}

size_t stfi_entry_bytes(const struct stfi_entry *entry) {
    size_t bytes =
        sizeof *entry + entry->key.word_count * sizeof(uint32_t) + stfi_plan_bytes(&entry->plan);
    for (unsigned i = 0; i < entry->variant_count; i++)
        bytes += entry->variants[i].executable->bytes + entry->value_size + entry->binding_size;
    return bytes;
}
