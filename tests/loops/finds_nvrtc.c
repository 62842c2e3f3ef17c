/* finds-nvrtc [LIBRARY]: compiles a loop, after loading the library as another part of a program
 * might have. */
#include <stf/stf.h>

#include <dlfcn.h>
#include <stdio.h>

STF_LOOP(twice, (i), (STF_EACH_INOUT(double, x)), { *x *= 2; });

int main(int argc, char **argv) {
    if (argc > 1 && !dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL)) {
        puts(dlerror());
        return 1;
    }
    stf_context *ctx = NULL;
    if (stf_context_create(&ctx, &(stf_context_params){.backend = STF_HOST_BACKEND}) != STF_OK)
        return 1;
    const stf_status status = stf_loop_check(ctx, &twice);
    puts(stf_error_message(ctx));
    return stf_context_destroy(ctx) != STF_OK || status != STF_OK;
}
