#include "lib/trace/trace.h"

#include "lib/trace/file.h"

#include <inttypes.h>

/* About 200 MB, which a browser can still open. */
enum { MAX_EVENTS = 1000000 };

static const char *const categories[STFI_ROLES] = {
    [STFI_ROLE_KERNEL] = "kernel", [STFI_ROLE_FUSED] = "fused", [STFI_ROLE_HOST] = "host",
    [STFI_ROLE_STREAM] = "stream", [STFI_ROLE_WRITE] = "write", [STFI_ROLE_FETCH] = "copy",
};

void stfi_trace_begin(struct stfi_trace *trace, struct stfi_file *file, const char *description) {
    *trace = (struct stfi_trace){.origin = stfi_host_ns()};
    stfi_file_print(file,
                    "[{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"");
    stfi_write_escaped(file, STFI_IN_JSON, description);
    stfi_file_print(file, "\"}},\n{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"name\":\"thread_name\","
                          "\"args\":{\"name\":\"epochs\"}}");
}

/* Up to the quote that opens its name. Times are in microseconds. */
static void begin_event(struct stfi_trace *trace, struct stfi_file *file, size_t thread,
                        const char *category, uint64_t start, uint64_t length) {
    const uint64_t since = start > trace->origin ? start - trace->origin : 0;
    stfi_file_print(file,
                    ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%zu,\"cat\":\"%s\",\"ts\":%" PRIu64
                    ".%03u,\"dur\":%" PRIu64 ".%03u,\"name\":\"",
                    thread, category, since / 1000, (unsigned)(since % 1000), length / 1000,
                    (unsigned)(length % 1000));
    trace->events++;
}

/* The thread of the first track that is free for the span, or 0 when out of memory. */
static size_t take_track(struct stfi_trace *trace, struct stfi_file *file,
                         const struct stfi_span *span) {
    const size_t count = trace->tracks.size / sizeof(uint64_t);
    size_t track = 0;
    while (track < count && ((const uint64_t *)trace->tracks.bytes)[track] > span->start)
        track++;
    if (track == count) {
        if (!stfi_buffer_extend(&trace->tracks, sizeof(uint64_t)))
            return 0;
        stfi_file_print(file,
                        ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%zu,\"name\":\"thread_name\","
                        "\"args\":{\"name\":\"tasks\"}}",
                        track + 2);
    }
    ((uint64_t *)trace->tracks.bytes)[track] = span->start + span->length;
    return track + 2;
}

static void write_scope(struct stfi_file *file, const struct stfi_outline *outline,
                        uint32_t scope) {
    uint32_t path[STFI_MAX_SCOPE_DEPTH];
    uint32_t depth = 0;
    for (; scope != 0; scope = stfi_outline_scope(outline, scope)->parent)
        path[depth++] = scope;
    while (depth-- > 0) {
        stfi_write_escaped(file, STFI_IN_JSON, stfi_outline_scope(outline, path[depth])->name);
        stfi_file_print(file, "%s", depth != 0 ? " / " : "");
    }
}

static void write_item(struct stfi_file *file, const struct stfi_run *run,
                       const struct stfi_outline *outline, const struct stfi_item *item) {
    const char *text = stfi_item_text(outline, item);
    for (uint32_t i = 0; i < item->name_count; i++, text += strlen(text) + 1) {
        stfi_file_print(file, "%s", i != 0 ? " + " : "");
        stfi_write_escaped(file, STFI_IN_JSON, text);
    }
    stfi_file_print(file, "\",\"args\":{\"epoch\":%" PRIu64 ",\"task\":%u,\"note\":\"", run->number,
                    item->task + 1);
    stfi_write_escaped(file, STFI_IN_JSON, text);
    stfi_file_print(file, "\",\"in\":\"");
    write_scope(file, outline, item->scope);
    stfi_file_print(file, "\"}}");
}

static void write_epoch(struct stfi_file *file, const struct stfi_run *run, uint64_t lost) {
    stfi_file_print(file, "epoch %" PRIu64 "\",\"args\":{\"tasks\":%u,", run->number,
                    run->epoch->task_count);
    if (lost != 0)
        stfi_file_print(file, "\"untimed\":%" PRIu64 ",", lost);
    stfi_file_print(file, "\"cache\":\"%s", run->miss_reason ? "miss: " : "hit");
    stfi_write_escaped(file, STFI_IN_JSON, run->miss_reason ? run->miss_reason : "");
    stfi_file_print(file, "\"}}");
}

bool stfi_trace_add(struct stfi_trace *trace, struct stfi_file *file, const struct stfi_run *run,
                    const struct stfi_outline *outline, const struct stfi_spans *spans,
                    uint64_t start, uint64_t finish) {
    if (trace->events >= MAX_EVENTS)
        return true;
    begin_event(trace, file, 1, "epoch", start, finish - start);
    write_epoch(file, run, spans->lost);
    for (const struct stfi_span *span = spans->spans; span < spans->spans + spans->count; span++) {
        const struct stfi_item *item = &outline->items[span->op];
        const size_t thread = take_track(trace, file, span);
        if (thread == 0)
            return false;
        begin_event(trace, file, thread, categories[item->role], span->start, span->length);
        write_item(file, run, outline, item);
    }
    if (trace->events >= MAX_EVENTS) {
        begin_event(trace, file, 1, "epoch", finish, 0);
        stfi_file_print(file, "the trace is full; later epochs are left out\"}");
    }
    return true;
}

void stfi_trace_end(struct stfi_trace *trace, struct stfi_file *file) {
    stfi_file_print(file, "]\n");
    stfi_buffer_free(&trace->tracks);
}
