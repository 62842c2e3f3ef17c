/* Parameters that a program for 0.1.0 spells out in order, with its reserved words. It is built as
 * C and as C++. It must compile without a warning. */
#include <stf/stf.h>

int main(void) {
    static const stf_param params[] = {
        {STF_PARAM_VALUE, "float", "a", sizeof(float), 0, false, NULL, NULL, {0}},
        {STF_PARAM_EACH_IN, "float", "x", sizeof(float), 0, false, NULL, NULL, {0, 0}},
        {STF_PARAM_EACH_OUT, "float", "y", sizeof(float), 0, false, NULL, NULL, {0, 0}}};
    const stf_loop_source source = {
        {"scale", __FILE__, __LINE__}, "i", params, 3, "*y = a * x;", NULL, 0, false, {0}};
    stf_context *ctx = NULL;
    const stf_loop *loop = NULL;
    if (stf_context_create(&ctx, NULL) != STF_OK)
        return 1;
    const stf_status status = stf_loop_create(ctx, &source, &loop);
    return stf_context_destroy(ctx) != STF_OK || status != STF_OK;
}
