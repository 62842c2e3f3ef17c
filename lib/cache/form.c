#include "lib/cache/form.h"

#include <stdlib.h>
#include <string.h>

static void *duplicate(const void *bytes, size_t size) {
    void *copy = malloc(size ? size : 1);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

stf_status stfi_form_create(const struct stfi_job *job, const uint32_t *tasks,
                            struct stfi_tuning tuning, struct stfi_error *error,
                            struct stfi_form **form) {
    struct stfi_form *made = calloc(1, sizeof *made + stfi_key_datum_count(job->key) + 1);
    if (!made)
        return stfi_fail_host_memory(error, "a cache entry");
    const stf_status status = stfi_plan_make(job->key, tuning, &made->plan, error);
    if (status != STF_OK) {
        free(made);
        return status;
    }
    for (uint32_t op = 0; tasks && op < made->plan.schedule.op_count; op++)
        made->plan.schedule.ops[op].task = tasks[made->plan.schedule.ops[op].task];
    made->value_size = job->value_size;
    made->binding_size = job->binding_size;
    made->changes = (uint8_t *)(made + 1);
    *form = made;
    return STF_OK;
}

void stfi_form_destroy(struct stfi_form *form, struct stfi_backend *backend) {
    if (!form)
        return;
    stfi_form_keep_variants(form, backend, 0);
    stfi_plan_free(&form->plan);
    free(form);
}

stf_status stfi_form_add_variant(struct stfi_form *form, struct stfi_backend *backend,
                                 const struct stfi_job *job) {
    struct stfi_variant variant = {
        .values = duplicate(job->values, job->value_size),
        .bindings = duplicate(job->bindings, form->binding_size),
    };
    const stf_status status = variant.values && variant.bindings
                                  ? backend->ops->build(backend, job, &variant.executable)
                                  : stfi_fail_host_memory(backend->error, "a cache entry");
    if (status != STF_OK) {
        free(variant.values);
        free(variant.bindings);
        return status;
    }
    form->variants[form->variant_count] = variant;
    stfi_form_put_first(form, form->variant_count++);
    return STF_OK;
}

void stfi_form_drop_variant(struct stfi_form *form, struct stfi_backend *backend, unsigned index) {
    struct stfi_variant *variant = &form->variants[index];
    backend->ops->discard(backend, variant->executable);
    free(variant->values);
    free(variant->bindings);
    form->variant_count--;
    memmove(variant, variant + 1, (form->variant_count - index) * sizeof *variant);
}

void stfi_form_keep_variants(struct stfi_form *form, struct stfi_backend *backend, unsigned most) {
    while (form->variant_count > most)
        stfi_form_drop_variant(form, backend, form->variant_count - 1);
}

void stfi_form_put_first(struct stfi_form *form, unsigned index) {
    const struct stfi_variant variant = form->variants[index];
    memmove(form->variants + 1, form->variants, index * sizeof variant);
    form->variants[0] = variant;
}

size_t stfi_form_bytes(const struct stfi_form *form) {
    size_t bytes = sizeof *form + stfi_plan_bytes(&form->plan);
    for (unsigned i = 0; i < form->variant_count; i++)
        bytes += form->variants[i].executable->bytes + form->value_size + form->binding_size;
    return bytes;
}
