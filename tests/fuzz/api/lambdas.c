/* What stf/lambda.cuh calls. The lambda is a struct that works only while its copy lives. */
#include "moves.h"

#include <stf/lambda_task.h>

#include <stdlib.h>

enum { ALIVE = 0x600d };

struct body {
    int *state;
};

struct copy {
    struct body body;
    int state;
};

static void *copy_body(const void *body) {
    (void)body;
    struct copy *copy = malloc(sizeof *copy);
    if (copy)
        *copy = (struct copy){{&copy->state}, ALIVE};
    return copy;
}

static void destroy_body(void *copy) {
    *(volatile int *)&((struct copy *)copy)->state = 0;
    free(copy);
}

static int call_body(const stf_host_call *call) {
    require(*stf_host_value(call, 1, struct body).state == ALIVE, "a lambda ran after its end");
    return 0;
}

/* It has no kernel, so a device refuses it. Many at once make the context look for ended copies. */
void record_lambdas(struct caller *c) {
    stf_box box = {1 + (unsigned)take_number(c->in, STF_MAX_RANK), {0}, {0}};
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        box.upper[d] = (int64_t)take_number(c->in, 9);
    stf_lambda_result_ result = {.size = WORD, .type = STF_TYPE_UINT32};
    stf_lambda_ lambda = {&box, &result, take_one_in(c->in, 8), copy_body, destroy_body, {0}};
    if (lambda.result_count != 0) {
        const struct handle *handle = take_handle_like(c, WORD, 1);
        result.data = handle->data;
        c->must_fail |= handle->params.shape.element_size != WORD ||
                        stf_shape_count(&handle->params.shape) != 1 ||
                        handle->whole->params.read_only;
    }
    lambda.reserved[1] = take_reserved(c);
    c->must_fail |= box.rank < 1 || box.rank > STF_MAX_RANK;
    const stf_kernel_params params = {{.host = call_body}, stf_grid(1, 1), take_site(c), {0}};
    const struct body original = {NULL};
    stf_arg args[] = {stf_value(int, 0), stf_value_bytes(&original, sizeof original)};

    const stf_place host = stf_place_host();
    const bool pushes = !take_one_in(c->in, 16);
    const bool is_accepted = !pushes || stf_place_push(c->ctx, &host) == STF_OK;
    c->epoch_has_refusal |= !is_accepted;
    stf_status status = STF_OK;
    for (unsigned left = take_one_in(c->in, 2) ? 40 : 1; left > 0 && status == STF_OK; left--) {
        args[1].as.value.bytes = &original;
        status = TASK(c, NULL, stf_record_lambda_(c->ctx, &params, &lambda, args, COUNT_OF(args)));
    }
    if (pushes)
        require_ok(c->ctx, stf_place_pop(c->ctx));
}
