// requests: a server whose every request goes through another sequence of layers.
#include "trials.hpp"
#include "workloads.hpp"

#include <algorithm>
#include <random>

namespace bench::engine {
namespace {

// Every layer adds its result to the state, and writes its intermediates a to e before it reads
// them. Each kind of layer has two buffers of weights, which nothing writes.
enum : Buffer { state, a, b, c, d, e, first_weights };

constexpr In weights(unsigned kind, unsigned which) {
    return {first_weights + 2 * kind + which};
}

template <class Queue> void attention(Queue &queue, Word value) {
    ISSUE(queue, transform, value, Out{a}, In{state});
    ISSUE(queue, combine, Out{b}, In{a}, weights(0, 0));
    ISSUE(queue, combine, Out{c}, In{a}, weights(0, 1));
    ISSUE(queue, rotate, rotation(value + 1), In{a}, Out{d});
    ISSUE(queue, update, InOut{b}, value + 2);
    ISSUE(queue, update, InOut{c}, value + 3);
    ISSUE(queue, combine, Out{e}, In{b}, In{c});
    ISSUE(queue, stir, InOut{e});
    ISSUE(queue, update, InOut{e}, value + 4);
    ISSUE(queue, blend, weight(value), In{e}, weights(0, 0), InOut{d});
    ISSUE(queue, transform, value + 5, Out{a}, In{d});
    ISSUE(queue, accumulate, In{a}, InOut{state}, wide(value));
}

template <class Queue> void feed_forward(Queue &queue, Word value) {
    ISSUE(queue, transform, value, Out{a}, In{state});
    ISSUE(queue, combine, Out{b}, In{a}, weights(1, 0));
    ISSUE(queue, update, InOut{b}, value + 1);
    ISSUE(queue, stir, InOut{b});
    ISSUE(queue, combine, Out{c}, In{b}, weights(1, 1));
    ISSUE(queue, update, InOut{c}, value + 2);
    ISSUE(queue, stir, InOut{c});
    ISSUE(queue, accumulate, In{c}, InOut{state}, wide(value));
}

template <class Queue> void gated(Queue &queue, Word value) {
    ISSUE(queue, rotate, rotation(value), In{state}, Out{a});
    ISSUE(queue, combine, Out{b}, In{a}, weights(2, 0));
    ISSUE(queue, stir, InOut{b});
    ISSUE(queue, combine, Out{c}, In{a}, weights(2, 1));
    ISSUE(queue, update, InOut{c}, value + 1);
    ISSUE(queue, merge, Out{d}, In{a}, In{b}, In{c}, value + 2);
    ISSUE(queue, stir, InOut{d});
    ISSUE(queue, transform, value + 3, Out{e}, In{d});
    ISSUE(queue, blend, weight(value), In{e}, In{b}, InOut{state});
}

template <class Queue> void convolution(Queue &queue, Word value) {
    ISSUE(queue, rotate, rotation(value), In{state}, Out{a});
    ISSUE(queue, rotate, rotation(value + 1), In{state}, Out{b});
    ISSUE(queue, merge, Out{c}, In{a}, In{b}, weights(3, 0), value + 2);
    ISSUE(queue, stir, InOut{c});
    ISSUE(queue, rotate, rotation(value + 3), In{c}, Out{a});
    ISSUE(queue, rotate, rotation(value + 4), In{c}, Out{b});
    ISSUE(queue, merge, Out{d}, In{a}, In{b}, weights(3, 1), value + 5);
    ISSUE(queue, update, InOut{d}, value + 6);
    ISSUE(queue, accumulate, In{d}, InOut{state}, wide(value));
    ISSUE(queue, stir, InOut{state});
}

template <class Queue> void experts(Queue &queue, Word value) {
    ISSUE(queue, combine, Out{a}, In{state}, weights(4, 0));
    ISSUE(queue, stir, InOut{a});
    ISSUE(queue, transform, value, Out{b}, In{state});
    ISSUE(queue, accumulate, weights(4, 0), InOut{b}, wide(value + 1));
    ISSUE(queue, transform, value + 2, Out{c}, In{state});
    ISSUE(queue, accumulate, weights(4, 1), InOut{c}, wide(value + 3));
    ISSUE(queue, transform, value + 4, Out{d}, In{state});
    ISSUE(queue, blend, weight(value), weights(4, 0), weights(4, 1), InOut{d});
    ISSUE(queue, merge, Out{e}, In{b}, In{c}, In{d}, value + 5);
    ISSUE(queue, blend, weight(~value), In{a}, In{e}, InOut{state});
    ISSUE(queue, update, InOut{state}, value + 6);
}

template <class Queue> void recurrent(Queue &queue, Word value) {
    ISSUE(queue, merge, Out{a}, In{state}, weights(5, 0), weights(5, 1), value);
    ISSUE(queue, transform, value + 1, Out{b}, In{a});
    ISSUE(queue, stir, InOut{b});
    ISSUE(queue, rotate, rotation(value + 2), In{a}, Out{c});
    ISSUE(queue, blend, weight(value), In{b}, In{state}, InOut{c});
    ISSUE(queue, stir, InOut{c});
    ISSUE(queue, combine, Out{d}, In{c}, weights(5, 1));
    ISSUE(queue, accumulate, In{b}, InOut{d}, wide(value + 3));
    ISSUE(queue, update, InOut{state}, value + 4);
    ISSUE(queue, accumulate, In{d}, InOut{state}, wide(value + 5));
}

constexpr unsigned kinds = 6;

template <class Queue>
constexpr void (*layers[kinds])(Queue &, Word) = {attention,   feed_forward, gated,
                                                  convolution, experts,      recurrent};

// Every run shuffles the same lengths and the same layers, and so has as many tasks: 52 requests,
// and 156 layers of each kind.
class Requests {
  public:
    static constexpr bool repeats = false;

    Requests() {
        for (unsigned length = 12; length <= 24; length++)
            requests.insert(requests.end(), 4, {length, 0});
        for (const Request &request : requests) {
            for (unsigned i = 0; i < request.length; i++)
                sequence.push_back(sequence.size() % kinds);
        }
    }

    void draw() {
        std::shuffle(requests.begin(), requests.end(), random);
        std::shuffle(sequence.begin(), sequence.end(), random);
        for (Request &request : requests)
            request.value = static_cast<Word>(random());
    }

    template <class Queue> void run(Queue &queue) const {
        auto kind = sequence.begin();
        for (const Request &request : requests) {
            for (unsigned depth = 0; depth < request.length; depth++)
                layers<Queue>[*kind++](queue, mix(depth, request.value));
            queue.end_epoch();
        }
    }

  private:
    struct Request {
        unsigned length; // in layers
        Word value;
    };

    std::vector<Request> requests;
    std::vector<size_t> sequence; // the kinds of all their layers
    std::mt19937 random{1};       // NOLINT(cert-msc32-c,cert-msc51-cpp): the same for every system
};

} // namespace

std::vector<Result> measure_requests(const Names &systems, const Announce &announce) {
    return measure_per_task<Requests>(systems, announce);
}

} // namespace bench::engine
