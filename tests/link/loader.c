/* loader PLUGIN OTHER: a program with neither stf nor OpenMP loads, runs and unloads the plugin
 * several times. Then a child does so with the other, which must have its own copy of stf. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static bool load_and_run(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    void *symbol = plugin ? dlsym(plugin, "plugin_run") : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", dlerror());
        return false;
    }
    bool (*run)(void) = NULL;
    memcpy(&run, &symbol, sizeof run);
    /* Threads that were left in unloaded code get time to crash. */
    return run() && dlclose(plugin) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD) &&
           nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL) == 0;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    for (int round = 0; round < 5; round++)
        if (!load_and_run(argv[1]))
            return 1;
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(!load_and_run(argv[2]));
    }
    int outcome = -1;
    return child < 0 || waitpid(child, &outcome, 0) != child || outcome != 0;
}
