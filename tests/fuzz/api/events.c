/* Events and asynchronous reads. */
#include "moves.h"

static void check_read(struct read *read) {
    if (read->is_open)
        check_elements(&(struct elements){read->expected, read->known, read->layout}, read->found,
                       &read->layout);
    read->is_open = false;
}

void check_reads(struct caller *c) {
    for (size_t i = 0; i < MAX_KEPT; i++)
        check_read(&c->reads[i]);
}

void start_read(struct caller *c) {
    struct read *read = &c->reads[take_below(c->in, MAX_KEPT)];
    if (read->is_open) {
        if (CALL(c, stf_event_wait(c->ctx, read->event)) == STF_OK)
            check_read(read);
        return;
    }
    const struct handle *handle = take_handle(c);
    const struct elements *elements = &handle->elements;
    const bool has_wrong_size = take_mistake(c->in);
    const size_t size = layout_bytes(&elements->layout) + has_wrong_size;
    c->must_fail |= has_wrong_size;
    if (CALL(c, stf_data_read_async(c->ctx, handle->data, read->found, size, &read->event)) !=
        STF_OK)
        return;
    read->is_open = true;
    read->layout = layout_packed(elements->layout);
    layout_copy(read->expected, &read->layout, elements->bytes, &elements->layout);
    layout_copy(read->known, &read->layout, elements->known, &elements->layout);
}

void make_event(struct caller *c) {
    stf_event *event = &c->events[take_below(c->in, MAX_KEPT)];
    if (take_one_in(c->in, 2)) {
        const struct handle *handle = take_handle(c);
        CALL(c, stf_event_for_data(c->ctx, handle->data, event));
        return;
    }
    c->must_fail = c->open.regions != 0 || c->open.recording || c->epoch_has_refusal;
    if (CALL(c, stf_event_for_all(c->ctx, event)) == STF_OK && take_one_in(c->in, 2) &&
        CALL(c, stf_event_wait(c->ctx, *event)) == STF_OK)
        check_reads(c);
}

void use_event(struct caller *c) {
    struct caller *owner = take_mistake(c->in) ? c->other : c;
    const unsigned number = take_below(c->in, MAX_KEPT);
    struct read *read = owner->reads[number].is_open ? &owner->reads[number] : NULL;
    const stf_event event = read ? read->event : owner->events[number];
    const unsigned which = take_below(c->in, 3);
    bool done = false;
    c->must_fail = owner != c || event.context_ == 0;
    if (which == 0)
        CALL(c, stf_event_precede(c->ctx, event, outside_stream(c)));
    else if (which == 1)
        CALL(c, stf_event_query(c->ctx, event, &done));
    else
        done = CALL(c, stf_event_wait(c->ctx, event)) == STF_OK;
    if (done && read)
        check_read(read);
}
