/* An exit handler needs a second copy of NVRTC, which the limit on a file's size rules out. It must
 * get an error, and not a signal. */
#include <stf/stf.h>

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

STF_LOOP(early, (i), (STF_EACH_OUT(int64_t, x)), { *x = i; });

STF_LOOP(late, (i), (STF_EACH_OUT(int64_t, x)), { *x = -i; });

static stf_context *ctx;

static void finish(void) {
    const struct rlimit limit = {1 << 20, 1 << 20};
    const bool is_refused = ctx && setrlimit(RLIMIT_FSIZE, &limit) == 0 &&
                            stf_loop_check(ctx, &late) == STF_ERROR_COMPILE;
    _exit(is_refused ? 0 : 1);
}

int main(void) {
    if (stf_disk_cache_configure(&(stf_disk_cache_params){.disabled = true}) != STF_OK ||
        atexit(finish) != 0 ||
        stf_context_create(&ctx, &(stf_context_params){.backend = STF_HOST_BACKEND}) != STF_OK ||
        stf_loop_check(ctx, &early) != STF_OK)
        _exit(1);
    return 1; /* the handler has the last word */
}
