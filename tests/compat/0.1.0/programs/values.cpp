// How long C++'s values last. As it stands it compiles and passes; with any WRONG_ macro it must
// not compile.
#include <stf/stf.h>

struct Large {
    int numbers[8];
};

static int add_up(const stf_host_call *call) {
    *stf_host_pointer(call, 2, int) =
        stf_host_value(call, 0, int) + stf_host_value(call, 1, Large).numbers[7];
    return 0;
}

static int never(const stf_host_call * /*call*/) {
    return 1;
}

int main(int argc, char ** /*argv*/) {
    stf_context_params on_host = {};
    on_host.backend = STF_HOST_BACKEND;
    stf_context *ctx = nullptr;
    if (stf_context_create(&ctx, &on_host) != STF_OK)
        return 1;
    const Large large = {{0, 0, 0, 0, 0, 0, 0, 100}};
    int listed = 0;
    int streamed = 0;
    Large filled = {};

    const auto kept = stf_value(Large, large);
    const stf_arg args[] = {stf_value(int, argc + 41), kept,
                            stf_out(stf_data_wrap(ctx, &listed, 1, sizeof listed))};
    stf_host_params params = {};
    params.function = add_up;
    stf_record_host(ctx, &params, args, 3);
    stf_stream(ctx, stf_with_host(never, add_up), stf_value(int, 1), stf_value(Large, large),
               stf_out(stf_data_wrap(ctx, &streamed, 1, sizeof streamed)));
    stf_fill(ctx, stf_data_wrap(ctx, &filled, 1, sizeof filled), stf_value(Large, large));

#if defined(WRONG_DANGLES) // in a variable
    const stf_arg dangling[] = {stf_value(Large, large)};
#elif defined(WRONG_BARE) // wrap each argument
    stf_host(ctx, never, 3U);
#endif
    return stf_context_destroy(ctx) != STF_OK || listed != 142 || streamed != 101 ||
           filled.numbers[7] != 100;
}
