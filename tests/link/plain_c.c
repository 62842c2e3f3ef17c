/* A plain C program, which CI also builds against the installed library. */
#include <stf/stf.h>

int main(void) {
    stf_context *ctx;
    if (stf_context_create(&ctx, NULL) != STF_OK)
        return 1;
    int values[3] = {0};
    stf_fill(ctx, stf_data_wrap(ctx, values, 3, sizeof(int)), stf_value(int, 7));
    return stf_context_destroy(ctx) == STF_OK && values[0] == 7 && values[2] == 7 ? 0 : 1;
}
