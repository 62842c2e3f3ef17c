/* Compiled with the release's headers. */
#include "released_loops.h"

VISITING_LOOP(visit);

stf_status run_released_visit(stf_context *ctx, stf_box box, stf_data own, stf_data at,
                              stf_data count) {
    return stf_run(ctx, visit, box, own, at, count);
}
