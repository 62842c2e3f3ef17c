/* identifies-nvrtc STEP...: takes the steps in order, and prints a line for each that is not
 * silent.
 *
 *     identify       the identity, as several threads get it at once, and whether NVRTC is loaded
 *     open           the version of the NVRTC that stf opens
 *     load FILE      loads a library, as another part of a program might
 *     move FROM TO   renames a file */
#define _GNU_SOURCE /* dl_iterate_phdr */

#include "graph/jit/nvrtc_library.h"

#include <dlfcn.h>
#include <link.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

struct answer {
    pthread_t thread;
    char identity[64];
    int version;
    struct stfi_error error;
};

static void *ask(void *user) {
    struct answer *answer = user;
    if (stfi_nvrtc_identify(answer->identity, &answer->version, &answer->error) == STF_OK)
        return answer;
    puts(answer->error.message);
    return NULL;
}

static int is_nvrtc(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    return strstr(object->dlpi_name, "libnvrtc") != NULL;
}

static bool identify(void) {
    enum { THREADS = 4 };
    static struct answer answers[THREADS];
    bool agree = true;
    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&answers[i].thread, NULL, ask, &answers[i]) != 0)
            return false;
    for (size_t i = 0; i < THREADS; i++) {
        void *result = NULL;
        agree &= pthread_join(answers[i].thread, &result) == 0 && result &&
                 strcmp(answers[i].identity, answers[0].identity) == 0;
    }
    printf("%d: %s, %s\n", answers[0].version, answers[0].identity,
           dl_iterate_phdr(is_nvrtc, NULL) ? "loaded" : "not loaded");
    return agree;
}

static bool open_nvrtc(void) {
    struct stfi_error error;
    void *library = NULL;
    if (stfi_nvrtc_open(&library, &error) != STF_OK) {
        puts(error.message);
        return false;
    }
    void *function = dlsym(library, "nvrtcVersion");
    __typeof__(nvrtcVersion) *get_version = NULL;
    memcpy(&get_version, &function, sizeof function);
    int major = 0;
    int minor = 0;
    return get_version && get_version(&major, &minor) == NVRTC_SUCCESS &&
           printf("%d\n", 1000 * major + 10 * minor) > 0;
}

int main(int argc, char **argv) {
    bool ok = true;
    for (int i = 1; ok && i < argc; i++) {
        if (strcmp(argv[i], "load") == 0 && i + 1 < argc) {
            ok = dlopen(argv[++i], RTLD_NOW) != NULL;
        } else if (strcmp(argv[i], "move") == 0 && i + 2 < argc) {
            ok = rename(argv[i + 1], argv[i + 2]) == 0;
            i += 2;
        } else {
            ok = strcmp(argv[i], "open") == 0 ? open_nvrtc() : identify();
        }
    }
    return !ok;
}
