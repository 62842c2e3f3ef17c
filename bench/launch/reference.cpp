#include "reference.hpp"

#include <algorithm>

namespace bench::launch {

Contents initial_contents(const Program &program) {
    Contents contents(program.sets * set_size(program) * program.words);
    for (size_t i = 0; i < contents.size(); i++)
        contents[i] = mix(1, static_cast<Word>(i));
    return contents;
}

void run_on_host(const Program &program, unsigned epoch, Contents &contents) {
    const size_t words = program.words;
    const std::vector<Word> zeros(words, 0);
    Word *const set = &contents[set_start(program, epoch) * words];

    for (size_t index = 0; index < program.tasks.size(); index++) {
        const Task &task = program.tasks[index];
        const Word value =
            task.kind == Kind::host ? host_value(index) : kernel_value(program, index, epoch);
        Word *const output = set + task.output * words;
        const Word *inputs[] = {output, zeros.data(), zeros.data()};
        for (unsigned i = 0; i < input_count(task.kind); i++)
            inputs[i] = set + task.inputs[i] * words;
        for (size_t i = 0; i < words; i++)
            output[i] = mix(value, inputs[0][i], inputs[1][i], inputs[2][i]);
    }
}

bool same_result(const Program &program, const Contents &a, const Contents &b) {
    for (unsigned set = 0; set < program.sets; set++) {
        const size_t begin = (set_start(program, set) + primer_buffers) * program.words;
        const size_t end = (set_start(program, set) + program.buffer_count) * program.words;
        if (!std::equal(a.data() + begin, a.data() + end, b.data() + begin))
            return false;
    }
    return true;
}

} // namespace bench::launch
