/* NULL in place of a pointer, in whatever state the context is in. */
#include "moves.h"

static int never_called(const stf_host_call *call) {
    (void)call;
    give_up(__FILE__, __LINE__, "a refused task ran");
}

static stf_status record_null(struct caller *c, unsigned which) {
    const stf_host_params host = {.function = never_called};
    const stf_arg arg = stf_value_bytes(NULL, 1);
    switch (which) {
    case 0:
        return stf_record_kernel(c->ctx, NULL, NULL, 0);
    case 1:
        return stf_record_kernel(c->ctx, &(stf_kernel_params){.launch = stf_grid(1, 1)}, NULL, 0);
    case 2:
        return stf_record_host(c->ctx, &(stf_host_params){0}, NULL, 0);
    case 3:
        return stf_record_host(c->ctx, &host, NULL, 1 + take_byte(c->in));
    case 4:
        return stf_record_host(c->ctx, &host, &arg, 1);
    case 5:
        return stf_record_stream(c->ctx, &(stf_stream_params){0}, NULL, 0);
    case 6:
        return stf_record_copy(c->ctx, NULL);
    case 7:
        return stf_record_fill(c->ctx, NULL);
    case 8:
        return stf_record_loop(c->ctx, &(stf_loop_params){0}, NULL, 0);
    case 9:
        return stf_record_background(c->ctx, &host, NULL, 1 + take_byte(c->in));
    case 10:
        return stf_record_background(c->ctx, &host, &arg, 1);
    case 11:
        return stf_record_stream_across(c->ctx, NULL, NULL, 0);
    case 12:
        return stf_record_stream_across(c->ctx, &(stf_stream_params){.function = never_called},
                                        NULL, 1 + take_byte(c->in));
    default:
        c->open.regions++;
        return stf_block_begin(c->ctx, NULL, NULL, 0);
    }
}

static stf_status call_with_null(struct caller *c, unsigned which, stf_data data) {
    switch (which) {
    case 0:
        return status_if_null(c, stf_data_is_null(stf_data_declare(c->ctx, NULL)));
    case 1:
        return stf_data_get_shape(c->ctx, data, NULL);
    case 2:
        return stf_data_set_label(c->ctx, data, NULL);
    case 3:
        return stf_data_read(c->ctx, data, NULL, 48);
    case 4:
        return stf_data_freeze(c->ctx, stf_in(data), NULL, NULL);
    case 5:
        return stf_context_is_idle(c->ctx, NULL);
    case 6:
        return stf_context_counters(c->ctx, NULL);
    case 7:
        return stf_label_next_task(c->ctx, NULL);
    case 8:
        return stf_section_push(c->ctx, NULL);
    case 9:
        return stf_recording_end(c->ctx, NULL);
    case 10:
        return stf_loop_create(c->ctx, NULL, NULL);
    case 11:
        return stf_loop_check(c->ctx, NULL);
    case 12:
        return stf_costs_load(c->ctx, NULL);
    case 13:
        return stf_event_for_data(c->ctx, data, NULL);
    case 14:
        return stf_event_for_all(c->ctx, NULL);
    case 15:
        return stf_event_query(c->ctx, c->events[0], NULL);
    case 16:
        return stf_data_read_async(c->ctx, data, NULL, 48, &(stf_event){0});
    case 17:
        return stf_data_read_early(c->ctx, data, NULL, 48);
    case 18:
        return stf_submit_to_graph(c->ctx, NULL, &(stf_export){0});
    case 19:
        return stf_submit_to_graph(c->ctx, &(cudaGraph_t){NULL}, NULL);
    case 20:
        return stf_submit_to_capture(c->ctx, NULL, &(stf_export){0});
    case 21:
        return stf_data_get_type(c->ctx, data, NULL);
    case 22:
        return stf_kernel_param_sizes(c->ctx, NULL, NULL, 0, &(size_t){0});
    case 23:
        return stf_kernel_param_sizes(c->ctx, &k_nothing, NULL, 0, NULL);
    case 24:
        return stf_kernel_param_sizes(c->ctx, &k_add, NULL, 1, &(size_t){0});
    case 25:
        return stf_place_current(c->ctx, NULL);
    default:
        c->open.places++;
        return stf_place_push(c->ctx, NULL);
    }
}

void pass_null(struct caller *c) {
    const stf_data data = take_handle(c)->data;
    const unsigned which = take_below(c->in, 41);
    c->must_fail = true;
    if (which < 14)
        TASK(c, &(struct statement){0}, record_null(c, which));
    else
        CALL(c, call_with_null(c, which - 14, data));
}
