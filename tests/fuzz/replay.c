/* Stands in for libFuzzer, so that any compiler can run a target:
 *
 *     NAME FILE...         runs those inputs
 *     NAME                 runs STF_RANDOM_COUNT random ones, from STF_RANDOM_SEED on
 *     NAME --write FOLDER  writes random ones there, for libFuzzer to start from */
#include "random/dice.h"
#include "target.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { LONGEST_INPUT = 1 << 16, RANDOM_INPUT = 1500, FIRST_CORPUS = 200 };

static uint8_t bytes[LONGEST_INPUT];
static char last_words[64];

static size_t read_input(const char *path) {
    FILE *file = fopen(path, "rb");
    require(file, "cannot open %s", path);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    require(feof(file) && fclose(file) == 0, "cannot read all of %s", path);
    return size;
}

/* Random bytes, or for a target with words mostly those. */
static size_t draw_input(uint64_t seed) {
    struct dice dice = {seed, 0};
    random_bytes(bytes, RANDOM_INPUT, dice_bits(&dice));
    unsigned word_count = 0;
    while (fuzz_words[word_count])
        word_count++;
    if (word_count == 0)
        return dice_below(&dice, RANDOM_INPUT);
    size_t size = 0;
    for (unsigned left = dice_below(&dice, 8); left > 0; left--) {
        const bool opens = size == 0 && dice_chance(&dice, 80);
        const char *word = fuzz_words[opens ? 0 : dice_below(&dice, word_count)];
        memcpy(bytes + size, word, strlen(word) + 1);
        size += strlen(word) + dice_chance(&dice, 20);
    }
    return size;
}

static void write_inputs(const char *folder) {
    for (unsigned seed = 1; seed <= FIRST_CORPUS; seed++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/random-%u", folder, seed);
        const size_t size = draw_input(seed);
        FILE *file = fopen(path, "wb");
        require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0,
                "cannot write %s", path);
    }
}

static void name_the_seed(int number) {
    (void)number;
    if (write(STDERR_FILENO, last_words, strlen(last_words)) < 0)
        _exit(1);
}

/* A sanitizer's handler has more to say, and stays. */
static void name_the_seed_at(int number) {
    const struct sigaction once = {.sa_handler = name_the_seed, .sa_flags = SA_RESETHAND};
    struct sigaction old;
    require(sigaction(number, NULL, &old) == 0 &&
                (old.sa_handler != SIG_DFL || sigaction(number, &once, NULL) == 0),
            "cannot catch signal %d", number);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "--write") == 0) {
        write_inputs(argv[2]);
        return 0;
    }
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++)
        LLVMFuzzerTestOneInput(bytes, read_input(argv[i]));
    if (argc > 1)
        return 0;

    name_the_seed_at(SIGABRT);
    name_the_seed_at(SIGSEGV);
    const uint64_t first = world_setting("STF_RANDOM_SEED", 1);
    const uint64_t count = world_setting("STF_RANDOM_COUNT", 1000);
    for (uint64_t seed = first; seed - first < count; seed++) {
        snprintf(last_words, sizeof last_words, "with STF_RANDOM_SEED=%" PRIu64 "\n", seed);
        LLVMFuzzerTestOneInput(bytes, draw_input(seed));
    }
    printf("%" PRIu64 " inputs passed\n", count);
    return 0;
}
