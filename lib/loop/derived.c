#include "lib/loop/derived.h"

#include "lib/codegen/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOLD_BODY "*stf_total_ = %s(*stf_total_, stf_term_);"

/* One allocation, which the registry frees by its first member. Other text is the original's. */
struct derived {
    stf_loop loop;
    stf_param params[STF_MAX_LOOP_PARAMS];
    char body[];
};

static struct derived *copy_of(const stf_loop *loop, size_t body_size) {
    struct derived *made = calloc(1, sizeof *made + body_size);
    if (!made)
        return NULL;
    made->loop = *loop;
    made->loop.source.params =
        memcpy(made->params, loop->source.params, loop->source.param_count * sizeof(stf_param));
    return made;
}

static stf_status adopt(struct stfi_registry *registry, struct derived *made, const stf_loop **kept,
                        struct stfi_error *error) {
    const stf_status status = stfi_registry_adopt(registry, &made->loop, error);
    if (status == STF_OK)
        *kept = &made->loop;
    return status;
}

static bool accumulates(const stf_loop_source *source) {
    for (size_t i = 0; i < source->param_count; i++)
        if (source->params[i].accumulate)
            return true;
    return false;
}

stf_status stfi_loop_for_part(struct stfi_registry *registry, struct stfi_known_loop *known,
                              const stf_loop **loop, struct stfi_error *error) {
    *loop = known->for_part ? known->for_part : known->description.loop;
    if (!accumulates(&(*loop)->source))
        return STF_OK;
    struct derived *made = copy_of(*loop, 0);
    if (!made)
        return stfi_fail_host_memory(error, "a loop");
    for (size_t i = 0; i < made->loop.source.param_count; i++)
        made->params[i].accumulate = false;
    const stf_status status = adopt(registry, made, &known->for_part, error);
    *loop = known->for_part;
    return status;
}

stf_status stfi_loop_for_total(struct stfi_registry *registry, struct stfi_known_loop *known,
                               size_t param, const stf_loop **loop, struct stfi_error *error) {
    *loop = known->for_total[param];
    if (*loop)
        return STF_OK;
    const stf_param *total = &known->description.loop->source.params[param];
    const size_t body_size = sizeof FOLD_BODY + strlen(stfi_combine_of(total));
    struct derived *made = copy_of(known->description.loop, body_size);
    if (!made)
        return stfi_fail_host_memory(error, "a loop");
    (void)snprintf(made->body, body_size, FOLD_BODY, stfi_combine_of(total));
    made->params[0] = (stf_param){.kind = STF_PARAM_EACH_IN,
                                  .type = total->type,
                                  .name = "stf_term_",
                                  .size = total->size,
                                  .alignment = total->alignment};
    made->params[1] = *total;
    made->params[1].name = "stf_total_";
    made->loop.source.param_count = 2;
    made->loop.source.indices = "stf_part_";
    made->loop.source.body = made->body;
    const stf_status status = adopt(registry, made, &known->for_total[param], error);
    *loop = known->for_total[param];
    return status;
}
