/* Compiled and never run. As it stands it must compile; with any WRONG_ macro it must not. */
#include <stf/stf.h>

void record(stf_context *ctx, stf_host_function function, stf_data x);

void record(stf_context *ctx, stf_host_function function, stf_data x) {
    stf_host(ctx, function, stf_in(x), stf_value(int, 3));
#if defined(WRONG_LAST) // incompatible type
    stf_host(ctx, function, stf_in(x), 3);
#elif defined(WRONG_FIRST) // incompatible type
    stf_host(ctx, function, 3, stf_in(x));
#endif
}
