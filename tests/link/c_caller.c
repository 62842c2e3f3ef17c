/* A C program with no CUDA header, whose kernel lives in a third library. */
#include "axpy.h"
#include "check.h"

#include <stdlib.h>

static stf_status record_import(stf_context *ctx, size_t n, int a, stf_data x, stf_data y) {
    return stf_kernel(ctx, axpy_task, stf_grid_for(n, 128), stf_value(size_t, n), stf_value(int, a),
                      stf_in(x), stf_inout(y));
}

int main(void) {
    return check_axpy("imported kernel", record_import) ? EXIT_SUCCESS : EXIT_FAILURE;
}
