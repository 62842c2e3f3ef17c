#include "lib/watch/critical.h"

uint64_t stfi_critical_path(const struct stfi_picture *picture, struct stfi_chain_end *ends) {
    const struct stfi_edges *edges = &picture->edges;
    uint32_t last = 0;
    for (uint32_t op = 0; op < edges->node_count; op++) {
        struct stfi_chain_end end = {.previous = STFI_NONE};
        for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++)
            if (ends[edges->from[e]].ns >= end.ns)
                end = (struct stfi_chain_end){ends[edges->from[e]].ns, edges->from[e], false};
        end.ns += picture->timings[op].ns;
        ends[op] = end;
        last = end.ns >= ends[last].ns ? op : last;
    }
    for (uint32_t op = last; op != STFI_NONE && picture->whole.runs != 0; op = ends[op].previous)
        ends[op].critical = true;
    return ends[last].ns;
}
