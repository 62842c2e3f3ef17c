#include "lib/trace/document.h"
#include "lib/trace/file.h"

#include <inttypes.h>
#include <stdlib.h>

struct stfi_chain_end {
    uint64_t ns;       /* of the longest chain that ends with the operation */
    uint32_t previous; /* in that chain, or STFI_NONE */
    bool critical;
};

/* The critical path: the chain of dependent operations that took longest. An operation in a loop's
 * body weighs as much as all its iterations. */

/* Fills `ends`, by operation, and returns the path's time over all timed launches. With no times,
 * nothing is critical. */
static uint64_t critical_path(const struct stfi_drawing *drawing, struct stfi_chain_end *ends) {
    const struct stfi_edges *edges = &drawing->edges;
    uint32_t last = 0;
    for (uint32_t op = 0; op < edges->node_count; op++) {
        struct stfi_chain_end end = {.previous = STFI_NONE};
        for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++)
            if (ends[edges->from[e]].ns >= end.ns)
                end = (struct stfi_chain_end){ends[edges->from[e]].ns, edges->from[e], false};
        end.ns += drawing->timings[op].ns;
        ends[op] = end;
        last = end.ns >= ends[last].ns ? op : last;
    }
    for (uint32_t op = last; op != STFI_NONE && drawing->whole.runs != 0; op = ends[op].previous)
        ends[op].critical = true;
    return ends[last].ns;
}

/* Of one drawing. Graphviz takes minutes for more. */
enum { MAX_DRAWN = 2000 };

#define CRITICAL "color=\"#d62728\", penwidth=2.2"

static const char *const looks[STFI_ROLES] = {
    [STFI_ROLE_JOIN] = "shape=point",
    [STFI_ROLE_MARKER] = "shape=hexagon, style=filled, fillcolor=\"#eeeeee\", margin=0.02",
    [STFI_ROLE_EMPTY] = "style=\"rounded,dashed\"",
    [STFI_ROLE_KERNEL] = "fillcolor=\"#dbe9f6\"",
    [STFI_ROLE_FUSED] = "fillcolor=\"#d5efd0\"",
    [STFI_ROLE_HOST] = "fillcolor=\"#fde3c8\"",
    [STFI_ROLE_STREAM] = "fillcolor=\"#e6dcf3\"",
    [STFI_ROLE_WRITE] = "fillcolor=\"#f2f2f2\"",
    [STFI_ROLE_FETCH] = "style=\"filled,dashed\", fillcolor=\"#fff7c2\"",
};

struct drawing {
    struct stfi_file *file;
    const struct stfi_drawing *drawing;
    uint32_t number;
    uint32_t drawn;
    const struct stfi_chain_end *ends;
};

static void write_timing(const struct drawing *d, const struct stfi_timing *timing) {
    const uint64_t launches = d->drawing->whole.runs;
    stfi_file_print(d->file, "\\n%s",
                    stfi_time_text((double)timing->ns / (double)timing->runs).text);
    if (timing->runs > launches)
        stfi_file_print(d->file, " \xc3\x97 %" PRIu64, (timing->runs + launches / 2) / launches);
    else if (timing->runs < launches)
        stfi_file_print(d->file, " (%" PRIu64 " run%s)", timing->runs, stfi_plural(timing->runs));
}

static void write_node(const struct drawing *d, uint32_t op) {
    const struct stfi_item *item = &d->drawing->outline.items[op];
    const char *text = stfi_item_text(&d->drawing->outline, item);
    stfi_file_print(d->file, "    n%u_%u [label=\"", d->number, op);
    for (uint32_t i = 0; i <= item->name_count; i++, text += strlen(text) + 1) {
        stfi_file_print(d->file, "%s", i != 0 && *text != '\0' ? "\\n" : "");
        stfi_write_escaped(d->file, STFI_IN_DOT, text);
    }
    if (d->drawing->timings[op].runs != 0)
        write_timing(d, &d->drawing->timings[op]);
    stfi_file_print(d->file, "\", %s%s];\n", looks[item->role],
                    d->ends[op].critical ? ", " CRITICAL : "");
}

static bool is_drawn(const struct drawing *d, uint32_t op) {
    return op < d->drawn && d->drawing->outline.items[op].role != STFI_ROLE_HIDDEN;
}

static void open_scope(const struct drawing *d, uint32_t number) {
    const struct stfi_scope *scope = stfi_outline_scope(&d->drawing->outline, number);
    stfi_file_print(d->file, "  subgraph cluster_%u_%u {\n    label=\"", d->number, number);
    stfi_write_escaped(d->file, STFI_IN_DOT, scope->name);
    stfi_file_print(d->file, "\"; labeljust=l; style=\"%s\";\n",
                    scope->is_region ? "rounded,dashed" : "rounded");
}

/* The first scope from `first` on that has a node of its own, or STFI_NONE. */
static uint32_t next_with_node(const struct drawing *d, uint32_t first) {
    uint32_t found = STFI_NONE;
    for (uint32_t op = 0; op < d->drawn; op++) {
        const uint32_t scope = d->drawing->outline.items[op].scope;
        if (is_drawn(d, op) && scope >= first && scope < found)
            found = scope;
    }
    return found;
}

/* Closes and opens clusters, to get from inside one scope to inside another. */
static void change_scope(const struct drawing *d, uint32_t from, uint32_t to) {
    const struct stfi_outline *outline = &d->drawing->outline;
    uint32_t entered[STFI_MAX_SCOPE_DEPTH];
    uint32_t count = 0;
    while (from != to) {
        if (to > from) {
            entered[count++] = to;
            to = stfi_outline_scope(outline, to)->parent;
        } else {
            stfi_file_print(d->file, "  }\n");
            from = stfi_outline_scope(outline, from)->parent;
        }
    }
    while (count != 0)
        open_scope(d, entered[--count]);
}

/* A scope with no node in it, as when its loops are part of a larger kernel, gets no cluster. */
static void write_scopes(const struct drawing *d) {
    uint32_t open = 0;
    for (uint32_t scope = 0; (scope = next_with_node(d, scope)) != STFI_NONE; scope++) {
        change_scope(d, open, scope);
        open = scope;
        for (uint32_t op = 0; op < d->drawn; op++)
            if (is_drawn(d, op) && d->drawing->outline.items[op].scope == scope)
                write_node(d, op);
    }
    change_scope(d, open, 0);
}

static void write_edges(const struct drawing *d) {
    const struct stfi_edges *edges = &d->drawing->edges;
    for (uint32_t op = 0; op < d->drawn; op++) {
        for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++) {
            const uint32_t from = edges->from[e];
            const bool critical = d->ends[op].critical && d->ends[op].previous == from;
            if (is_drawn(d, from) && is_drawn(d, op))
                stfi_file_print(d->file, "    n%u_%u -> n%u_%u%s;\n", d->number, from, d->number,
                                op, critical ? " [" CRITICAL "]" : "");
        }
    }
}

static void write_title(const struct drawing *d, uint64_t critical_ns) {
    const struct stfi_drawing *drawing = d->drawing;
    const double timed = (double)drawing->whole.runs;
    stfi_file_print(d->file,
                    "    label=\"epoch %" PRIu64 ": %u task%s, launched %" PRIu64 " time%s",
                    drawing->first_epoch, drawing->task_count, stfi_plural(drawing->task_count),
                    drawing->launches, stfi_plural(drawing->launches));
    if (drawing->whole.runs != 0)
        stfi_file_print(d->file, "\\nmean %s, critical path %s",
                        stfi_time_text((double)drawing->whole.ns / timed).text,
                        stfi_time_text((double)critical_ns / timed).text);
    if (d->drawn < drawing->outline.item_count)
        stfi_file_print(d->file, "\\nthe first %u of %u nodes", d->drawn,
                        drawing->outline.item_count);
    stfi_file_print(d->file, "\";\n");
}

static bool write_drawing(struct stfi_file *file, const struct stfi_drawing *drawing,
                          uint32_t number) {
    const uint32_t count = drawing->outline.item_count;
    struct stfi_chain_end *ends = calloc(count, sizeof *ends);
    if (!ends)
        return false;
    const struct drawing d = {file, drawing, number, count < MAX_DRAWN ? count : MAX_DRAWN, ends};
    stfi_file_print(file, "  subgraph cluster_%u {\n", number);
    write_title(&d, critical_path(drawing, ends));
    write_scopes(&d);
    write_edges(&d);
    stfi_file_print(file, "  }\n");
    free(ends);
    return true;
}

bool stfi_dot_write(struct stfi_file *file, const struct stfi_document *document) {
    stfi_file_print(file,
                    "digraph stf {\n"
                    "  graph [fontname=Helvetica, fontsize=11, color=\"#999999\", ranksep=0.3, "
                    "newrank=true];\n"
                    "  node [fontname=Helvetica, fontsize=10, shape=box, style=\"rounded,filled\", "
                    "color=\"#555555\", height=0.25];\n"
                    "  edge [color=\"#555555\", arrowsize=0.7];\n");
    bool ok = true;
    for (uint32_t i = 0; i < document->count; i++)
        ok &= write_drawing(file, &document->drawings[i], i);
    if (document->dropped_launches != 0)
        stfi_file_print(file, "  label=\"not drawn: %" PRIu64 " epoch%s of rare structures\";\n",
                        document->dropped_launches, stfi_plural(document->dropped_launches));
    stfi_file_print(file, "}\n");
    return ok;
}
