#include "lib/optimise/settings.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    stf_pass pass;
} passes[] = {
    {"fuse", STF_PASS_FUSE},   {"registers", STF_PASS_REGISTERS},
    {"fold", STF_PASS_FOLD},   {"resident", STF_PASS_RESIDENT},
    {"lanes", STF_PASS_LANES}, {"overlap", STF_PASS_OVERLAP},
    {"fills", STF_PASS_FILLS}, {"priorities", STF_PASS_PRIORITIES},
    {"all", STF_PASS_ALL},
};

static unsigned pass_named(const char *name, size_t length) {
    for (size_t i = 0; i < sizeof passes / sizeof *passes; i++)
        if (strlen(passes[i].name) == length && strncmp(passes[i].name, name, length) == 0)
            return passes[i].pass;
    return 0;
}

static stf_status read_passes_off(unsigned *passes_off, struct stfi_error *error) {
    for (const char *next = getenv("STF_PASSES_OFF"); next && *next != '\0';) {
        const size_t length = strcspn(next, ", ");
        const unsigned pass = pass_named(next, length);
        if (pass == 0 && length != 0)
            return stfi_fail(
                error, STF_ERROR_INVALID_ARGUMENT,
                "STF_PASSES_OFF names '%.*s', and takes fuse, registers, fold, "
                "resident, lanes, overlap, fills, priorities or all, with commas between",
                length < 40 ? (int)length : 40, next);
        *passes_off |= pass;
        next += length + (next[length] != '\0');
    }
    return STF_OK;
}

stf_status stfi_optimiser_read_environment(struct stfi_optimiser_settings *settings,
                                           struct stfi_error *error) {
    const char *fusion = getenv("STF_FUSION");
    *settings =
        (struct stfi_optimiser_settings){.fuse_at_once = fusion && strcmp(fusion, "at-once") == 0};
    if (fusion && *fusion != '\0' && !settings->fuse_at_once && strcmp(fusion, "when-it-pays") != 0)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "STF_FUSION is '%.40s', and must be at-once or when-it-pays", fusion);
    return read_passes_off(&settings->passes_off, error);
}
